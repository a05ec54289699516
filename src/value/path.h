// Field paths, such as spec.containers[0].image. A key with unusual characters is written in brackets:
// metadata.labels[app.kubernetes.io/name].
#pragma once

#include "base/buffer.h"
#include "value/value.h"

// Every value that a pattern matches. `[*]` is each item of a list and `*` each member of a map:
// value_select(arena, pod_spec, "containers[*].env[*].name").
Values value_select(Arena *arena, const Value *root, const char *pattern);

// The path from `root` to one of its nodes, found by identity; empty if it is not there.
Text value_path_to(Arena *arena, const Value *root, const Value *node);

// The deepest node that exists along a path. Also reads the API server's forms: a leading dot, keys with
// bare dots, and list items chosen by key, as in .spec.containers[name="web"].
const Value *value_nearest(const Value *root, Text path);

// Appends one key to a path.
void path_add_key(Buffer *path, Text key);

// What follows the last dot.
Text path_last_key(Text path);
