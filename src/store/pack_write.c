#include "store/pack_write.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/parallel.h"
#include "value/json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define DOWNLOADERS 8
#define WRITE_BYTES ((size_t)512 * 1024)
#define LARGEST_PACK ((uint64_t)1 << 50)

typedef struct Piece {
    Text header;
    uint64_t offset; // of the header
    Descriptor blob;
    Text bytes;               // where they are at hand
    const WantedImage *owner; // or else the image whose repository has them
} Piece;

typedef struct Writing {
    Arena *arena;
    const PackOrder *order;
    Registries *registries;
    Meter *meter;
    VECTOR(Piece) pieces;
    Table paths;
    Table at_site; // from a layer's digest to a PackImage
    Value *borrowed;
    Descriptors index;
    uint64_t size;
    int descriptor;
} Writing;

static void add_piece(Writing *writing, Text path, Piece piece) {
    if (writing->size <= LARGEST_PACK && table_add(&writing->paths, path)) {
        piece.header = archive_header(writing->arena, path, piece.blob.size);
        piece.offset = writing->size;
        writing->size += piece.header.length + archive_padded(piece.blob.size);
        VECTOR_PUSH(writing->arena, &writing->pieces, piece);
    }
}

static void add_file(Writing *writing, Text path, Text bytes) {
    add_piece(writing, path, (Piece){.blob = {.size = bytes.length}, .bytes = bytes});
}

static Descriptor add_bytes(Writing *writing, const char *media_type, Text bytes) {
    Descriptor blob = descriptor_of(writing->arena, media_type, bytes);
    add_file(writing, pack_blob_path(writing->arena, blob.digest), bytes);
    return blob;
}

static void add_manifest(Writing *writing, const OciManifest *manifest) {
    add_file(writing, pack_blob_path(writing->arena, manifest->self.digest), manifest->bytes);
}

static void add_entry(Writing *writing, Descriptor entry, Text name) {
    Arena *arena = writing->arena;
    Value *value = descriptor_to_value(arena, &entry);
    value_set_text(arena, value_ensure_map(arena, value, "annotations"), OCI_NAME_ANNOTATION, name);
    entry.value = value;
    VECTOR_PUSH(arena, &writing->index, entry);
}

// Tools pass over Docker's media types in index.json, and converting the manifest would change its digest.
// So an OCI index stands in front of it.
static const OciManifest *in_oci_form(Writing *writing, const OciManifest *root) {
    if (text_among(root->self.media_type, OCI_MANIFEST " " OCI_INDEX)) {
        return root;
    }
    Descriptor only = root->self;
    const OciManifest *front =
        oci_index_new(writing->arena, NULL, root->is_index ? &root->manifests : &(Descriptors){&only, 1});
    add_manifest(writing, front);
    return front;
}

static void add_image(Writing *writing, const WantedImage *image) {
    Arena *arena = writing->arena;
    for (size_t index = 0; index < image->tree.manifests.count; index++) {
        add_manifest(writing, image->tree.manifests.items[index]);
    }
    for (size_t index = 0; index < image->tree.blobs.count; index++) {
        Descriptor blob = image->tree.blobs.items[index];
        const PackImage *holder = table_get(&writing->at_site, blob.digest);
        if (holder) {
            value_put(arena, writing->borrowed, blob.digest, value_new_string(arena, holder->name));
        } else {
            add_piece(writing, pack_blob_path(arena, blob.digest), (Piece){.blob = blob, .owner = image});
        }
    }
    add_entry(writing, in_oci_form(writing, wanted_image_root(image))->self, image->name);
}

static Value *describe_images(Arena *arena, const WantedImages *images) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < images->count; index++) {
        const WantedImage *image = &images->items[index];
        const OciManifest *root = wanted_image_root(image);
        if (root || image->at_site) {
            Value *entry = value_new_map(arena);
            value_set_text(arena, entry, "name", image->name);
            value_set_text(arena, entry, "digest", root ? root->self.digest : image->digest_at_site);
            value_set(arena, entry, "carried", value_new_boolean(arena, root != NULL));
            value_push(arena, list, entry);
        }
    }
    return list;
}

