// Brings the ways in which people write a platform to one form, the one that the rest of this folder reads:
// components by name, and values, needs, requires, and the names and versions in rules as lists.
// What it does not know it leaves for the schema to refuse.
#pragma once

#include "value/value.h"

// Changes the document, a map that shares no nodes, in place.
void spellings_unify(Arena *arena, Value *document);

// A number or a boolean as the string that was typed, so that 1.10 is not 1.1. Anything else is given back.
Value *spelled_as_text(Arena *arena, Value *value);
