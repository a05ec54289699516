// A tree of values as a list of single settings.
#pragma once

#include "value/value.h"

// Anything but a map with members. A list is one setting, since Helm never merges lists.
typedef struct Leaf {
    Texts keys;
    Text path;
    const Value *value;
} Leaf;

typedef VECTOR(Leaf) Leaves;

Leaves leaves_of(Arena *arena, const Value *values);

// What another tree has at the leaf's place, or NULL.
Value *leaf_in(const Leaf *leaf, const Value *values);

// A tree with `replacement` at the leaf's place. It shares the other nodes with `values`.
Value *leaf_replaced(Arena *arena, const Leaf *leaf, const Value *values, const Value *replacement);
