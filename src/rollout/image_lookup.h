// Asks registries about the images that an upgrade brings, for the rule image-unavailable.
#pragma once

#include "check/rule.h"
#include "net/registry.h"
#include "rollout/reader.h"

typedef struct ImageOptions {
    bool look_up;  // otherwise nothing is contacted
    Text registry; // that every image has to come from; may be empty
    Texts skipped; // registries, or paths in them, that are not asked
    RegistryOptions access;
} ImageOptions;

// Sets `images` in each of the facts, which need their releases and changes. Without a cluster, `api` and
// `reader` are NULL. It sends nothing where no image is new, and fails only for the API server or a bad file.
bool image_lookup(Arena *arena, const ImageOptions *options, Api *api, Reader *reader, Facts *const *facts,
                  size_t count, Error *error);
