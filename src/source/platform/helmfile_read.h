// What the parts of the conversion of a helmfile share.
#pragma once

#include "base/table.h"
#include "source/platform/helmfile.h"
#include "value/value.h"

#define LIMIT_HELMFILES 1000

// One file.
typedef struct Importer {
    Arena *arena;
    Conversion *conversion;
    Table
        *names; // of components, by the release_key of each release in any file; and the releases' bare names
    const Value *root;
    Text folder;
    Text way; // to that folder, from where the result stands
    Values releases;
} Importer;

#define OMIT(importer, node, ...)                                                                            \
    helmfile_omit((importer)->arena, (importer)->conversion, value_location(node), __VA_ARGS__)

// helmfile_release.c: the fields of the component that a release becomes.
Value *helmfile_component(const Importer *importer, const Value *release, Text name);

// The rest is in helmfile_read.c.

// A scalar as it was typed.
Text helmfile_field(const Importer *importer, const Value *map, const char *key);

// Its bases and documents merged, with the lists at the top joined. Each template action has become a mark.
Value *helmfile_read(Arena *arena, Text path, Conversion *conversion, Error *error);

// Puts a release's name and namespace in the place of the actions that ask for them.
void helmfile_fill_in(Arena *arena, Value *value, Text name, Text namespace);

// Whether a mark is left in the text, or anywhere in the value.
bool helmfile_text_is_templated(Text text);
bool helmfile_is_templated(const Value *value);

PRINTF_LIKE(4)
void helmfile_omit(Arena *arena, Conversion *conversion, Location location, const char *format, ...);
