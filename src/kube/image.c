#include "kube/image.h"

#include "kube/api_versions.h"
#include "kube/hook.h"
#include "kube/image_guess.h"
#include "kube/pod.h"
#include "value/path.h"

#include <stdlib.h>

// `place` has the fields that the next uses share.
typedef struct Search {
    Arena *arena;
    ImageUses *uses;
    ImageUse place;
} Search;

static ImageUse *add(const Search *search, Value *node, Text written, bool inferred) {
    ImageUse use = search->place;
    use.node = node;
    use.written = written;
    use.name_part = image_written_name(written);
    use.inferred = inferred;
    use.valid = image_parse(search->arena, written, &use.reference);
    use.image = use.valid ? image_format(search->arena, &use.reference) : written;
    VECTOR_PUSH(search->arena, search->uses, use);
    return &search->uses->items[search->uses->count - 1];
}

static void add_certain(const Search *search, Value *node) {
    // OpenShift's triggers fill in a blank, and Istio's injector the word auto.
    if (text_trim(value_text(node)).length && !text_is(value_text(node), "auto")) {
        add(search, node, value_text(node), false);
    }
}

static void add_declared(const Search *search, Value *node) {
    ImageReference reference;
    if (image_parse(search->arena, value_text(node), &reference)) {
        add(search, node, value_text(node), true);
    }
}

static void add_within(const Search *search, Value *node, bool named) {
    Texts found = images_within(search->arena, value_text(node), named);
    for (size_t index = 0; index < found.count; index++) {
        add(search, node, found.items[index], true);
    }
}

static void add_from_arguments(const Search *search, const Value *arguments) {
    for (size_t index = 0; index < value_length(arguments); index++) {
        Text before = index ? value_text(value_item(arguments, index - 1)) : (Text){0};
        bool is_flag = text_starts_with(before, TEXT("-")) && !text_contains(before, TEXT("="));
        add_within(search, value_item(arguments, index), is_flag && image_is_named_by(before));
    }
}

static void add_handed_over(const Search *search, const Value *container) {
    add_from_arguments(search, value_at(container, "command"));
    add_from_arguments(search, value_at(container, "args"));
    const Value *variables = value_at(container, "env");
    for (size_t index = 0; index < value_length(variables); index++) {
        const Value *variable = value_item(variables, index);
        add_within(search, value_at(variable, "value"), image_is_named_by(value_text_at(variable, "name")));
    }
}

static void add_pod(Search search, const Value *spec, bool infer) {
    search.place.pod = spec;
    Values containers = pod_containers(search.arena, spec);
    for (size_t index = 0; index < containers.count; index++) {
        search.place.container = containers.items[index];
        add_certain(&search, value_at(containers.items[index], "image"));
        if (infer) {
            add_handed_over(&search, containers.items[index]);
        }
    }
    search.place.container = NULL;
    const Value *volumes = value_at(spec, "volumes");
    for (size_t index = 0; index < value_length(volumes); index++) {
        add_certain(&search, value_at(value_item(volumes, index), "image.reference"));
    }
}

static void add_from_fields(const Search *search, Value *value, bool named);

// In a list of containers, even a bare word is an image.
static void add_embedded_containers(const Search *search, const Value *containers) {
    for (size_t index = 0; index < value_length(containers); index++) {
        const Value *container = value_item(containers, index);
        add_declared(search, value_at(container, "image"));
        add_handed_over(search, container);
    }
}

static void add_from_map(const Search *search, const Value *map, bool named) {
    Value *first = NULL;
    Text joined = image_from_fields(search->arena, map, named, &first);
    if (joined.length) {
        add(search, first, joined, true)->name_part = value_text(first);
    }
    for (size_t index = 0; index < map->count; index++) {
        Member member = map->members[index];
        if (text_among(member.key, "containers initContainers sidecars")) {
            add_embedded_containers(search, member.value);
            continue;
        }
        bool is_variable = text_is(member.key, "value") && image_is_named_by(value_text_at(map, "name"));
        bool is_part = named && value_is(member.value, VALUE_STRING);
        if (member.value != first || !joined.length) {
            add_from_fields(search, member.value, is_variable || is_part || image_is_named_by(member.key));
        }
    }
}

