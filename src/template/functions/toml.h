// TOML, for Helm's toToml and fromToml.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "value/value.h"

// Writes a plain tree with sorted maps as github.com/BurntSushi/toml does, and stops once the buffer is
// longer than `limit`. Returns that library's complaint, or NULL.
const char *toml_write(Buffer *buffer, const Value *value, size_t limit);

// Dates and times become strings.
Value *toml_parse(Arena *arena, Text text, Error *error);
