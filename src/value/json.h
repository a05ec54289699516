// JSON to and from the tree.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "value/value.h"

// Exactly one value. Strings without escapes point into `text`, which must outlive the tree.
// A repeated key takes its last value.
Value *json_parse(Arena *arena, Text text, Error *error);

// A key that stands twice in one map. The later value wins, as it does in kubectl.
typedef struct RepeatedKey {
    Text key;
    Location first;
    Location second;
} RepeatedKey;

typedef VECTOR(RepeatedKey) RepeatedKeys;

// Any number of values, one after another, whose nodes know their place. `repeated` may be NULL.
bool json_parse_file(Arena *arena, const SourceFile *file, Values *documents, RepeatedKeys *repeated,
                     Error *error);

// The zero style is compact, in the order of insertion. Numbers are written as Go writes them, and bytes
// that are not UTF-8 as U+FFFD.
typedef struct JsonStyle {
    unsigned indent;
    bool sort_keys;
    bool escape_html; // <, > and & as \u escapes, like Go's default
    bool yaml_safe;   // escapes what a YAML parser would refuse, or take for a line break
} JsonStyle;

void json_write(Buffer *buffer, const Value *value, JsonStyle style);
void json_write_string(Buffer *buffer, Text text, JsonStyle style);

// Compact.
Text json_text(Arena *arena, const Value *value);
