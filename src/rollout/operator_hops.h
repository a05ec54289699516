// Checks each step of a route through a catalog with every rule, as OLM would take it.
#pragma once

#include "check/rule.h"
#include "kube/redact.h"
#include "source/olm/route.h"

typedef struct HopsCheck {
    SourceRequest request; // the namespace, what is watched, and how to reach registries
    int kube_minor;
    Redactor *redactor;
    Findings *findings;
    Table *reported; // see hops_pass_on
} HopsCheck;

// Checks the hops after `from`. Says of each whether its bundle could be read; the others are one note.
const bool *hops_check(Arena *arena, const HopsCheck *check, const CatalogBundle *from, const Hops *hops);

// Adds those that are not among `reported`, under their version: a fault that stays from version to version
// is reported at the first. Says whether any was new.
bool hops_pass_on(const Findings *found, Text version, Table *reported, Findings *findings);

typedef struct Providers {
    Values installed; // the properties of each operator that is already there
    // Called only for a requirement that nothing has met yet. May be NULL.
    bool (*elsewhere)(const Value *requirement, void *context);
    void *context;
} Providers;

// Reports what the hops require that neither the catalog nor the other providers offer.
void hops_check_requirements(Catalog *catalog, const Hops *hops, const Providers *providers,
                             Findings *findings);
