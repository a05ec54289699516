// Places in the user's files.
#pragma once

#include "base/text.h"

typedef struct SourceFile SourceFile;

// Lines and columns count from 1; 0 means unknown. Columns count characters.
typedef struct Location {
    const SourceFile *file;
    uint32_t line;
    uint32_t column;
} Location;

struct SourceFile {
    Text path; // as the user would type it
    Text content;
    // Any line may hold a secret, as in a values file, so reports quote none.
    bool sensitive;
    // For generated text: where one of its lines came from. Called only when a finding needs it.
    Location (*origin)(const SourceFile *file, uint32_t line);
    void *origin_context;
};

SourceFile *source_file_new(Arena *arena, Text path, Text content);

// Follows generated text back to the file that the user wrote.
Location location_resolve(Location location);
