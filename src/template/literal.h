// Go's spelling of numbers and quoted strings: what its strconv package reads and writes.
#pragma once

#include "base/unicode.h"

// Base 0 takes the base from a prefix (0x, 0o, 0b or 0) and allows underscores between digits.
bool literal_unsigned(Text text, unsigned base, uint64_t *number);
bool literal_integer(Text text, unsigned base, int64_t *number);

// Also reads hexadecimal, "inf" and "nan". False on overflow.
bool literal_float(Text text, double *number);

// A string in double quotes or backquotes. The result borrows the text where it can.
bool literal_string(Arena *arena, Text quoted, Text *string);
bool literal_character(Text quoted, Rune *character);

// Adds the text between two `quote` characters, with escapes.
void literal_quote(Buffer *buffer, Text text, char quote, bool ascii_only);

// 0 to 35 for a digit or letter, and more for anything else.
unsigned literal_digit(char byte);
