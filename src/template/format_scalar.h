// One number or string under one of fmt's verbs. Each returns false, having added nothing, if the verb does
// not apply to it.
#pragma once

#include "base/unicode.h"

typedef struct Verb {
    Rune letter;
    bool minus;
    bool plus;
    bool sharp;
    bool space;
    bool zero;
    bool field_names; // %+v
    bool go_syntax;   // %#v
    bool has_precision;
    size_t width;
    size_t precision;
} Verb;

// Pads the text to the verb's width.
void format_padded(Buffer *buffer, const Verb *verb, Text text);

bool format_integer(Buffer *buffer, const Verb *verb, int64_t integer, bool is_signed);
bool format_float(Buffer *buffer, const Verb *verb, double number);
bool format_string(Buffer *buffer, const Verb *verb, Text text);
