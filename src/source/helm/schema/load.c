// Checks that a file is a schema, as the drafts' own schemas would, and resolves its references.
#include "source/helm/schema/internal.h"

#include "base/buffer.h"
#include "base/regex.h"
#include "value/json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define FILE_URL "file:///values.schema.json"

// The first pass finds every address. The second follows references, from what the top schema really uses.
typedef struct Loader {
    JsonSchema *schema;
    bool linking;
    VECTOR(Target) waiting;
    Table queued;
    Error *error;
} Loader;

static bool load_schema(Loader *loader, const Value *node, Resource *resource);

static Text lasting_key(Arena *arena, const Value *node) {
    return text_copy(arena, node_key(&node));
}

static Draft draft_of(const Value *node, Draft inherited) {
    static const char *const marks[] = {"/draft-04/", "/draft-06/", "/draft-07/", "/2019-09/"};
    Text address = value_text_at(node, "$schema");
    for (Draft draft = DRAFT_4; draft < COUNT_OF(marks); draft++) {
        if (text_contains(address, text_of(marks[draft]))) {
            return draft;
        }
    }
    return address.length ? DRAFT_2020 : inherited;
}

static Text resolve_url(Arena *arena, Text base, Text reference) {
    size_t colon = text_find(reference, TEXT(":"));
    if (!reference.length || colon < text_find(reference, TEXT("/"))) {
        return text_or(reference, base);
    }
    size_t scheme = text_find(base, TEXT("://"));
    size_t host = scheme == TEXT_NOT_FOUND ? 0 : scheme + 3;
    size_t path =
        host + text_slice(text_from(base, host), 0, text_find(text_from(base, host), TEXT("/"))).length;
    Text folder = text_starts_with(reference, TEXT("/")) ? TEXT("") : text_from(base, path);
    folder = text_slice(folder, 0, text_find_last(folder, TEXT("/")));
    reference = text_without_prefix(text_without_prefix(reference, TEXT("./")), TEXT("/"));
    while (text_starts_with(reference, TEXT("../"))) {
        reference = text_from(reference, 3);
        folder = text_slice(folder, 0, text_find_last(folder, TEXT("/")));
    }
    return text_format(arena, "%.*s%.*s/%.*s", (int)path, text_data(base), TEXT_ARG(folder),
                       TEXT_ARG(reference));
}

static Resource *add_resource(JsonSchema *schema, Text url, const Value *root, Draft draft) {
    Resource *resource = ARENA_NEW(schema->arena, Resource);
    *resource = (Resource){url, root, draft, {.arena = schema->arena}, {.arena = schema->arena}};
    table_put(&schema->resources_by_url, url, resource);
    table_put(&schema->resources_by_root, lasting_key(schema->arena, root), resource);
    return resource;
}

// Returns the resource that the node's keywords belong to.
static Resource *note_addresses(JsonSchema *schema, const Value *node, Resource *resource) {
    Draft draft = resource->draft;
    Text url;
    Text anchor = {0};
    text_cut(value_text_at(node, draft == DRAFT_4 ? "id" : "$id"), TEXT("#"), &url, &anchor);
    if (url.length && (draft >= DRAFT_2019 || !value_at(node, "$ref"))) {
        resource =
            add_resource(schema, resolve_url(schema->arena, resource->url, url), node, draft_of(node, draft));
    }
    anchor = draft < DRAFT_2019 ? anchor : value_text_at(node, "$anchor");
    if (anchor.length) {
        table_put(&resource->anchors, anchor, (void *)node);
    }
    Text dynamic = draft == DRAFT_2020 ? value_text_at(node, "$dynamicAnchor") : (Text){0};
    if (dynamic.length) {
        table_put(&resource->anchors, dynamic, (void *)node);
        table_put(&resource->dynamic_anchors, dynamic, (void *)node);
    }
    return resource;
}

static Text percent_decode(Arena *arena, Text text) {
    Buffer plain = {.arena = arena};
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        if (byte == '%' && index + 2 < text.length && isxdigit((unsigned char)text.data[index + 1])) {
            byte = (char)strtol((char[]){text.data[index + 1], text.data[index + 2], 0}, NULL, 16);
            index += 2;
        }
        buffer_add_byte(&plain, byte);
    }
    return buffer_text(&plain);
}

