// UTF-8 and the classes of characters, as Go's unicode package has them.
#pragma once

#include "base/buffer.h"

typedef int32_t Rune;

#define RUNE_INVALID 0xFFFD

// Moves the first character out of a text that is not empty. A stray byte gives RUNE_INVALID.
Rune rune_next(Text *rest);

// Likewise from the end.
Rune rune_next_back(Text *rest);

size_t rune_count(Text text);

// What is no character is written as RUNE_INVALID.
void buffer_add_rune(Buffer *buffer, Rune rune);

bool rune_is_valid(int64_t number);
bool rune_is_letter(Rune rune);
bool rune_is_upper(Rune rune);
bool rune_is_lower(Rune rune);
bool rune_is_digit(Rune rune);
bool rune_is_number(Rune rune);
bool rune_is_punctuation(Rune rune);
bool rune_is_space(Rune rune);

// Letters, marks, numbers, punctuation, symbols and the ASCII space.
bool rune_is_printable(Rune rune);

Rune rune_upper(Rune rune);
Rune rune_lower(Rune rune);
Rune rune_title(Rune rune);

// Drops white space of any script from both ends.
Text unicode_trim(Text text);
