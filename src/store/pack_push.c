#include "store/pack_push.h"

#include "base/parallel.h"
#include "kube/mirror.h"

#define UPLOADERS 8

// One blob, and the repositories that need it: it is sent to one, and mounted in the others.
typedef struct Shipment {
    Descriptor blob;
    const ArchiveMember *member; // NULL where the site has it from an earlier pack
    Text holder;                 // a repository that has it
    Texts repositories;
} Shipment;

typedef struct Pushing {
    Arena *arena;
    Registries *registries;
    const Pack *pack;
    Value *mirrors;
    Text host;
    Meter *meter;
    Pushed *pushed;
    VECTOR(Shipment *) shipments;
} Pushing;

// By the same rule as --mirror '*=PLACE', which is how the release then finds them.
static bool find_target(const Pushing *pushing, Text image, ImageReference *target, Error *error) {
    ImageReference origin;
    if (!image_parse(pushing->arena, image, &origin)) {
        return error_set(error, "the pack names an image that is not valid");
    }
    Text name = mirrors_name(pushing->arena, pushing->mirrors, &origin);
    if (!image_parse(pushing->arena, text_or(name, image), target)) {
        return error_set(error, "%.*s is too long a name", TEXT_ARG(name));
    }
    target->tag = origin.tag;
    target->digest = origin.digest;
    return true;
}

// Images of two hosts may meet under one name. One that is pinned by digest can do without its tag.
static bool claim_tags(const Pushing *pushing, bool pinned, Table *claims, Error *error) {
    for (size_t index = 0; index < pushing->pushed->images.count; index++) {
        PushedImage *image = &pushing->pushed->images.items[index];
        ImageReference tagged = {image->target.host, image->target.repository, image->target.tag};
        if (!tagged.tag.length || (image->target.digest.length > 0) != pinned) {
            continue;
        }
        Text name = image_format(pushing->arena, &tagged);
        const PackImage *rival = table_get(claims, name);
        if (rival && !pinned && !text_equal(rival->digest, image->image->digest)) {
            return error_set(error, "%.*s and %.*s differ, and both would become %s", TEXT_ARG(rival->name),
                             TEXT_ARG(image->image->name), name.data);
        }
        image->sets_tag = !rival;
        table_put(claims, name, (void *)(rival ? rival : image->image));
    }
    return true;
}

static bool add_shipments(Pushing *pushing, const PushedImage *image, Table *known, Error *error) {
    Arena *arena = pushing->arena;
    for (size_t index = 0; index < image->tree.blobs.count; index++) {
        Descriptor blob = image->tree.blobs.items[index];
        Shipment *shipment = table_get(known, blob.digest);
        if (!shipment) {
            shipment = ARENA_NEW(arena, Shipment);
            *shipment = (Shipment){blob, pack_find_blob(pushing->pack, blob.digest)};
            ImageReference holder = {0};
            Text lender = value_text(value_get(pushing->pack->borrowed, blob.digest));
            if (!shipment->member && !find_target(pushing, lender, &holder, error)) {
                return false;
            }
            shipment->holder = holder.repository;
            table_put(known, blob.digest, shipment);
            VECTOR_PUSH(arena, &pushing->shipments, shipment);
        }
        if (!texts_contain(&shipment->repositories, image->target.repository)) {
            VECTOR_PUSH(arena, &shipment->repositories, image->target.repository);
        }
    }
    return true;
}

static int compare_shipments(const void *left, const void *right) {
    return descriptor_larger_first(&(*(Shipment *const *)left)->blob, &(*(Shipment *const *)right)->blob);
}

static bool prepare(Pushing *pushing, Error *error) {
    Arena *arena = pushing->arena;
    const Pack *pack = pushing->pack;
    Table known = {.arena = arena};
    Table claims = {.arena = arena};
    for (size_t index = 0; index < pack->images.count; index++) {
        PushedImage image = {&pack->images.items[index]};
        if (!image.image->carried) {
            continue;
        }
        if (!find_target(pushing, image.image->name, &image.target, error) ||
            !pack_read_image(arena, pack, image.image, &image.tree, error) ||
            !add_shipments(pushing, &image, &known, error)) {
            return false;
        }
        VECTOR_PUSH(arena, &pushing->pushed->images, image);
    }
    VECTOR_SORT(&pushing->shipments, compare_shipments);
    return claim_tags(pushing, false, &claims, error) && claim_tags(pushing, true, &claims, error);
}

static Repository open_target(const Pushing *pushing, Text name) {
    return repository_open(pushing->registries, &(ImageReference){pushing->host, name});
}

