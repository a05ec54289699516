// Files, folders and paths.
#pragma once

#include "base/error.h"

typedef enum FileKind {
    FILE_MISSING,
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_OTHER, // a pipe or a device
} FileKind;

// Follows symbolic links.
FileKind file_kind(Text path);

// Reads at most LIMIT_FILE_BYTES. The content is terminated.
bool file_read(Arena *arena, Text path, Text *content, Error *error);
bool file_read_descriptor(Arena *arena, int descriptor, Text *content, Error *error);

// Like file_read, but a large file costs only the pages that are looked at, and is not terminated. It is for
// short commands: if the file is cut meanwhile, the program crashes.
bool file_map(Arena *arena, Text path, Text *content, Error *error);

// Like file_map, for scanning a regular file of any size in little memory: file_window_release gives back the
// pages that were looked at, and the content stays readable. It takes no other text.
bool file_window_open(Arena *arena, Text path, Text *content, Error *error);
void file_window_release(Text content);

// For a path that the user gave, where "-" is standard input. A pipe gives its content only once, so that is
// kept for later calls: a source is read again when another run has come between, and by `check --from`.
bool file_read_input(Arena *arena, Text path, Text *content, Error *error);

// Writes a temporary file, readable by its owner alone, and renames it. Makes missing folders.
bool file_write(Text path, Text content, Error *error);

// A new private folder with an absolute path, removed with all that it holds when the arena is freed.
bool file_temporary_folder(Arena *arena, Text *path, Error *error);

// Says whether a walk takes a file or enters a folder. `relative` is below the root of the walk.
typedef bool FileFilter(Text relative, FileKind kind, void *context);

// Every regular file below a folder that passes `filter` (NULL: all), relative to it, with each folder's
// names in byte order. Links are followed; a link back to a folder above it is not.
bool file_walk(Arena *arena, Text root, FileFilter *filter, void *context, Texts *paths, Error *error);

// An absolute `name` stands alone.
Text path_join(Arena *arena, Text folder, Text name);
Text path_folder(Text path);
Text path_name(Text path);

// Both go by the names alone, and resolve no link. The way from a folder to itself is empty.
Text path_absolute(Arena *arena, Text path);
Text path_between(Arena *arena, Text folder, Text path);

// With its dot; empty if there is none.
Text path_extension(Text path);
