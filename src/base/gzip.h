// Whole buffers in gzip format.
#pragma once

#include "base/error.h"

bool gzip_detect(Text bytes);
Text gzip_compress(Arena *arena, Text bytes);

// Refuses to expand beyond LIMIT_FILE_BYTES.
bool gzip_decompress(Arena *arena, Text compressed, Text *bytes, Error *error);

// The checksum of gzip's sibling, zlib.
uint32_t adler32_checksum(Text bytes);