static Target follow_fragment(JsonSchema *schema, Resource *resource, Text fragment) {
    Arena *arena = schema->arena;
    fragment = percent_decode(arena, fragment);
    if (fragment.length && fragment.data[0] != '/') {
        return (Target){table_get(&resource->anchors, fragment), resource};
    }
    const Value *node = resource->root;
    while (node && fragment.length) {
        fragment = text_from(fragment, 1);
        Text step = text_slice(fragment, 0, text_find(fragment, TEXT("/")));
        fragment = text_from(fragment, step.length);
        step = text_replace(arena, text_replace(arena, step, TEXT("~1"), TEXT("/")), TEXT("~0"), TEXT("~"));
        int64_t position = 0;
        node = value_is(node, VALUE_LIST) && text_to_integer(step, &position)
                   ? value_item(node, (size_t)position)
                   : value_get(node, step);
        Resource *inner = table_get(&schema->resources_by_root, node_key(&node));
        resource = inner ? inner : resource;
    }
    return (Target){node, resource};
}

static void enqueue(Loader *loader, Target target) {
    if (target.schema && table_add(&loader->queued, lasting_key(loader->schema->arena, target.schema))) {
        VECTOR_PUSH(loader->schema->arena, &loader->waiting, target);
    }
}

static bool link_reference(Loader *loader, const Value *reference, const Resource *base) {
    JsonSchema *schema = loader->schema;
    Text url;
    Text fragment = {0};
    text_cut(reference->text, TEXT("#"), &url, &fragment);
    url = resolve_url(schema->arena, base->url, url);
    Resource *resource = table_get(&schema->resources_by_url, url);
    Target *target = ARENA_NEW(schema->arena, Target);
    table_put(&schema->targets, lasting_key(schema->arena, reference), target);
    if (!resource && (text_starts_with(url, TEXT("http")) || text_starts_with(url, TEXT("urn:")))) {
        schema->remote_reference = schema->remote_reference ? schema->remote_reference : reference;
        return true;
    }
    if (resource) {
        *target = follow_fragment(schema, resource, fragment);
    }
    enqueue(loader, *target);
    return target->schema || error_set_at(loader->error, value_location(reference),
                                          "%.*s leads to nothing in this file", TEXT_ARG(reference->text));
}

static bool are_names(const Value *list, const char *allowed) {
    SCRATCH(scratch);
    Table names = {.arena = scratch};
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *name = list->items[index];
        if (!value_is(name, VALUE_STRING) || !table_add(&names, name->text) ||
            (allowed && !text_among(name->text, allowed))) {
            return false;
        }
    }
    return value_is(list, VALUE_LIST);
}

// What the argument should have been, or NULL if it is right. Schemas inside it are not looked at.
static const char *misfit(const Value *argument, Shape shape, Draft draft) {
    static const char types[] = "null boolean integer number string array object";
    double number = number_of(argument);
    switch (shape) {
    case SHAPE_BOOLEAN:
        return value_is(argument, VALUE_BOOLEAN) ? NULL : "true or false";
    case SHAPE_STRING:
    case SHAPE_PATTERN:
    case SHAPE_REFERENCE:
        return value_is(argument, VALUE_STRING) ? NULL : "a string";
    case SHAPE_NUMBER:
        return is_number(argument) ? NULL : "a number";
    case SHAPE_POSITIVE:
        return number > 0 ? NULL : "a number above 0";
    case SHAPE_COUNT:
        return is_number(argument) && number >= 0 && number == floor(number) ? NULL : "a whole number";
    case SHAPE_LIST:
        return value_is(argument, VALUE_LIST) ? NULL : "a list";
    case SHAPE_NAMES:
        return are_names(argument, NULL) && (argument->count || draft > DRAFT_4) ? NULL
                                                                                 : "a list of distinct names";
    case SHAPE_TYPES:
        return text_among(value_text(argument), types) ||
                       (value_length(argument) && are_names(argument, types))
                   ? NULL
                   : "a type of JSON, or a list of them";
    case SHAPE_SCHEMA_LIST:
        return value_length(argument) ? NULL : "a list of schemas";
    case SHAPE_SCHEMA_MAP:
    case SHAPE_PATTERN_MAP:
    case SHAPE_DEFINITIONS:
    case SHAPE_DEPENDENCIES:
        return value_is(argument, VALUE_MAP) ? NULL : "a map";
    default:
        return NULL;
    }
}

static bool load_pattern(Loader *loader, Text pattern, const Value *place) {
    if (!regex_cached(&loader->schema->patterns, pattern, loader->error)) {
        loader->error->location = value_location(place);
        return false;
    }
    return true;
}

