// Every kind of catalog is read as the documents of a file-based one, which OLM calls blobs.
#pragma once

#include "base/error.h"
#include "value/value.h"

// Where a blob stands in a file, so that it can be read again without being kept.
typedef struct BlobPlace {
    const SourceFile *file; // NULL for a blob that was made, not read
    Text text;
} BlobPlace;

typedef struct BlobScan {
    Text package; // the blobs of this package, or if that is empty...
    Text word;    // ...those that have this word; either may give others too
    // The blob lives until this returns. One channel may come in several blobs.
    void (*visit)(const Value *blob, BlobPlace place, void *context);
    void *context;
} BlobScan;

typedef struct Catalog Catalog;

struct Catalog {
    Arena *arena;
    Text name; // as the user knows it
    bool (*scan)(Catalog *catalog, const BlobScan *scan, Error *error);
    void *state;
};

// `paths` are relative to `folder`.
bool catalog_open_files(Catalog *catalog, Text folder, const Texts *paths, Error *error);

// False where none of the paths is a bundle's.
bool catalog_open_bundles(Catalog *catalog, Text folder, const Texts *paths);

// A catalog's server at HOST:PORT, as OLM itself reads it.
bool catalog_open_server(Catalog *catalog, Text address, Error *error);

// NULL on a fault.
Value *blob_read(Arena *arena, BlobPlace place, Error *error);

// Making blobs.
Value *blob_new(Arena *arena, const char *schema, Text package, Text name);
Value *blob_add(Arena *arena, Value *blob, const char *list);
void blob_add_property(Arena *arena, Value *bundle, Text type, Value *value);

// A dependency is a requirement under an older name.
void blob_add_dependency(Arena *arena, Value *bundle, Text type, const Value *value);

// A channel with one entry.
Value *blob_new_channel(Arena *arena, Text package, Text channel, Value *entry);
