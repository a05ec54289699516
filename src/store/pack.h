// A pack: one tar file, laid out as an OCI image layout, with a release and its images.
// docs/air-gap.md describes the format. store/pack_write.h makes one, and store/pack_push.h loads its images.
#pragma once

#include "base/archive.h"
#include "base/table.h"
#include "kube/oci.h"

#include <stdatomic.h>

#define PACK_FORMAT_VERSION 1

// The first member, by which a pack is recognised, and the last, which vouches for index.json.
#define PACK_LAYOUT "oci-layout"
#define PACK_LAYOUT_CONTENT "{\"imageLayoutVersion\":\"1.0.0\"}"
#define PACK_INDEX "index.json"
#define PACK_SEAL "index.json.sha256"

#define PACK_CONTENTS_TYPE "application/vnd.refit.pack.contents.v1+json"
#define PACK_SOURCE_TYPE "application/vnd.refit.pack.source.v1.tar+gzip"
#define PACK_RELEASE_NAME "refit-release"
#define OCI_NAME_ANNOTATION "org.opencontainers.image.ref.name"

// How far a long copy has come. Its threads add to it.
typedef struct Meter {
    _Atomic(const char *) activity;
    atomic_uint_least64_t done;
    atomic_uint_least64_t total;
    void (*show)(void *meter); // called from time to time on the caller's thread; may be NULL
} Meter;

void meter_start(Meter *meter, const char *activity, uint64_t total);

typedef struct PackImage {
    Text name;
    ImageReference reference;
    Text digest;  // of its manifest or index; may be empty where it is not carried
    bool carried; // otherwise the site has it from an earlier release
} PackImage;

typedef struct Pack {
    Text path;
    int descriptor;
    Table members; // by path
    VECTOR(PackImage) images;
    // A map from the digest of each layer that is left out to an image, at the site, that has it.
    const Value *borrowed;
    Text entry;             // what to load, among the source's files
    Text source_files;      // their digest
    bool dependency_update; // its charts' dependencies were chosen by Chart.yaml, not by Chart.lock
} Pack;

bool pack_detect(Text path);

// Reads what it holds; refuses one that is cut short. Closed when the arena is freed.
Pack *pack_open(Arena *arena, Text path, Error *error);

// Reads every byte, and refuses a pack that was altered.
bool pack_verify(const Pack *pack, Meter *meter, Error *error);

// NULL where it is not there.
const ArchiveMember *pack_find_blob(const Pack *pack, Text digest);

// Checked by its digest.
bool pack_read_blob(Arena *arena, const Pack *pack, Text digest, Text *bytes, Error *error);
bool pack_read_image(Arena *arena, const Pack *pack, const PackImage *image, ImageTree *tree, Error *error);

// Any thread may call it.
bool pack_read_bytes(const Pack *pack, uint64_t offset, char *bytes, size_t count);

// "blobs/sha256/...".
Text pack_blob_path(Arena *arena, Text digest);