static bool load_members(Loader *loader, const Value *map, Shape shape, Resource *resource) {
    for (size_t index = 0; index < map->count; index++) {
        Member member = map->members[index];
        if (shape == SHAPE_PATTERN_MAP && !load_pattern(loader, member.key, member.value)) {
            return false;
        }
        if ((shape != SHAPE_DEPENDENCIES || !are_names(member.value, NULL)) &&
            !load_schema(loader, member.value, resource)) {
            return false;
        }
    }
    return true;
}

static bool load_argument(Loader *loader, const Value *argument, Shape shape, Resource *resource) {
    if (shape == SHAPE_SCHEMA_LIST || (shape == SHAPE_SCHEMA_OR_LIST && value_length(argument))) {
        bool loaded = true;
        for (size_t index = 0; loaded && index < argument->count; index++) {
            loaded = load_schema(loader, argument->items[index], resource);
        }
        return loaded;
    }
    switch (shape) {
    case SHAPE_PATTERN:
        return load_pattern(loader, argument->text, argument);
    case SHAPE_REFERENCE:
        return !loader->linking || link_reference(loader, argument, resource);
    case SHAPE_SCHEMA_OR_BOOLEAN:
        return value_is(argument, VALUE_BOOLEAN) || load_schema(loader, argument, resource);
    case SHAPE_SCHEMA:
    case SHAPE_SCHEMA_OR_LIST:
        return load_schema(loader, argument, resource);
    case SHAPE_DEFINITIONS:
        return loader->linking || load_members(loader, argument, shape, resource);
    case SHAPE_SCHEMA_MAP:
    case SHAPE_PATTERN_MAP:
    case SHAPE_DEPENDENCIES:
        return load_members(loader, argument, shape, resource);
    default:
        return true;
    }
}

static bool load_schema(Loader *loader, const Value *node, Resource *resource) {
    if (!value_is(node, VALUE_MAP)) {
        return (value_is(node, VALUE_BOOLEAN) && resource->draft > DRAFT_4) ||
               error_set_at(loader->error, value_location(node), "a schema must be a map, not %s",
                            value_kind_name(node));
    }
    Resource *own = loader->linking ? table_get(&loader->schema->resources_by_root, node_key(&node))
                                    : note_addresses(loader->schema, node, resource);
    resource = own ? own : resource;
    for (size_t index = 0; index < node->count; index++) {
        Member member = node->members[index];
        const Keyword *keyword = keyword_find(member.key, resource->draft);
        const char *wanted = keyword ? misfit(member.value, keyword->shape, resource->draft) : NULL;
        if (wanted) {
            return error_set_at(loader->error, value_location(member.value), "`%s` must be %s", keyword->name,
                                wanted);
        }
        if (keyword && !load_argument(loader, member.value, keyword->shape, resource)) {
            return false;
        }
    }
    // A dynamic reference may turn out to mean this schema, though nothing else leads here.
    if (!loader->linking && value_at(node, "$dynamicAnchor")) {
        enqueue(loader, (Target){node, resource});
    }
    return true;
}

JsonSchema *json_schema_load(Arena *arena, const SourceFile *file, Error *error) {
    Values documents = {0};
    if (!json_parse_file(arena, file, &documents, NULL, error)) {
        return NULL;
    }
    if (documents.count != 1) {
        error_set_at(error, (Location){.file = file}, "the file must hold exactly one JSON value");
        return NULL;
    }
    const Value *root = documents.items[0];
    Table empty = {.arena = arena};
    JsonSchema *schema = ARENA_NEW(arena, JsonSchema);
    *schema = (JsonSchema){arena, NULL, empty, empty, empty, empty};
    Loader loader = {.schema = schema, .queued = empty, .error = error};
    Resource *whole = add_resource(schema, TEXT(FILE_URL), root, draft_of(root, DRAFT_2020));
    bool loaded = load_schema(&loader, root, whole);
    // With an $id, the top has two addresses.
    schema->top = table_get(&schema->resources_by_root, node_key(&root));
    table_put(&schema->resources_by_url, TEXT(FILE_URL), schema->top);
    loader.linking = true;
    enqueue(&loader, (Target){root, schema->top});
    for (size_t index = 0; loaded && index < loader.waiting.count; index++) {
        loaded =
            load_schema(&loader, loader.waiting.items[index].schema, loader.waiting.items[index].resource);
    }
    return loaded ? schema : NULL;
}

const Value *json_schema_remote_reference(const JsonSchema *schema) {
    return schema->remote_reference;
}
