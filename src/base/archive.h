// tar archives in memory, with or without gzip.
#pragma once

#include "base/error.h"

typedef struct ArchiveEntry {
    Text path; // as stored, so not to be trusted as a place to write
    Text content;
} ArchiveEntry;

typedef VECTOR(ArchiveEntry) ArchiveEntries;

// The regular files, in the order stored; folders, links and devices are left out.
// The size of the plain tar is taken from `*budget`, and more than that is refused. Contents may point into
// `bytes`.
bool archive_read(Arena *arena, Text bytes, size_t *budget, ArchiveEntries *entries, Error *error);

// Says where a file of an archive is to be written; the empty Text leaves it out.
typedef Text ArchiveChooser(Text stored_path, void *context);

// Writes the chosen regular files of a tar of any size, plain or in gzip or zstd. What they hold is taken
// from
// `*budget`.
bool archive_extract(int descriptor, ArchiveChooser *choose, void *context, size_t *budget, Error *error);

// A tar.gz whose files only their owner may read.
bool archive_write(Arena *arena, const ArchiveEntries *entries, Text *bytes, Error *error);

// For plain tar files too large for memory, whose members are read and written in place.
#define ARCHIVE_BLOCK ((uint64_t)512)
#define ARCHIVE_END_BYTES (2 * ARCHIVE_BLOCK)

typedef struct ArchiveMember {
    Text path;
    uint64_t offset; // of its content, after which zeroes fill the block
    uint64_t size;
} ArchiveMember;

typedef VECTOR(ArchiveMember) ArchiveMembers;

// What stands before the content of a regular file.
Text archive_header(Arena *arena, Text path, uint64_t size);

// Reads the headers alone. Folders are left out, and whatever else is not a regular file is refused.
bool archive_list(Arena *arena, int descriptor, ArchiveMembers *members, Error *error);

static inline uint64_t archive_padded(uint64_t size) {
    return (size + ARCHIVE_BLOCK - 1) / ARCHIVE_BLOCK * ARCHIVE_BLOCK;
}
