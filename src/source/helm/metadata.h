// Chart.yaml and Chart.lock, typed as Helm types them: unknown keys go, and scalars become strings.
#pragma once

#include "base/error.h"
#include "value/value.h"

// Sets the fields that the file has in `metadata`, a map: requirements.yaml adds to Chart.yaml.
bool metadata_read(Arena *arena, const SourceFile *file, Value *metadata, Error *error);
bool metadata_validate(Arena *arena, const Value *metadata, Error *error);
Value *metadata_read_lock(Arena *arena, const SourceFile *file, Error *error);

// What templates see as .Chart: every field, under its Go name.
Value *metadata_for_templates(Arena *arena, const Value *metadata);

// The text that a YAML scalar has in a string field of Go. False for a list or a map.
bool metadata_scalar_text(Arena *arena, const Value *scalar, Text *text);

// False also where either does not parse.
bool metadata_version_fits(Text version, Text constraint);
