#include "source/mirrors.h"

#include "kube/mirror.h"
#include "source/helm/manifest.h"
#include "value/yaml.h"
#include "value/yaml_write.h"

static Value *mirrors_in_force(Arena *arena, const SourceRequest *request) {
    const Value *layers[] = {request->previous ? value_at(request->previous->remembered, "mirrors") : NULL,
                             request->mirrors};
    Value *mirrors = value_new_map(arena);
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        for (size_t index = 0; index < value_member_count(layers[layer]); index++) {
            Member rule = layers[layer]->members[index];
            if (value_text(rule.value).length) {
                value_put(arena, mirrors, rule.key, rule.value);
            } else {
                value_remove(mirrors, rule.key);
            }
        }
    }
    return mirrors;
}

// A document in which an image moves is written anew below its leading comments, which name its template.
static void add_document(Buffer *output, const Value *mirrors, Text document) {
    SCRATCH(scratch);
    Error ignored;
    Value *value = yaml_parse_first(scratch, source_file_new(scratch, TEXT(""), document), &ignored);
    Release *release = release_new(scratch, TEXT(""), TEXT(""), RELEASE_MANIFESTS);
    ImageUses uses = {0};
    if (value_is(value, VALUE_MAP)) {
        release_add_document(release, value, &(Findings){.arena = scratch});
    }
    image_uses_of_release(scratch, release, &uses);
    if (!mirrors_rewrite(scratch, mirrors, &uses)) {
        buffer_add(output, document);
        return;
    }
    for (Text line; text_next(&document, '\n', &line) && text_starts_with(line, TEXT("#"));) {
        buffer_format(output, "%.*s\n", TEXT_ARG(line));
    }
    yaml_write(output, value);
}

// Helm's record holds text, from which Helm and refit roll back.
static Text rewrite_text(Arena *arena, const Value *mirrors, Text text) {
    Buffer output = {.arena = arena};
    size_t copied = 0;
    Text rest = text;
    for (Text document; manifest_next(&rest, &document);) {
        size_t start = (size_t)(document.data - text.data);
        buffer_add(&output, text_slice(text, copied, start));
        add_document(&output, mirrors, document);
        copied = start + document.length;
    }
    buffer_add(&output, text_from(text, copied));
    return buffer_text(&output);
}

void source_apply_mirrors(const SourceRequest *request, Release *release) {
    Arena *arena = release->arena;
    Value *mirrors = mirrors_in_force(arena, request);
    // A pack names images as their makers do, and the site chooses where they go.
    if (!value_member_count(mirrors) || cargo_is_packing(request->cargo) ||
        value_at(release->remembered, "mirrors")) {
        return;
    }
    release->remembered =
        release->remembered ? value_copy_shallow(arena, release->remembered) : value_new_map(arena);
    value_set(arena, release->remembered, "mirrors", mirrors);
    ImageUses uses = {0};
    image_uses_of_release(arena, release, &uses);
    if (!mirrors_rewrite(arena, mirrors, &uses)) {
        return;
    }
    release->manifest = rewrite_text(arena, mirrors, release->manifest);
    release->rendered = rewrite_text(arena, mirrors, release->rendered);
    const Hook *last = NULL;
    Hook *rewritten = NULL;
    for (size_t index = 0; index < release->objects.count; index++) {
        Object *object = release->objects.items[index];
        // The objects of one List share a hook.
        if (object->hook && object->hook != last) {
            last = object->hook;
            rewritten = ARENA_NEW(arena, Hook);
            *rewritten = *last;
            rewritten->manifest = rewrite_text(arena, mirrors, last->manifest);
        }
        object->hook = object->hook ? rewritten : NULL;
    }
}
