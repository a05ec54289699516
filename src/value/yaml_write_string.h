// The part of yaml_write that chooses a string's style, and quotes and folds it.
#pragma once

#include "base/buffer.h"

typedef struct YamlWriter {
    Buffer *buffer;
    size_t column; // in characters
    bool pretty;
} YamlWriter;

// Adds ASCII text that has no line break.
void yaml_put(YamlWriter *writer, Text text);

// Goes to column `indent` of a fresh line.
void yaml_start_line(YamlWriter *writer, size_t indent);

// Whether the text can be a key without a "? " before it.
bool yaml_is_simple_key(Text text);

// Lines after the first start at `indent`. A simple key is never folded.
void yaml_put_string(YamlWriter *writer, Text text, size_t indent, bool simple_key);
