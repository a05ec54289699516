// Regular expressions with Go's syntax and linear time (RE2).
#pragma once

#include "base/error.h"
#include "base/table.h"

typedef struct Regex Regex;

// It lives as long as the arena. NULL if the pattern is not valid.
const Regex *regex_compile(Arena *arena, Text pattern, Error *error);

// Compiles each pattern once, in the table's arena: Table cache = {.arena = arena};
const Regex *regex_cached(Table *cache, Text pattern, Error *error);

// Whether it matches anywhere in the text.
bool regex_matches(const Regex *regex, Text text);

// The leftmost match at or after `start`. `groups` gets the whole match and then the first `count` - 1
// groups, pointing into the text; a group that took no part has NULL data.
bool regex_find(const Regex *regex, Text text, size_t start, Text *groups, size_t count);

// Not counting the whole match.
size_t regex_group_count(const Regex *regex);

// The number of a named group, or 0.
size_t regex_group_named(const Regex *regex, Text name);

// The size of the compiled program: matching costs at most this much for each byte of text.
size_t regex_size(const Regex *regex);

// Puts a backslash before each character that has a meaning in a pattern.
Text regex_quote(Arena *arena, Text text);
