// YAML into the tree, typed as Kubernetes types it: `on` is a boolean, 0644 is octal, 1_000 is a number,
// and dates and 1:30 stay strings. Keys become strings; aliases and merge keys are expanded.
#pragma once

#include "value/json.h"

// Every document that is not empty. Reads JSON too, UTF-16, a byte order mark and CRLF.
// On failure `documents` keeps those before the fault. `repeated` may be NULL.
bool yaml_parse_file(Arena *arena, const SourceFile *file, Values *documents, RepeatedKeys *repeated,
                     Error *error);

// The first document alone, or a null value where there is none; what follows it is not read.
Value *yaml_parse_first(Arena *arena, const SourceFile *file, Error *error);

// Reads a file from disk for yaml_parse_first. It is marked sensitive: settings files hold credentials.
Value *yaml_read_settings(Arena *arena, Text path, Error *error);
