#include "source/olm/blobs.h"

Value *blob_new(Arena *arena, const char *schema, Text package, Text name) {
    Value *blob = value_new_map(arena);
    value_set_text(arena, blob, "schema", text_of(schema));
    value_set_text(arena, blob, "package", package);
    value_set_text(arena, blob, "name", name);
    return blob;
}

static Value *list_in(Arena *arena, Value *blob, const char *key) {
    if (!value_at(blob, key)) {
        value_set(arena, blob, key, value_new_list(arena));
    }
    return value_at(blob, key);
}

Value *blob_add(Arena *arena, Value *blob, const char *list) {
    Value *item = value_new_map(arena);
    value_push(arena, list_in(arena, blob, list), item);
    return item;
}

void blob_add_property(Arena *arena, Value *bundle, Text type, Value *value) {
    Value *property = blob_add(arena, bundle, "properties");
    value_set_text(arena, property, "type", type);
    value_set(arena, property, "value", value ? value : value_new_null(arena));
}

void blob_add_dependency(Arena *arena, Value *bundle, Text type, const Value *value) {
    if (!value_is(value, VALUE_MAP)) {
        return;
    }
    Value *copy = value_copy(arena, value);
    if (text_is(type, "olm.package")) {
        value_set_text(arena, copy, "versionRange", value_text_at(value, "version"));
    }
    bool is_renamed = text_among(type, "olm.package olm.gvk");
    blob_add_property(arena, bundle,
                      text_format(arena, "%.*s%s", TEXT_ARG(type), is_renamed ? ".required" : ""), copy);
}

Value *blob_new_channel(Arena *arena, Text package, Text channel, Value *entry) {
    Value *blob = blob_new(arena, "olm.channel", package, channel);
    value_push(arena, list_in(arena, blob, "entries"), entry);
    return blob;
}
