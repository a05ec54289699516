// Where images are really pulled from: --mirror FROM=TO.
#pragma once

#include "base/error.h"
#include "kube/image.h"

// Mirrors are a map from FROM to TO, as a release's record keeps them. FROM is a registry, a path in one, or
// "*" for the host of any image. This adds FROM=TO, or with an empty TO marks FROM as having no mirror.
bool mirrors_add(Arena *arena, Value *mirrors, Text rule, Error *error);

// Normalises "HOST" or "HOST/PATH".
bool image_place_parse(Arena *arena, Text text, Text *place, Error *error);

Text image_place_host(Text place);

// Whether the image's name is this place, or is below it.
bool image_is_under(Arena *arena, const ImageReference *reference, Text place);

// The image's name, with no tag or digest, by the longest FROM that fits. Empty where none does.
Text mirrors_name(Arena *arena, const Value *mirrors, const ImageReference *reference);

// Rewrites the uses in place, keeping tags and digests. Says whether any changed.
bool mirrors_rewrite(Arena *arena, const Value *mirrors, const ImageUses *uses);
