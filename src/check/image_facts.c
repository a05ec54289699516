#include "check/image_facts.h"

#include "value/path.h"

static void add_names(const ImageUses *uses, Table *names) {
    for (size_t index = 0; index < uses->count; index++) {
        table_add(names, uses->items[index].image);
    }
}

static void add_new(Arena *arena, const ImageUses *uses, const Table *known, ImageUses *arriving) {
    for (size_t index = 0; index < uses->count; index++) {
        const ImageUse *use = &uses->items[index];
        if (use->valid && !image_use_is_test(use) && !table_get(known, use->image)) {
            VECTOR_PUSH(arena, arriving, *use);
        }
    }
}

// A webhook may point pods at a mirror, and the dry run of one shows what it will really pull.
static void follow_rewrites(Arena *arena, const Change *change, ImageUses *uses) {
    ImageUses admitted = {0};
    image_uses_of_pod(arena, change->wanted, value_at(change->admitted_pod, "spec"), &admitted);
    for (size_t index = 0; index < uses->count * admitted.count; index++) {
        ImageUse *use = &uses->items[index / admitted.count];
        const ImageUse *real = &admitted.items[index % admitted.count];
        if (!use->inferred && use->container && real->valid &&
            value_equal(value_at(use->container, "name"), value_at(real->container, "name"))) {
            use->image = real->image;
            use->reference = real->reference;
        }
    }
}

// With a cluster each object is compared with its live self, since a node may never have seen what
// another object names. A hook starts a new pod each time.
static void add_changes(Arena *arena, const Changes *changes, ImageUses *arriving) {
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        if (!change->wanted || !change_writes(change)) {
            continue;
        }
        ImageUses before = {0};
        ImageUses after = {0};
        Table known = {.arena = arena};
        image_uses_of_object(arena, change->wanted, &after);
        if (after.count && change->live && change->wanted->role != ROLE_HOOK) {
            image_uses_of_object(arena, change->live, &before);
        }
        add_names(&before, &known);
        ImageUses fresh = {0};
        add_new(arena, &after, &known, &fresh);
        follow_rewrites(arena, change, &fresh);
        add_new(arena, &fresh, &known, arriving);
    }
}

Images images_arriving(Arena *arena, const Facts *facts) {
    ImageUses arriving = {0};
    ImageUses uses = {0};
    if (facts->cluster) {
        add_changes(arena, &facts->changes, &arriving);
        // What no object names has no live self.
        const Release declared = {.related_images = facts->new_release->related_images};
        image_uses_of_release(arena, arriving.count ? &declared : NULL, &uses);
    } else {
        image_uses_of_release(arena, facts->new_release, &uses);
    }
    ImageUses before = {0};
    Table known = {.arena = arena};
    image_uses_of_release(arena, uses.count ? facts->old_release : NULL, &before);
    add_names(&before, &known);
    add_new(arena, &uses, &known, &arriving);
    return images_group(arena, &arriving);
}

Text node_platform(Arena *arena, const Object *node) {
    const Value *system = value_at(node->value, "status.nodeInfo");
    Text name =
        text_or(value_text_at(system, "operatingSystem"), object_label(node->value, "kubernetes.io/os"));
    Text architecture =
        text_or(value_text_at(system, "architecture"), object_label(node->value, "kubernetes.io/arch"));
    if (!architecture.length) {
        return (Text){0};
    }
    return text_format(arena, "%.*s/%.*s", TEXT_ARG(text_or(name, TEXT("linux"))), TEXT_ARG(architecture));
}

Texts node_images(Arena *arena, const Object *node) {
    Values names = value_select(arena, node->value, "status.images[*].names[*]");
    Texts images = {0};
    for (size_t index = 0; index < names.count; index++) {
        VECTOR_PUSH(arena, &images, value_text(names.items[index]));
    }
    return images;
}
