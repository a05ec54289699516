// Loads the images of a pack into a registry. What is there already is not sent, so a run that was
// interrupted goes on where it stopped.
#pragma once

#include "net/registry.h"
#include "store/pack.h"

typedef struct PushedImage {
    const PackImage *image;
    ImageReference target;
    ImageTree tree;
    bool sets_tag;
} PushedImage;

typedef struct Pushed {
    VECTOR(PushedImage) images;
    atomic_uint_least64_t bytes_sent;
    atomic_size_t blobs_sent;
    atomic_size_t blobs_present;
} Pushed;

// `place` (from image_place_parse) takes the place of each image's host. The pack is verified first.
bool pack_push(Arena *arena, Registries *registries, const Pack *pack, Text place, Meter *meter,
               Pushed *pushed, Error *error);
