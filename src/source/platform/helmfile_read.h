// A helmfile as a tree, though it may be a Go template.
#pragma once

#include "source/platform/helmfile.h"
#include "value/value.h"

// Its documents merged, with the lists at the top joined. Each template action has become a mark.
Value *helmfile_read(Arena *arena, Text path, Conversion *conversion, Error *error);

// Puts a release's name and namespace in the place of the actions that ask for them.
void helmfile_fill_in(Arena *arena, Value *value, Text name, Text namespace);

// Whether a mark is left in the text, or anywhere in the value.
bool helmfile_text_is_templated(Text text);
bool helmfile_is_templated(const Value *value);

PRINTF_LIKE(4)
void helmfile_omit(Arena *arena, Conversion *conversion, Location location, const char *format, ...);
