// JSON patches (RFC 6902), whose tests make a write conditional, and merge patches (RFC 7386).
#pragma once

#include "value/value.h"

// Appends an operation to `patch`, which is a list.
void json_patch_add(Arena *arena, Value *patch, const char *name, const char *path, Value *value);

// The merge patch that turns one map into the other. Only nodes that the two share count as unchanged.
Value *merge_patch_between(Arena *arena, const Value *before, const Value *after);
