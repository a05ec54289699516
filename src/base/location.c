#include "base/location.h"

SourceFile *source_file_new(Arena *arena, Text path, Text content) {
    SourceFile *file = ARENA_NEW(arena, SourceFile);
    file->path = path;
    file->content = content;
    return file;
}

Location location_resolve(Location location) {
    while (location.file && location.file->origin) {
        Location origin = location.file->origin(location.file, location.line);
        if (!origin.file || origin.file == location.file) {
            break;
        }
        location = origin;
    }
    return location;
}
