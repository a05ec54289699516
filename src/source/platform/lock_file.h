// refit.lock: a map from each component to its pin, which has the fields of LOCK_FIELDS.
#pragma once

#include "base/error.h"
#include "value/value.h"

#define LOCK_FIELDS "source repository channel version appVersion digest"

// Beside the platform's file, with its name.
Text lock_file_path(Arena *arena, Text platform_file);

// A file that is missing has no pins. An error that has a location is a fault in the file.
Value *lock_file_read(Arena *arena, Text path, Error *error);

// A pin from a map that has its fields among others.
Value *lock_file_pin(Arena *arena, const Value *fields);

bool lock_file_write(Text path, const Value *pins, Error *error);
