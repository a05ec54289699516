#include "store/pack.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "value/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define READ_BYTES (MEBIBYTE / 4)
#define VERIFIERS 8

void meter_start(Meter *meter, const char *activity, uint64_t total) {
    meter->done = 0;
    meter->total = total;
    meter->activity = activity;
}

Text pack_blob_path(Arena *arena, Text digest) {
    return path_join(arena, TEXT("blobs"), text_replace(arena, digest, TEXT(":"), TEXT("/")));
}

const ArchiveMember *pack_find_blob(const Pack *pack, Text digest) {
    SCRATCH(scratch);
    return table_get(&pack->members, pack_blob_path(scratch, digest));
}

bool pack_read_bytes(const Pack *pack, uint64_t offset, char *bytes, size_t count) {
    for (size_t filled = 0; filled < count;) {
        ssize_t got = pread(pack->descriptor, bytes + filled, count - filled, (off_t)(offset + filled));
        if (got <= 0) {
            return false;
        }
        filled += (size_t)got;
    }
    return true;
}

static bool read_member(Arena *arena, const Pack *pack, Text path, Text *bytes, Error *error) {
    const ArchiveMember *member = table_get(&pack->members, path);
    if (!member || member->size > LIMIT_FILE_BYTES) {
        return error_set(error, "%.*s is %s", TEXT_ARG(path), member ? "too large" : "missing");
    }
    char *content = arena_allocate(arena, member->size + 1, 1);
    *bytes = (Text){content, member->size};
    return pack_read_bytes(pack, member->offset, content, member->size) ||
           error_set(error, "%.*s is cut short", TEXT_ARG(path));
}

bool pack_read_blob(Arena *arena, const Pack *pack, Text digest, Text *bytes, Error *error) {
    if (!read_member(arena, pack, pack_blob_path(arena, digest), bytes, error)) {
        return false;
    }
    Digester *digester = digester_new(arena, digest);
    digester_add(digester, *bytes);
    return text_equal(digester_finish(arena, digester), digest) ||
           error_set(error, "the blob %.*s does not have its digest", TEXT_ARG(digest));
}

static const OciManifest *read_manifest(Arena *arena, Text digest, void *pack, Error *error) {
    Text bytes = {0};
    return read_member(arena, pack, pack_blob_path(arena, digest), &bytes, error)
               ? oci_manifest_parse(arena, bytes, digest, error)
               : NULL;
}

bool pack_read_image(Arena *arena, const Pack *pack, const PackImage *image, ImageTree *tree, Error *error) {
    const OciManifest *root = read_manifest(arena, image->digest, (void *)pack, error);
    return root && image_tree_read(arena, root, read_manifest, (void *)pack, tree, error);
}

bool pack_detect(Text path) {
    SCRATCH(scratch);
    char name[sizeof PACK_LAYOUT] = {0};
    int descriptor =
        file_kind(path) == FILE_REGULAR ? open(text_string(scratch, path), O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return false;
    }
    bool detected =
        read(descriptor, name, sizeof name) == sizeof name && memcmp(name, PACK_LAYOUT, sizeof name) == 0;
    close(descriptor);
    return detected;
}

static bool refuse(const Pack *pack, Error *error) {
    return error_wrap(error, "the pack %.*s is damaged or was altered; copy it again", TEXT_ARG(pack->path));
}

static bool read_members(Arena *arena, Pack *pack, Error *error) {
    ArchiveMembers members = {0};
    if (!archive_list(arena, pack->descriptor, &members, error)) {
        return false;
    }
    uint64_t end = 0;
    for (size_t index = 0; index < members.count; index++) {
        ArchiveMember *member = &members.items[index];
        Text digest =
            text_replace(arena, text_without_prefix(member->path, TEXT("blobs/")), TEXT("/"), TEXT(":"));
        bool belongs =
            text_among(member->path, PACK_LAYOUT " " PACK_INDEX " " PACK_SEAL) ||
            (image_digest_is_valid(digest) && text_equal(pack_blob_path(arena, digest), member->path));
        if (!belongs || table_get(&pack->members, member->path)) {
            return error_set(error, "%.*s does not belong in it", TEXT_ARG(member->path));
        }
        table_put(&pack->members, member->path, member);
        end = archive_padded(member->offset + member->size);
    }
    char last[ARCHIVE_END_BYTES];
    static const char zeroes[ARCHIVE_END_BYTES];
    return (pack_read_bytes(pack, end, last, sizeof last) && memcmp(last, zeroes, sizeof last) == 0) ||
           error_set(error, "it is cut short");
}

// The manifest whose configuration lists the contents, and whose layer holds the source's files.
static const OciManifest *read_release(Arena *arena, const Pack *pack, Error *error) {
    Text layout = {0};
    Text index = {0};
    Text seal = {0};
    if (!read_member(arena, pack, TEXT(PACK_LAYOUT), &layout, error) ||
        !read_member(arena, pack, TEXT(PACK_INDEX), &index, error) ||
        !read_member(arena, pack, TEXT(PACK_SEAL), &seal, error)) {
        return NULL;
    }
    if (!text_is(layout, PACK_LAYOUT_CONTENT) || !text_equal(seal, sha256_hex(arena, index))) {
        error_set(error, PACK_LAYOUT " or " PACK_INDEX " has changed");
        return NULL;
    }
    const OciManifest *entries = oci_manifest_parse(arena, index, (Text){0}, error);
    for (size_t position = 0; entries && position < entries->manifests.count; position++) {
        const Descriptor *entry = &entries->manifests.items[position];
        const Value *name = value_get(value_at(entry->value, "annotations"), TEXT(OCI_NAME_ANNOTATION));
        if (text_is(value_text(name), PACK_RELEASE_NAME)) {
            return read_manifest(arena, entry->digest, (void *)pack, error);
        }
    }
    error_set(error, "it holds no release");
    return NULL;
}

