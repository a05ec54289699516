#include "kube/oci.h"

#include "base/codec.h"
#include "base/table.h"
#include "value/json.h"

Text platform_of(Arena *arena, const Value *value) {
    Text architecture = value_text_at(value, "architecture");
    Text variant = value_text_at(value, "variant");
    if (!architecture.length) {
        return (Text){0};
    }
    Text system = text_or(value_text_at(value, "os"), TEXT("linux"));
    return text_format(arena, "%.*s/%.*s%s%.*s", TEXT_ARG(system), TEXT_ARG(architecture),
                       variant.length ? "/" : "", TEXT_ARG(variant));
}

bool platform_serves(Text offered, Text wanted) {
    Text offered_part;
    Text wanted_part;
    while (text_next(&offered, '/', &offered_part) && text_next(&wanted, '/', &wanted_part)) {
        if (!text_equal(offered_part, wanted_part)) {
            return false;
        }
    }
    return true;
}

Text platform_here(void) {
#ifdef __aarch64__
    return TEXT("linux/arm64");
#else
    return TEXT("linux/amd64");
#endif
}

bool descriptor_read(Arena *arena, const Value *value, Descriptor *descriptor, Error *error) {
    int64_t size = value_integer_at(value, "size", -1);
    Text digest = value_text_at(value, "digest");
    if (size < 0 || !image_digest_is_valid(digest)) {
        return error_set(error, "a descriptor has no valid digest and size");
    }
    *descriptor = (Descriptor){value_text_at(value, "mediaType"), digest, (uint64_t)size,
                               platform_of(arena, value_at(value, "platform")), value};
    return true;
}

Value *descriptor_to_value(Arena *arena, const Descriptor *descriptor) {
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "mediaType", descriptor->media_type);
    value_set_text(arena, value, "digest", descriptor->digest);
    value_set(arena, value, "size", value_new_integer(arena, (int64_t)descriptor->size));
    return value;
}

Descriptor descriptor_of(Arena *arena, const char *media_type, Text bytes) {
    return (Descriptor){text_of(media_type), text_format(arena, "sha256:%s", sha256_hex(arena, bytes).data),
                        bytes.length};
}

int descriptor_larger_first(const Descriptor *left, const Descriptor *right) {
    return (left->size < right->size) - (left->size > right->size);
}

bool descriptor_is_foreign(const Descriptor *descriptor) {
    return value_length(value_at(descriptor->value, "urls")) &&
           (text_contains(descriptor->media_type, TEXT(".foreign.")) ||
            text_contains(descriptor->media_type, TEXT(".nondistributable.")));
}

static bool read_all(Arena *arena, const Value *list, Descriptors *descriptors, Error *error) {
    for (size_t index = 0; index < value_length(list); index++) {
        Descriptor descriptor = {0};
        if (!descriptor_read(arena, value_item(list, index), &descriptor, error)) {
            return false;
        }
        VECTOR_PUSH(arena, descriptors, descriptor);
    }
    return true;
}

static bool read_content(Arena *arena, OciManifest *manifest, Error *error) {
    const Value *value = manifest->value;
    if (value_integer_at(value, "schemaVersion", 0) == 1) {
        return error_set(error, "the manifest has Docker's schema 1, which container runtimes have dropped");
    }
    manifest->is_index = value_at(value, "manifests") != NULL;
    // A document that is both could be one image to us and another to a node.
    if (manifest->is_index == (value_at(value, "config") != NULL)) {
        return error_set(error, "this is neither an image's manifest nor an index");
    }
    manifest->self.media_type =
        text_or(value_text_at(value, "mediaType"), text_of(manifest->is_index ? OCI_INDEX : OCI_MANIFEST));
    if (manifest->is_index) {
        return read_all(arena, value_at(value, "manifests"), &manifest->manifests, error);
    }
    return descriptor_read(arena, value_at(value, "config"), &manifest->config, error) &&
           read_all(arena, value_at(value, "layers"), &manifest->layers, error);
}

OciManifest *oci_manifest_parse(Arena *arena, Text bytes, Text expected, Error *error) {
    OciManifest *manifest = ARENA_NEW(arena, OciManifest);
    Digester *digester = digester_new(arena, expected);
    digester_add(digester, bytes);
    manifest->self = (Descriptor){.digest = digester_finish(arena, digester), .size = bytes.length};
    if (expected.length && !text_equal(expected, manifest->self.digest)) {
        error_set(error, "the manifest does not have its digest, %.*s", TEXT_ARG(expected));
        return NULL;
    }
    manifest->bytes = bytes;
    manifest->value = json_parse(arena, bytes, error);
    if (!manifest->value) {
        error_set(error, "the manifest is not JSON");
        return NULL;
    }
    return read_content(arena, manifest, error) ? manifest : NULL;
}

typedef struct TreeWalk {
    Arena *arena;
    ManifestGetter *get;
    void *context;
    ImageTree *tree;
    Table seen;
} TreeWalk;

static void add_blob(TreeWalk *walk, const Descriptor *blob) {
    if (!descriptor_is_foreign(blob) && table_add(&walk->seen, blob->digest)) {
        VECTOR_PUSH(walk->arena, &walk->tree->blobs, *blob);
    }
}

static bool add_manifest(TreeWalk *walk, const OciManifest *manifest, int depth, Error *error) {
    if (depth > OCI_DEEPEST_INDEX) {
        return error_set(error, "its indexes are nested more than %d deep", OCI_DEEPEST_INDEX);
    }
    for (size_t index = 0; index < manifest->manifests.count; index++) {
        Text digest = manifest->manifests.items[index].digest;
        if (!table_add(&walk->seen, digest)) {
            continue;
        }
        const OciManifest *child = walk->get(walk->arena, digest, walk->context, error);
        if (!child || !add_manifest(walk, child, depth + 1, error)) {
            return false;
        }
    }
    if (!manifest->is_index) {
        add_blob(walk, &manifest->config);
    }
    for (size_t index = 0; index < manifest->layers.count; index++) {
        add_blob(walk, &manifest->layers.items[index]);
    }
    VECTOR_PUSH(walk->arena, &walk->tree->manifests, manifest);
    return true;
}

bool image_tree_read(Arena *arena, const OciManifest *root, ManifestGetter *get, void *context,
                     ImageTree *tree, Error *error) {
    return add_manifest(&(TreeWalk){arena, get, context, tree, {.arena = arena}}, root, 0, error);
}

const OciManifest *oci_index_new(Arena *arena, const OciManifest *like, const Descriptors *entries) {
    Value *value = like ? value_copy_shallow(arena, like->value) : value_new_map(arena);
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < entries->count; index++) {
        const Descriptor *entry = &entries->items[index];
        value_push(arena, list,
                   entry->value ? value_copy_shallow(arena, entry->value)
                                : descriptor_to_value(arena, entry));
    }
    value_set(arena, value, "schemaVersion", value_new_integer(arena, 2));
    value_set_text(arena, value, "mediaType", like ? like->self.media_type : TEXT(OCI_INDEX));
    value_set(arena, value, "manifests", list);
    Error ignored;
    return oci_manifest_parse(arena, json_text(arena, value), (Text){0}, &ignored);
}
