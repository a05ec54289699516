// What the roles and bindings of a release let each ServiceAccount do.
#pragma once

#include "kube/release.h"

typedef struct Grant {
    const Value *rule; // with apiGroups, resources and verbs
    Text namespace;    // empty where it holds in the whole cluster
    const Object *role;
} Grant;

typedef struct Grants {
    VECTOR(Grant) known;
    Texts unknown_roles; // bound, but outside the release or aggregated
} Grants;

// A table from each ServiceAccount's identity to its Grants. Hooks are left out.
Table grants_of(Arena *arena, const Release *release);

// The first grant that allows it in the namespace (empty: the whole cluster), or NULL. `grants` may be NULL.
const Grant *grants_allow(const Grants *grants, Text verb, Text group, Text resource, Text namespace);
