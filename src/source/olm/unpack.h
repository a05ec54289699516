// The files of a bundle's or a catalog's image.
#pragma once

#include "source/source.h"

// Both put them into a temporary folder that lasts as long as the arena. `image` may start with docker://.
bool unpack_bundle(Arena *arena, const SourceRequest *request, Text image, Text *folder, Error *error);
bool unpack_catalog(Arena *arena, const SourceRequest *request, Text image, Text *folder, Error *error);
