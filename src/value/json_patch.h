// JSON patches (RFC 6902), whose tests make a write conditional.
#pragma once

#include "value/value.h"

// Appends an operation to `patch`, which is a list.
void json_patch_add(Arena *arena, Value *patch, const char *name, const char *path, Value *value);