static void add_release(Writing *writing) {
    Arena *arena = writing->arena;
    Value *contents = value_new_map(arena);
    value_set(arena, contents, "formatVersion", value_new_integer(arena, PACK_FORMAT_VERSION));
    value_set_text(arena, contents, "entry", writing->order->entry);
    value_set(arena, contents, "dependencyUpdate",
              value_new_boolean(arena, writing->order->dependency_update));
    value_set(arena, contents, "images", describe_images(arena, &writing->order->images));
    value_set(arena, contents, "borrowed", writing->borrowed);
    Descriptor config = add_bytes(writing, PACK_CONTENTS_TYPE, json_text(arena, contents));
    Descriptor files = add_bytes(writing, PACK_SOURCE_TYPE, writing->order->source_files);
    Value *layers = value_new_list(arena);
    value_push(arena, layers, descriptor_to_value(arena, &files));
    Value *manifest = value_new_map(arena);
    value_set(arena, manifest, "schemaVersion", value_new_integer(arena, 2));
    value_set_text(arena, manifest, "mediaType", TEXT(OCI_MANIFEST));
    value_set(arena, manifest, "config", descriptor_to_value(arena, &config));
    value_set(arena, manifest, "layers", layers);
    add_entry(writing, add_bytes(writing, OCI_MANIFEST, json_text(arena, manifest)), TEXT(PACK_RELEASE_NAME));
}

static bool note_layers_at_site(Writing *writing, const Pack *earlier, Error *error) {
    for (size_t index = 0; earlier && index < earlier->images.count; index++) {
        PackImage *image = &earlier->images.items[index];
        ImageTree tree = {0};
        if (image->carried && !pack_read_image(writing->arena, earlier, image, &tree, error)) {
            return error_wrap(error, "%.*s", TEXT_ARG(earlier->path));
        }
        for (size_t position = 0; position < tree.blobs.count; position++) {
            table_put(&writing->at_site, tree.blobs.items[position].digest, image);
        }
    }
    return true;
}

static int compare_pieces(const void *left, const void *right) {
    return descriptor_larger_first(&((const Piece *)left)->blob, &((const Piece *)right)->blob);
}

static void lay_out(Writing *writing) {
    const WantedImages *images = &writing->order->images;
    add_file(writing, TEXT(PACK_LAYOUT), TEXT(PACK_LAYOUT_CONTENT));
    for (size_t index = 0; index < images->count; index++) {
        if (wanted_image_root(&images->items[index])) {
            add_image(writing, &images->items[index]);
        }
    }
    add_release(writing);
    Text index = oci_index_new(writing->arena, NULL, &writing->index)->bytes;
    add_file(writing, TEXT(PACK_INDEX), index);
    add_file(writing, TEXT(PACK_SEAL), sha256_hex(writing->arena, index));
    writing->size += ARCHIVE_END_BYTES;
    VECTOR_SORT(&writing->pieces, compare_pieces);
}

static bool cannot_write(const Writing *writing, Error *error) {
    return error_set(error, "cannot write %.*s: %s", TEXT_ARG(writing->order->path), strerror(errno));
}

typedef struct Cursor {
    const Writing *writing;
    uint64_t offset;
    Buffer waiting;
} Cursor;

static bool write_chunk(Text chunk, Cursor *cursor, Error *error) {
    while (chunk.length) {
        ssize_t written =
            pwrite(cursor->writing->descriptor, chunk.data, chunk.length, (off_t)cursor->offset);
        if (written < 0) {
            return cannot_write(cursor->writing, error);
        }
        cursor->offset += (uint64_t)written;
        cursor->writing->meter->done += (uint64_t)written;
        chunk = text_from(chunk, (size_t)written);
    }
    return true;
}

