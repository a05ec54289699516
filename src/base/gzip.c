#include "base/gzip.h"

#include "base/limits.h"

#include <libdeflate.h>
#include <stdlib.h>

// Close to the size of Helm's level 9, in a fraction of its time.
enum {
    COMPRESSION_LEVEL = 6
};

bool gzip_detect(Text bytes) {
    return text_starts_with(bytes, TEXT("\x1f\x8b\x08"));
}

Text gzip_compress(Arena *arena, Text bytes) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor) {
        abort();
    }
    size_t bound = libdeflate_gzip_compress_bound(compressor, bytes.length);
    char *compressed = arena_grow(arena, NULL, 0, bound);
    size_t length = libdeflate_gzip_compress(compressor, text_data(bytes), bytes.length, compressed, bound);
    libdeflate_free_compressor(compressor);
    return (Text){compressed, length};
}

// The last four bytes of a gzip file.
static size_t stated_size(Text compressed) {
    size_t size = 0;
    for (size_t index = 1; index <= 4 && index <= compressed.length; index++) {
        size = size << 8 | (unsigned char)compressed.data[compressed.length - index];
    }
    return size;
}

bool gzip_decompress(Arena *arena, Text compressed, Text *bytes, Error *error) {
    size_t size = stated_size(compressed);
    if (size > LIMIT_FILE_BYTES) {
        return error_set(error, "it is damaged, or expands beyond the limit of %zu MiB",
                         LIMIT_FILE_BYTES / MEBIBYTE);
    }
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor) {
        abort();
    }
    char *data = arena_grow(arena, NULL, 0, size + 1);
    enum libdeflate_result result =
        libdeflate_gzip_decompress(decompressor, text_data(compressed), compressed.length, data, size, NULL);
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS) {
        return error_set(error, "its gzip data is damaged");
    }
    data[size] = '\0';
    *bytes = (Text){data, size};
    return true;
}

uint32_t adler32_checksum(Text bytes) {
    return libdeflate_adler32(1, text_data(bytes), bytes.length);
}
