// The types of unquoted YAML scalars, and the spelling of numbers, as Go's libraries have them.
#pragma once

#include "base/buffer.h"
#include "value/value.h"

// Sets the kind and content of `value`. A string borrows `plain`.
void scalar_resolve(Text plain, Value *value);

// The fewest digits that read back as the same finite number: 1234.5 is "12345" with the point at 4.
// The sign is left out.
typedef struct Digits {
    char digits[24];
    int count;
    int point;
} Digits;

Digits scalar_shortest_digits(double number);

// Like Go's strconv.FormatFloat(number, format, -1, 64) for a finite number; `format` is 'e' or 'f'.
void scalar_write_float(Buffer *buffer, double number, char format);