static bool flush(Cursor *cursor, Error *error) {
    Text waiting = {cursor->waiting.data, cursor->waiting.length};
    cursor->waiting.length = 0;
    return write_chunk(waiting, cursor, error);
}

// A download comes in small chunks, and threads that write to one file take turns at each write.
static bool gather_chunk(Text chunk, void *context, Error *error) {
    Cursor *cursor = context;
    if (cursor->waiting.length + chunk.length > WRITE_BYTES && !flush(cursor, error)) {
        return false;
    }
    buffer_add(&cursor->waiting, chunk);
    return true;
}

static bool write_piece(size_t index, void *context, Error *error) {
    const Writing *writing = context;
    const Piece *piece = &writing->pieces.items[index];
    SCRATCH(scratch);
    Cursor cursor = {writing, piece->offset, {.arena = scratch}};
    if (!write_chunk(piece->header, &cursor, error)) {
        return false;
    }
    if (!piece->owner) {
        return write_chunk(piece->bytes, &cursor, error);
    }
    Repository repository = repository_open(writing->registries, &piece->owner->reference);
    buffer_reserve(&cursor.waiting, piece->blob.size < WRITE_BYTES ? piece->blob.size : WRITE_BYTES);
    if (!repository_stream_blob(&repository, &piece->blob, gather_chunk, &cursor, error) ||
        !flush(&cursor, error)) {
        return error_wrap(error, "%.*s", TEXT_ARG(piece->owner->name));
    }
    // The disk works while the next blobs come, and the last flush finds little to do.
    (void)sync_file_range(writing->descriptor, (off_t)piece->offset, (off_t)(cursor.offset - piece->offset),
                          SYNC_FILE_RANGE_WRITE);
    return true;
}

// The room is claimed first, so that a full disk shows at once and not after the download.
static bool fill(Writing *writing, Error *error) {
    int descriptor = writing->descriptor;
    if (ftruncate(descriptor, 0) != 0 ||
        (fallocate(descriptor, 0, 0, (off_t)writing->size) != 0 && errno != EOPNOTSUPP) ||
        ftruncate(descriptor, (off_t)writing->size) != 0) {
        return cannot_write(writing, error);
    }
    meter_start(writing->meter, "packing", writing->size);
    Parallel work = {writing->pieces.count, DOWNLOADERS,   write_piece, writing,
                     writing->meter->show,  writing->meter};
    return parallel_run(&work, error) && (fdatasync(descriptor) == 0 || cannot_write(writing, error));
}

// What a killed run leaves has a fixed name, so the next run takes its room over.
static bool write_file(Writing *writing, Error *error) {
    const char *path = text_string(writing->arena, writing->order->path);
    const char *partial = text_format(writing->arena, "%s.partial", path).data;
    writing->descriptor = open(partial, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (writing->descriptor < 0) {
        return cannot_write(writing, error);
    }
    if (flock(writing->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(writing->descriptor);
        return error_set(error, "another run is writing %s", path);
    }
    bool written = fill(writing, error) && (rename(partial, path) == 0 || cannot_write(writing, error));
    if (!written) {
        unlink(partial);
    }
    close(writing->descriptor);
    return written;
}

bool pack_write(Registries *registries, const PackOrder *order, Meter *meter, uint64_t *size, Error *error) {
    SCRATCH(scratch);
    Writing writing = {scratch,
                       order,
                       registries,
                       meter,
                       .paths = {.arena = scratch},
                       .at_site = {.arena = scratch},
                       .borrowed = value_new_map(scratch)};
    if (file_kind(order->path) != FILE_MISSING && file_kind(order->path) != FILE_REGULAR) {
        return error_set(error, "%.*s is not a regular file", TEXT_ARG(order->path));
    }
    if (!note_layers_at_site(&writing, order->earlier, error)) {
        return false;
    }
    lay_out(&writing);
    *size = writing.size;
    return writing.size <= LARGEST_PACK ? write_file(&writing, error)
                                        : error_set(error, "the images claim a size that no disk holds");
}
