// From the output of templates to the documents of a release, in Helm's order.
#pragma once

#include "kube/hook.h"
#include "source/helm/render.h"

typedef struct Manifest {
    Text path;              // the template, as Helm names it
    const SourceFile *text; // one document, whose lines lead back to the template
    // From manifests_parse.
    Value *value;
    Text kind;
    size_t rank; // of the kind in the order of installing
    Hook *hook;
} Manifest;

typedef VECTOR(Manifest) Manifests;

// Takes the next document that is not blank off `rest`, splitting where Helm does.
bool manifest_next(Text *rest, Text *document);

// Every document, notes aside.
Manifests manifests_split(Arena *arena, const Rendering *rendering);

// Parses and sorts them, with the hooks last. False, with findings, where Helm would refuse one.
bool manifests_parse(Arena *arena, Manifests *manifests, Findings *findings);

void manifests_add_objects(const Manifests *manifests, Release *release, Findings *findings);

// The files of the crds/ folders, named as Helm prints them.
ChartFiles manifests_definition_files(Arena *arena, const Chart *chart);
