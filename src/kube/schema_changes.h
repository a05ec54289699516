// How a CRD's new schema is stricter than its old one.
#pragma once

#include "kube/schema.h"

typedef struct Tightening {
    Text path;         // in a resource, with [*] for the items of a list
    Text change;       // follows the path: "is now required"
    const Value *node; // in the new CRD
} Tightening;

typedef VECTOR(Tightening) Tightenings;

// What would refuse or prune a resource that fits `before`. Status, patterns and CEL rules are passed over.
Tightenings schema_tightenings(Arena *arena, Schema before, Schema after);
