#include "source/helm/cache.h"

#include "base/codec.h"
#include "base/file.h"
#include "source/helm/places.h"

#define DIGEST_LENGTH 64

// Empty where there is no cache, or the digest is not one.
static Text entry_path(Arena *arena, const ChartOptions *options, Text digest, const char *extension) {
    Text folder = helm_place(arena, options, PLACE_CHART_CACHE);
    const char *digits = text_string(arena, digest);
    if (!folder.length || digest.length != DIGEST_LENGTH ||
        strspn(digits, "0123456789abcdef") != DIGEST_LENGTH) {
        return (Text){0};
    }
    return text_format(arena, "%.*s/%.2s/%s.%s", TEXT_ARG(folder), digits, digits, extension);
}

static bool read_entry(Arena *arena, Text path, Text *content) {
    Error ignored;
    return path.length && file_read(arena, path, content, &ignored);
}

static void write_entry(Arena *arena, Text path, Text content) {
    Text present;
    Error ignored;
    if (path.length && !(read_entry(arena, path, &present) && text_equal(present, content))) {
        file_write(path, content, &ignored);
    }
}

bool cache_find(Arena *arena, const ChartOptions *options, Text digest, Text *archive) {
    return read_entry(arena, entry_path(arena, options, digest, "chart"), archive) &&
           text_equal(sha256_hex(arena, *archive), digest);
}

bool cache_recall(Arena *arena, const ChartOptions *options, Text address, Text *archive) {
    Text digest;
    return read_entry(arena, entry_path(arena, options, sha256_hex(arena, address), "refit"), &digest) &&
           cache_find(arena, options, digest, archive);
}

void cache_store(const ChartOptions *options, Text address, Text archive) {
    SCRATCH(scratch);
    Text digest = sha256_hex(scratch, archive);
    write_entry(scratch, entry_path(scratch, options, digest, "chart"), archive);
    write_entry(scratch, entry_path(scratch, options, sha256_hex(scratch, address), "refit"), digest);
}
