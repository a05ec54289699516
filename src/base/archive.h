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