static bool read_images(Arena *arena, Pack *pack, const Value *list, Error *error) {
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *entry = value_item(list, index);
        PackImage image = {.name = value_text_at(entry, "name"),
                           .digest = value_text_at(entry, "digest"),
                           .carried = value_true_at(entry, "carried")};
        if (!image_parse(arena, image.name, &image.reference) ||
            (image.carried && !image_digest_is_valid(image.digest))) {
            return error_set(error, "it lists an image that is not valid");
        }
        VECTOR_PUSH(arena, &pack->images, image);
    }
    return true;
}

static bool read_contents(Arena *arena, Pack *pack, Error *error) {
    const OciManifest *release = read_members(arena, pack, error) ? read_release(arena, pack, error) : NULL;
    Text bytes = {0};
    if (!release || !pack_read_blob(arena, pack, release->config.digest, &bytes, error)) {
        return refuse(pack, error);
    }
    const Value *contents = json_parse(arena, bytes, error);
    int64_t version = value_integer_at(contents, "formatVersion", 0);
    if (version != PACK_FORMAT_VERSION) {
        return error_set(
            error, "the pack %.*s has format %" PRId64 ", and this refit reads format %d: upgrade refit",
            TEXT_ARG(pack->path), version, PACK_FORMAT_VERSION);
    }
    pack->entry = value_text_at(contents, "entry");
    pack->dependency_update = value_true_at(contents, "dependencyUpdate");
    pack->borrowed = value_at(contents, "borrowed");
    pack->source_files = release->layers.count ? release->layers.items[0].digest : (Text){0};
    return read_images(arena, pack, value_at(contents, "images"), error) || refuse(pack, error);
}

static void close_pack(void *pack) {
    close(((Pack *)pack)->descriptor);
}

Pack *pack_open(Arena *arena, Text path, Error *error) {
    Pack *pack = ARENA_NEW(arena, Pack);
    *pack = (Pack){path, open(text_string(arena, path), O_RDONLY | O_CLOEXEC | O_NONBLOCK), {.arena = arena}};
    if (pack->descriptor < 0) {
        error_set(error, "cannot read %.*s: %s", TEXT_ARG(path), strerror(errno));
        return NULL;
    }
    arena_defer(arena, close_pack, pack);
    if (!pack_detect(path)) {
        error_set(error, "%.*s is not a pack: make one with `refit pack`, and do not compress it",
                  TEXT_ARG(path));
        return NULL;
    }
    return read_contents(arena, pack, error) ? pack : NULL;
}

typedef struct Verification {
    const Pack *pack;
    Meter *meter;
} Verification;

static bool verify_member(size_t index, void *context, Error *error) {
    SCRATCH(scratch);
    const Verification *verification = context;
    const ArchiveMember *member = verification->pack->members.entries[index].value;
    Digester *digester =
        digester_new(scratch, text_format(scratch, "%.*s:", TEXT_ARG(path_name(path_folder(member->path)))));
    char *bytes = arena_allocate(scratch, READ_BYTES, 1);
    for (uint64_t done = 0; done < member->size; done += READ_BYTES) {
        size_t count = member->size - done < READ_BYTES ? (size_t)(member->size - done) : READ_BYTES;
        if (!pack_read_bytes(verification->pack, member->offset + done, bytes, count)) {
            return error_set(error, "%s cannot be read", member->path.data);
        }
        digester_add(digester, (Text){bytes, count});
        verification->meter->done += count;
    }
    static const char zeroes[ARCHIVE_BLOCK];
    size_t padding = (size_t)(archive_padded(member->size) - member->size);
    bool is_whole = pack_read_bytes(verification->pack, member->offset + member->size, bytes, padding) &&
                    memcmp(bytes, zeroes, padding) == 0 &&
                    (!text_starts_with(member->path, TEXT("blobs/")) ||
                     text_equal(pack_blob_path(scratch, digester_finish(scratch, digester)), member->path));
    return is_whole || error_set(error, "%s does not have its digest", member->path.data);
}

static bool verify_image(const Pack *pack, const PackImage *image, Error *error) {
    SCRATCH(scratch);
    ImageTree tree = {0};
    if (!pack_read_image(scratch, pack, image, &tree, error)) {
        return false;
    }
    for (size_t index = 0; index < tree.blobs.count; index++) {
        const Descriptor *blob = &tree.blobs.items[index];
        const ArchiveMember *member = pack_find_blob(pack, blob->digest);
        if (member ? member->size != blob->size : !value_get(pack->borrowed, blob->digest)) {
            return error_set(error, "it lacks %.*s of %.*s", TEXT_ARG(blob->digest), TEXT_ARG(image->name));
        }
    }
    return true;
}

bool pack_verify(const Pack *pack, Meter *meter, Error *error) {
    uint64_t total = 0;
    for (size_t index = 0; index < pack->members.count; index++) {
        total += ((const ArchiveMember *)pack->members.entries[index].value)->size;
    }
    meter_start(meter, "checking", total);
    Parallel work = {pack->members.count,          VERIFIERS,   verify_member,
                     &(Verification){pack, meter}, meter->show, meter};
    bool is_whole = parallel_run(&work, error);
    for (size_t index = 0; is_whole && index < pack->images.count; index++) {
        is_whole =
            !pack->images.items[index].carried || verify_image(pack, &pack->images.items[index], error);
    }
    return is_whole || refuse(pack, error);
}
