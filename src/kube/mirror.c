#include "kube/mirror.h"

bool image_place_parse(Arena *arena, Text text, Text *place, Error *error) {
    // With two more parts, a host alone and a folder of Docker Hub read as the start of any other name.
    Text padding = TEXT("/a/a");
    Text trimmed = text_without_suffix(text_without_suffix(text, TEXT("/*")), TEXT("/"));
    Text padded = text_format(arena, "%.*s%s", TEXT_ARG(trimmed), padding.data);
    ImageReference reference;
    if (!image_starts_with_host(padded) || !image_parse(arena, padded, &reference)) {
        return error_set(
            error, "\"%.*s\" is not a registry: write HOST[:PORT][/PATH], such as registry.example/team",
            TEXT_ARG(text));
    }
    *place = text_without_suffix(image_name(arena, &reference), padding);
    return true;
}

Text image_place_host(Text place) {
    return text_slice(place, 0, text_find(place, TEXT("/")));
}

bool mirrors_add(Arena *arena, Value *mirrors, Text rule, Error *error) {
    Text from;
    Text target;
    if (!text_cut(rule, TEXT("="), &from, &target)) {
        return error_set(error, "a mirror is written FROM=TO, such as docker.io=registry.example/hub");
    }
    if ((!text_is(from, "*") && !image_place_parse(arena, from, &from, error)) ||
        (target.length && !image_place_parse(arena, target, &target, error))) {
        return false;
    }
    value_put(arena, mirrors, from, value_new_string(arena, target));
    return true;
}

static bool name_is_under(Text name, Text place) {
    return text_starts_with(name, place) && (name.length == place.length || name.data[place.length] == '/');
}

bool image_is_under(Arena *arena, const ImageReference *reference, Text place) {
    return name_is_under(image_name(arena, reference), place);
}

Text mirrors_name(Arena *arena, const Value *mirrors, const ImageReference *reference) {
    Text name = image_name(arena, reference);
    Text from = {0};
    Text target = {0};
    bool is_mirrored = false;
    for (size_t index = 0; index < value_member_count(mirrors); index++) {
        Member rule = mirrors->members[index];
        is_mirrored = is_mirrored || name_is_under(name, value_text(rule.value));
        if (rule.key.length > from.length && name_is_under(name, rule.key)) {
            from = rule.key;
            target = value_text(rule.value);
        }
    }
    if (!from.length && !is_mirrored) {
        from = reference->host;
        target = value_text(value_get(mirrors, TEXT("*")));
    }
    if (!target.length) {
        return (Text){0};
    }
    return text_format(arena, "%.*s%.*s", TEXT_ARG(target), TEXT_ARG(text_from(name, from.length)));
}

typedef struct Edit {
    Value *node;
    size_t start;
    size_t end;
    Text replacement;
} Edit;

bool mirrors_rewrite(Arena *arena, const Value *mirrors, const ImageUses *uses) {
    SCRATCH(scratch);
    VECTOR(Edit) edits = {0};
    Table seen = {.arena = scratch};
    for (size_t index = 0; index < uses->count; index++) {
        const ImageUse *use = &uses->items[index];
        Text name = use->valid ? mirrors_name(scratch, mirrors, &use->reference) : (Text){0};
        // Of a name that is spread over fields, the later ones stay as they are.
        Text later = text_from(image_written_name(use->written), use->name_part.length);
        size_t start = (size_t)(use->name_part.data - use->node->text.data);
        // YAML's aliases let one node stand in several places.
        if (name.length && text_ends_with(name, later) &&
            table_add(&seen, text_format(scratch, "%p %zu", (void *)use->node, start))) {
            Edit edit = {use->node, start, start + use->name_part.length, text_without_suffix(name, later)};
            VECTOR_PUSH(scratch, &edits, edit);
        }
    }
    // Backwards, so that an edit does not move those that come before it in the same string.
    for (size_t index = edits.count; index > 0; index--) {
        Edit edit = edits.items[index - 1];
        Text old = edit.node->text;
        edit.node->text = text_format(arena, "%.*s%.*s%.*s", TEXT_ARG(text_slice(old, 0, edit.start)),
                                      TEXT_ARG(edit.replacement), TEXT_ARG(text_from(old, edit.end)));
    }
    return edits.count > 0;
}
