// Finds out what a pack has to hold of each image.
#pragma once

#include "net/registry.h"
#include "store/pack.h"

typedef struct WantedImage {
    Text name;
    ImageReference reference;
    bool optional;       // inferred, or for a test: it is left out if its registry does not give it
    bool at_site;        // the earlier release has an image of this name
    Text digest_at_site; // where that is known, the image is carried all the same if its tag has moved

    // From pack_images_resolve.
    Arena *arena;
    ImageTree tree; // empty where it is not carried
    Text remark;    // for the user: why it is left out, or what is odd about it
} WantedImage;

typedef VECTOR(WantedImage) WantedImages;

// Reads the manifests, many at once. No platforms means all. The error names every image that fails.
bool pack_images_resolve(Arena *arena, Registries *registries, const Texts *platforms, WantedImages *images,
                         Error *error);

// NULL where it is not carried.
const OciManifest *wanted_image_root(const WantedImage *image);
