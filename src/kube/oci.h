// The documents of OCI images: manifests, indexes and the descriptors in them. Docker's forms are read too.
#pragma once

#include "base/error.h"
#include "kube/image_reference.h"
#include "value/value.h"

// Indexes within indexes.
#define OCI_DEEPEST_INDEX 4

#define OCI_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define OCI_INDEX "application/vnd.oci.image.index.v1+json"
#define OCI_CONFIG "application/vnd.oci.image.config.v1+json"
#define DOCKER_MANIFEST "application/vnd.docker.distribution.manifest.v2+json"
#define DOCKER_INDEX "application/vnd.docker.distribution.manifest.list.v2+json"
#define DOCKER_CONFIG "application/vnd.docker.container.image.v1+json"

typedef struct Descriptor {
    Text media_type;
    Text digest; // valid
    uint64_t size;
    Text platform;      // in an index: "linux/arm64" or "linux/arm/v7"; may be empty
    const Value *value; // as it was read, with its annotations; may be NULL
} Descriptor;

typedef VECTOR(Descriptor) Descriptors;

typedef struct OciManifest {
    Descriptor self;
    Text bytes;
    const Value *value;
    bool is_index;
    Descriptors manifests; // of an index
    Descriptor config;     // of any other
    Descriptors layers;    // the lowest first
} OciManifest;

// Borrows the bytes. They must have the digest `expected`, unless that is empty.
OciManifest *oci_manifest_parse(Arena *arena, Text bytes, Text expected, Error *error);

bool descriptor_read(Arena *arena, const Value *value, Descriptor *descriptor, Error *error);
Value *descriptor_to_value(Arena *arena, const Descriptor *descriptor);

// Of bytes that are at hand, by sha256.
Descriptor descriptor_of(Arena *arena, const char *media_type, Text bytes);

// The order in which to copy blobs, so that no large one is left to run alone at the end.
int descriptor_larger_first(const Descriptor *left, const Descriptor *right);

// Whether it is a layer that registries do not hold, as in some Windows images.
bool descriptor_is_foreign(const Descriptor *descriptor);

// From the `os`, `architecture` and `variant` of an image's configuration or of an index's entry.
Text platform_of(Arena *arena, const Value *value);

// Whether an image for `offered` serves `wanted`. A variant counts only where both name one, and an image
// that names no platform serves all.
bool platform_serves(Text offered, Text wanted);

// That of this program.
Text platform_here(void);

// All that an image is made of, each piece once.
typedef struct ImageTree {
    VECTOR(const OciManifest *) manifests; // each after those that it lists, so the root is last
    Descriptors blobs;                     // configurations and layers, but for foreign ones
} ImageTree;

typedef const OciManifest *ManifestGetter(Arena *arena, Text digest, void *context, Error *error);

bool image_tree_read(Arena *arena, const OciManifest *root, ManifestGetter *get, void *context,
                     ImageTree *tree, Error *error);

// An index of these entries: a copy of the index `like`, or an OCI one if that is NULL.
const OciManifest *oci_index_new(Arena *arena, const OciManifest *like, const Descriptors *entries);
