// What every source becomes. Nothing downstream parses a source's format.
#pragma once

#include "base/table.h"
#include "kube/discovery.h"
#include "kube/finding.h"
#include "value/json.h"

// Decides the names of the record, the ownership marks and the field manager.
typedef enum ReleaseFormat {
    RELEASE_MANIFESTS,
    RELEASE_CHART,
} ReleaseFormat;

// What a source found out by rendering more than once: see kube/probes.h.
typedef struct ReleaseProbes ReleaseProbes;

typedef struct ReleaseBundle {
    const Object *csv; // the ClusterServiceVersion, which is not among the release's objects
    Objects manifests; // what the bundle has beside it
    Text package;
    Text watched; // namespaces, separated by commas; empty is all
} ReleaseBundle;

typedef struct Release {
    Arena *arena;
    Text name;
    Text namespace;
    ReleaseFormat format;
    Text source; // as the user named it, for suggested commands

    // Of every role, in the source's order. After release_resolve each identity stands once, hooks aside.
    Objects objects;
    Objects duplicates; // the later copies that release_resolve took out
    Table index;
    Table definitions;

    // Reading stopped at a fault, so objects are missing, and nothing may be concluded from their absence.
    bool incomplete;

    Texts needs; // releases in the same graph that must be healthy first, by name or by release_key

    // Choices that outlast one run, such as mirrors: a map that is kept beside the record. May be NULL.
    Value *remembered;
    // Read from the record of a first install that failed. Its settings carry over, but what follows it is
    // an install again, with the install hooks.
    bool never_deployed;

    const ReleaseBundle *bundle; // NULL unless it was made from an operator's bundle
    // Images that it needs and that no pod template names, as strings that know their place.
    Values related_images;

    // For charts: fields of Helm's record, under Helm's names, and what `helm template` prints.
    Value *chart;
    Value *config; // any source may keep its settings here, to find them in the next run's previous release
    Text manifest;
    Text notes;
    Text rendered;
    ReleaseProbes *probes;
} Release;

// Usually one release. A release stands after all that it needs. Where there are several, the last is their
// head: it has the name and namespace that the user gave, is RELEASE_MANIFESTS, and may have no objects. Its
// record lists the others, so that they are shown, rolled back and uninstalled with it.
typedef VECTOR(Release *) Releases;

// NULL where it is not among them, or `releases` is NULL.
Release *releases_find(const Releases *releases, Text name, Text namespace, ReleaseFormat format);

// "namespace/name".
Text release_key(Arena *arena, Text namespace, Text name);

// Whether a name or a release_key stands for the release.
bool release_is_named(const Release *release, Text name);

// A field of `config` by which a release that is no chart speaks to the rest of refit; NULL is allowed.
//   leads      true for a head whose objects are written first: its members start then, and since each side
//              may need the other, nothing waits for one of its objects unless that asks for it
//   followers  where such a head is itself a member: the release_key of each release that it leads
//   awaited    identities of objects outside the graph that must be ready before it is done
//   sensitive  strings to hide like the values of Secrets
//   support    SupportBundle and Redactor documents of troubleshoot.sh
//   platform   see kube/platform.h; `lenient` and `timeout` are as in RolloutOptions
const Value *release_wish(const Release *release, const char *name);
bool release_leads(const Release *release);

Release *release_new(Arena *arena, Text name, Text namespace, ReleaseFormat format);

// Adds the objects of one parsed document, opening a `kind: List`. What is not an object is a `syntax`
// finding. They are appended to `objects`, where the caller may then set their role.
void release_add_document(Release *release, Value *document, Findings *findings);

// Reports each as a `syntax` finding, and says whether one of them hides a whole object.
bool release_report_repeated(const RepeatedKeys *keys, Findings *findings);

// Parses YAML or JSON and adds every document. Faults and repeated keys are `syntax` findings.
void release_add_file(Release *release, const SourceFile *file, Findings *findings);

// Gives each namespaced object a namespace, takes it from each cluster-scoped one, and builds the index.
// Scopes come from the release's CRDs, then `discovery` (may be NULL), then the built-in kinds.
void release_resolve(Release *release, const Discovery *discovery);

// The same for a graph, in which the CRDs of each release count for all.
void releases_resolve(const Releases *graph, const Discovery *discovery);

// The CustomResourceDefinition of this kind in the release, or NULL. The release may be NULL.
const Object *release_find_definition(const Release *release, Text group, Text kind);

// Prefers an object that is not a hook. The release may be NULL.
Object *release_find(const Release *release, ObjectId id);
