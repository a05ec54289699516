#include "store/pack_images.h"

#include "base/buffer.h"
#include "base/parallel.h"

#define RESOLVERS 12

typedef struct Resolving {
    Registries *registries;
    const Texts *platforms;
    WantedImages *images;
    bool *failed; // for each image
} Resolving;

const OciManifest *wanted_image_root(const WantedImage *image) {
    return image->tree.manifests.count ? image->tree.manifests.items[image->tree.manifests.count - 1] : NULL;
}

static bool is_wanted(const Texts *platforms, Text offered) {
    for (size_t index = 0; index < platforms->count; index++) {
        if (platform_serves(offered, platforms->items[index])) {
            return true;
        }
    }
    return false;
}

// An attestation goes with the image that it is about.
static Descriptors wanted_entries(Arena *arena, const Texts *platforms, const Descriptors *entries) {
    Table digests = {.arena = arena};
    Descriptors kept = {0};
    for (size_t index = 0; index < entries->count; index++) {
        const Descriptor *entry = &entries->items[index];
        const Value *subject =
            value_get(value_at(entry->value, "annotations"), TEXT("vnd.docker.reference.digest"));
        if (subject ? table_get(&digests, value_text(subject)) != NULL
                    : is_wanted(platforms, entry->platform)) {
            table_add(&digests, entry->digest);
            VECTOR_PUSH(arena, &kept, *entry);
        }
    }
    return kept;
}

static Texts unserved(Arena *arena, const Texts *platforms, const Descriptors *entries) {
    Texts lacking = {0};
    for (size_t index = 0; index < platforms->count; index++) {
        if (!wanted_entries(arena, &(Texts){&platforms->items[index], 1}, entries).count) {
            VECTOR_PUSH(arena, &lacking, platforms->items[index]);
        }
    }
    return lacking;
}

static const OciManifest *narrow(WantedImage *image, Repository *repository, const Texts *platforms,
                                 const OciManifest *root, Error *error) {
    Arena *arena = image->arena;
    Descriptor only = root->self;
    if (!root->is_index && !repository_platform(arena, repository, root, &only.platform, error)) {
        return NULL;
    }
    Descriptors entries = root->is_index ? root->manifests : (Descriptors){&only, 1};
    Descriptors kept = wanted_entries(arena, platforms, &entries);
    Texts lacking = unserved(arena, platforms, &entries);
    if (lacking.count) {
        image->remark =
            text_format(arena, "is not built for %s", text_join(arena, &lacking, TEXT(" or ")).data);
    }
    if (!kept.count) {
        repository->fault = REGISTRY_MISSING;
        error_set(error, "it %.*s", TEXT_ARG(image->remark));
        return NULL;
    }
    if (kept.count == entries.count) {
        return root;
    }
    // A shorter index has another digest, and registries refuse an index whose images are not all there.
    if (image->reference.digest.length) {
        image->remark = text_or(image->remark, TEXT("is pinned by digest, so all its platforms are carried"));
        return root;
    }
    return oci_index_new(arena, root, &kept);
}

static const OciManifest *get_manifest(Arena *arena, Text digest, void *repository, Error *error) {
    return repository_manifest(arena, repository, digest, error);
}

static bool read_tree(const Resolving *resolving, WantedImage *image, Repository *repository, Error *error) {
    const OciManifest *root =
        repository_manifest(image->arena, repository, image_selector(&image->reference), error);
    if (root && resolving->platforms->count) {
        root = narrow(image, repository, resolving->platforms, root, error);
    }
    if (root && text_equal(root->self.digest, image->digest_at_site)) {
        image->remark = (Text){0};
        return true;
    }
    return root && image_tree_read(image->arena, root, get_manifest, repository, &image->tree, error);
}

static bool resolve(size_t index, void *context, Error *error) {
    const Resolving *resolving = context;
    WantedImage *image = &resolving->images->items[index];
    Repository repository = repository_open(resolving->registries, &image->reference);
    if ((image->at_site && !image->digest_at_site.length) ||
        read_tree(resolving, image, &repository, error)) {
        return true;
    }
    image->tree = (ImageTree){0};
    // What the site has does not have to be at its origin any more.
    bool is_dispensable = (image->optional || image->at_site) && repository.fault != REGISTRY_FAILED;
    resolving->failed[index] = !is_dispensable;
    image->remark = text_format(image->arena, "%s%s", is_dispensable ? "is left out: " : "", error->message);
    return true;
}

bool pack_images_resolve(Arena *arena, Registries *registries, const Texts *platforms, WantedImages *images,
                         Error *error) {
    Resolving resolving = {registries, platforms, images, arena_allocate(arena, images->count, sizeof(bool))};
    for (size_t index = 0; index < images->count; index++) {
        images->items[index].arena = arena_new();
        arena_adopt(arena, images->items[index].arena);
    }
    (void)parallel_run(&(Parallel){images->count, RESOLVERS, resolve, &resolving}, error);
    Buffer failures = {.arena = arena};
    size_t count = 0;
    for (size_t index = 0; index < images->count; index++) {
        if (resolving.failed[index]) {
            const WantedImage *image = &images->items[index];
            buffer_format(&failures, "\n  %.*s: %.*s", TEXT_ARG(image->name), TEXT_ARG(image->remark));
            count++;
        }
    }
    return !count || error_set(error, "%zu image%s cannot be packed (--exclude-image leaves one out):%s",
                               count, text_plural(count), buffer_text(&failures).data);
}
