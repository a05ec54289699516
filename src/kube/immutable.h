// The fields that the API server does not let change once an object exists.
#pragma once

#include "kube/schema.h"

typedef struct ImmutableChange {
    Text field;          // the immutable field, such as spec.selector
    const char *noun;    // the same for people: "selector"; NULL where it has no name but its path
    Text path;           // the first place in it that differs
    const Value *before; // at `path`; NULL where absent
    const Value *after;
    // False where the answer depends on what only the cluster knows, such as an address that it chose.
    bool certain;
} ImmutableChange;

typedef VECTOR(ImmutableChange) ImmutableChanges;

// What the server would refuse if `after` were applied over `before`, which is a live object or the old
// release's. `previous` is the old release's object (so `before` itself where there is no cluster), or NULL
// where none is known: a field that it sets and `after` lacks goes away, while any other field of `before`
// stays. Defaults and equal quantities are no change. `schemas` may be NULL, for the newest Kubernetes and
// no custom resources.
ImmutableChanges immutable_changes(Arena *arena, const Object *before, const Object *after,
                                   const Object *previous, const Schemas *schemas);