static bool find_borrowed(size_t index, void *context, Error *error) {
    const Pushing *pushing = context;
    Shipment *shipment = pushing->shipments.items[index];
    Text places[] = {shipment->holder, shipment->repositories.items[0]};
    for (size_t place = 0; !shipment->member && place < COUNT_OF(places); place++) {
        Repository repository = open_target(pushing, places[place]);
        shipment->holder = places[place];
        bool found = repository_has_blob(&repository, shipment->blob.digest, error);
        if (found || repository.fault != REGISTRY_MISSING) {
            return found;
        }
    }
    return shipment->member ||
           error_set(
               error,
               "this pack leaves out layers of %.*s, which %.*s does not have: push the earlier pack first",
               TEXT_ARG(value_text(value_get(pushing->pack->borrowed, shipment->blob.digest))),
               TEXT_ARG(pushing->host));
}

typedef struct Upload {
    const Pushing *pushing;
    const Shipment *shipment;
    uint64_t counted; // by the meter, which a second try must not move again
    bool was_read;
} Upload;

static bool read_part(uint64_t offset, char *bytes, size_t count, void *context) {
    Upload *upload = context;
    const ArchiveMember *member = upload->shipment->member;
    if (offset + count > upload->counted) {
        upload->pushing->meter->done += offset + count - upload->counted;
        upload->counted = offset + count;
    }
    upload->was_read = true;
    upload->pushing->pushed->bytes_sent += count;
    return member && pack_read_bytes(upload->pushing->pack, member->offset + offset, bytes, count);
}

static bool ship(size_t index, void *context, Error *error) {
    const Pushing *pushing = context;
    Shipment *shipment = pushing->shipments.items[index];
    Upload upload = {pushing, shipment};
    for (size_t position = 0; position < shipment->repositories.count; position++) {
        Repository repository = open_target(pushing, shipment->repositories.items[position]);
        if (!repository_has_blob(&repository, shipment->blob.digest, error) &&
            (repository.fault != REGISTRY_MISSING ||
             !repository_push_blob(&repository, &shipment->blob, shipment->holder, read_part, &upload,
                                   error))) {
            return shipment->member || !upload.was_read
                       ? false
                       : error_set(
                             error,
                             "%.*s cannot share layers between repositories: push a pack made without --from",
                             TEXT_ARG(pushing->host));
        }
        shipment->holder = repository.name;
    }
    pushing->meter->done += shipment->blob.size - upload.counted;
    ++*(upload.was_read ? &pushing->pushed->blobs_sent : &pushing->pushed->blobs_present);
    return true;
}

// Tags come last, so that none ever names an image that is only partly there.
static bool push_manifests(size_t index, void *context, Error *error) {
    const Pushing *pushing = context;
    const PushedImage *image = &pushing->pushed->images.items[index];
    Repository repository = open_target(pushing, image->target.repository);
    for (size_t position = 0; position < image->tree.manifests.count; position++) {
        const OciManifest *manifest = image->tree.manifests.items[position];
        bool is_tagged = image->sets_tag && position + 1 == image->tree.manifests.count;
        if (repository_push_manifest(&repository, is_tagged ? image->target.tag : manifest->self.digest,
                                     manifest, error)) {
            continue;
        }
        // A registry whose tags are immutable refuses even the same image again.
        SCRATCH(scratch);
        Error ignored;
        const OciManifest *present =
            is_tagged ? repository_manifest(scratch, &repository, image->target.tag, &ignored) : NULL;
        if (!present || !text_equal(present->self.digest, manifest->self.digest)) {
            return error_wrap(error, "%.*s", TEXT_ARG(image->image->name));
        }
    }
    return true;
}

bool pack_push(Arena *arena, Registries *registries, const Pack *pack, Text place, Meter *meter,
               Pushed *pushed, Error *error) {
    Pushing pushing = {arena, registries, pack, value_new_map(arena), image_place_host(place), meter, pushed};
    value_set_text(arena, pushing.mirrors, "*", place);
    if (!registries_contact(registries, pushing.host, error) || !pack_verify(pack, meter, error) ||
        !prepare(&pushing, error)) {
        return false;
    }
    uint64_t total = 0;
    for (size_t index = 0; index < pushing.shipments.count; index++) {
        total += pushing.shipments.items[index]->blob.size;
    }
    meter_start(meter, "pushing", total);
    size_t count = pushing.shipments.count;
    return parallel_run(&(Parallel){count, UPLOADERS, find_borrowed, &pushing}, error) &&
           parallel_run(&(Parallel){count, UPLOADERS, ship, &pushing, meter->show, meter}, error) &&
           parallel_run(&(Parallel){pushed->images.count, UPLOADERS, push_manifests, &pushing}, error);
}