static void add_from_fields(const Search *search, Value *value, bool named) {
    if (value_is(value, VALUE_MAP)) {
        add_from_map(search, value, named);
    } else if (image_is_likely(value_text(value), named)) {
        add(search, value, value_text(value), true);
    }
    for (size_t index = 0; index < value_length(value); index++) {
        add_from_fields(search, value_item(value, index), named);
    }
}

static void add_operator(const Search *search, const Value *version) {
    Values specs =
        value_select(search->arena, version, "spec.install.spec.deployments[*].spec.template.spec");
    for (size_t index = 0; index < specs.count; index++) {
        add_pod(*search, specs.items[index], true);
    }
    add_from_fields(search, value_at(version, "spec.relatedImages"), true);
}

static void add_configuration(const Search *search, const Value *data) {
    for (size_t index = 0; index < value_member_count(data); index++) {
        Member member = data->members[index];
        bool is_file = text_contains(text_trim(value_text(member.value)), TEXT("\n"));
        add_within(search, member.value, !is_file && image_is_named_by(member.key));
    }
}

void image_uses_of_object(Arena *arena, const Object *object, ImageUses *uses) {
    Search search = {arena, uses, {.object = object}};
    const Value *spec = pod_spec(object);
    if (spec) {
        add_pod(search, spec, true);
    } else if (object_is(object, "ClusterServiceVersion.operators.coreos.com")) {
        add_operator(&search, object->value);
    } else if (object_is(object, "ConfigMap")) {
        add_configuration(&search, value_at(object->value, "data"));
    } else if (object->id.group.length && !api_group_is_built_in(object->id.group)) {
        add_from_fields(&search, value_at(object->value, "spec"), false);
    }
}

void image_uses_of_pod(Arena *arena, const Object *object, const Value *spec, ImageUses *uses) {
    add_pod((Search){arena, uses, {.object = object}}, spec, false);
}

void image_uses_of_release(Arena *arena, const Release *release, ImageUses *uses) {
    if (!release) {
        return;
    }
    for (size_t index = 0; index < release->objects.count; index++) {
        image_uses_of_object(arena, release->objects.items[index], uses);
    }
    for (size_t index = 0; index < release->related_images.count; index++) {
        add_declared(&(Search){arena, uses}, release->related_images.items[index]);
    }
}

bool image_use_is_test(const ImageUse *use) {
    return use->object && hook_is_only_test(use->object->hook);
}

static int compare_images(const void *left, const void *right) {
    return text_compare((*(const Image *const *)left)->name, (*(const Image *const *)right)->name);
}

static int compare_uses(const void *left, const void *right) {
    return ((const ImageUse *)left)->inferred - ((const ImageUse *)right)->inferred;
}

Images images_group(Arena *arena, const ImageUses *uses) {
    SCRATCH(scratch);
    Table known = {.arena = scratch};
    Images images = {0};
    for (size_t index = 0; index < uses->count; index++) {
        const ImageUse *use = &uses->items[index];
        Image *image = table_get(&known, use->image);
        if (!image) {
            image = ARENA_NEW(arena, Image);
            image->name = use->image;
            table_put(&known, use->image, image);
            VECTOR_PUSH(arena, &images, image);
        }
        VECTOR_PUSH(arena, &image->uses, *use);
    }
    for (size_t index = 0; index < images.count; index++) {
        VECTOR_SORT(&images.items[index]->uses, compare_uses);
    }
    VECTOR_SORT(&images, compare_images);
    return images;
}

Images images_of_releases(Arena *arena, const Releases *releases) {
    ImageUses uses = {0};
    for (size_t index = 0; index < releases->count; index++) {
        image_uses_of_release(arena, releases->items[index], &uses);
    }
    return images_group(arena, &uses);
}

const Image *images_find(const Images *images, Text name) {
    const Image *wanted = &(Image){.name = name};
    Image **found = images->count
                        ? bsearch(&wanted, images->items, images->count, sizeof(Image *), compare_images)
                        : NULL;
    return found ? *found : NULL;
}
