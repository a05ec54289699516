// Tells images from other text, where an operator is handed them. For kube/image.c.
#pragma once

#include "value/value.h"

// Whether a flag, variable or field of this name holds an image, as --proxy-image and RELATED_IMAGE_DB do.
bool image_is_named_by(Text name);

// Whether the word is likely an image. `named` says that image_is_named_by holds for its place.
bool image_is_likely(Text word, bool named);

// Every likely image in an argument, a list or a piece of configuration. They point into the text.
Texts images_within(Arena *arena, Text text, bool named);

// A reference that a map spreads over fields, such as {repository: quay.io/org/app, tag: v1}; or empty.
// `first` gets the field that starts it. `named` is about the map's own key.
Text image_from_fields(Arena *arena, const Value *map, bool named, Value **first);
