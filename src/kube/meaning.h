// Values as the API server understands them: with its defaults, its quantities and its way of merging.
#pragma once

#include "kube/schema.h"

typedef struct Difference {
    Text path;           // from the values that were compared; empty where it is they that differ
    const Value *before; // NULL where absent
    const Value *after;
} Difference;

typedef struct Comparison {
    Arena *arena;
    const char *ignored;   // built-in fields to pass over, as "Container.image PodSpec.tolerations"; or NULL
    Difference difference; // the first one found
} Comparison;

// Whether the server would store different things. Either value may be NULL.
bool meaning_differs(Comparison *comparison, Schema schema, const Value *before, const Value *after);

// The same for one member of two maps, so that its default counts. The path starts with the key.
bool meaning_member_differs(Comparison *comparison, Schema schema, const Value *before, const Value *after,
                            Text key);

// What applying `wanted` makes of `live`, where `previous` (may be NULL) was applied last. Shares their
// nodes.
const Value *meaning_merge(Arena *arena, Schema schema, const Value *live, const Value *wanted,
                           const Value *previous);

// A list's items by schema_item_key, in their order. Of two with one key the later stays.
Table meaning_items_by_key(Arena *arena, Schema schema, const Value *list);
