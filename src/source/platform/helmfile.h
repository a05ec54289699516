// Turns a helmfile into a refit.yaml. Nothing in it is run: what a template would give is listed as left out.
#pragma once

#include "base/error.h"

typedef struct Omission {
    Location location;
    Text message; // names keys, and never a value
} Omission;

typedef struct Conversion {
    Text definition;
    size_t component_count;
    VECTOR(Omission) omissions; // in the order of the file
} Conversion;

// Paths are made relative to `folder`, where the result is to stand.
bool helmfile_convert(Arena *arena, Text path, Text folder, Conversion *conversion, Error *error);
