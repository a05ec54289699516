// Writes a pack. Every size is known beforehand, so many blobs stream at once, each to its place in the file.
#pragma once

#include "store/pack_images.h"

typedef struct PackOrder {
    Text path;
    Text source_files; // a tar.gz
    Text entry;
    bool dependency_update;
    WantedImages images; // resolved
    const Pack *earlier; // whose layers the site has; may be NULL
} PackOrder;

// The file appears only when it is whole.
bool pack_write(Registries *registries, const PackOrder *order, Meter *meter, uint64_t *size, Error *error);
