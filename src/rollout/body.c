// From an object of a release to the body of its apply.
#include "rollout/stages.h"

#include "base/codec.h"
#include "kube/marks.h"
#include "kube/meaning.h"

// A manifest that was exported from a cluster has these, and the server would take some as conditions.
static const char *const server_metadata[] = {"creationTimestamp",
                                              "deletionTimestamp",
                                              "deletionGracePeriodSeconds",
                                              "generation",
                                              "managedFields",
                                              "resourceVersion",
                                              "selfLink",
                                              "uid"};

typedef struct Cleaner {
    Arena *arena;
    bool lenient;
    bool *softened;
} Cleaner;

static Value *clean(const Cleaner *cleaner, Schema schema, const Value *value);

static bool is_left_out(const Cleaner *cleaner, Schema schema, Schema member, const Value *value) {
    if (schema_kind(schema) != SCHEMA_STRUCTURE) {
        return false;
    }
    if (!schema_is_known(member)) {
        bool dropped = cleaner->lenient && !schema_keeps_unknown(schema);
        *cleaner->softened |= dropped;
        return dropped;
    }
    // A template that writes a key and no value means to write nothing.
    return value_is(value, VALUE_NULL) && !value_true_at(member.custom, "nullable");
}

// Shares all that needs no change.
static Value *clean_map(const Cleaner *cleaner, Schema schema, const Value *map) {
    Value *cleaned = NULL;
    for (size_t index = 0; index < map->count; index++) {
        Member member = map->members[index];
        Schema member_schema = schema_member(schema, member.key);
        Value *value = is_left_out(cleaner, schema, member_schema, member.value)
                           ? NULL
                           : clean(cleaner, member_schema, member.value);
        if (value == member.value) {
            continue;
        }
        cleaned = cleaned ? cleaned : value_copy_shallow(cleaner->arena, map);
        if (value) {
            value_put(cleaner->arena, cleaned, member.key, value);
        } else {
            value_remove(cleaned, member.key);
        }
    }
    return cleaned ? cleaned : (Value *)map;
}

static Value *without_repeats(const Cleaner *cleaner, Schema schema, const Value *list) {
    SCRATCH(scratch);
    Table items = meaning_items_by_key(scratch, schema, list);
    if (items.count == list->count) {
        return (Value *)list;
    }
    *cleaner->softened = true;
    Value *merged = value_new_list(cleaner->arena);
    for (size_t index = 0; index < items.count; index++) {
        value_push(cleaner->arena, merged, items.entries[index].value);
    }
    return merged;
}

static Value *clean_list(const Cleaner *cleaner, Schema schema, const Value *list) {
    if (cleaner->lenient && (schema_is_keyed(schema) || schema_is_set(schema))) {
        list = without_repeats(cleaner, schema, list);
    }
    Value *cleaned = NULL;
    for (size_t index = 0; index < list->count; index++) {
        Value *item = clean(cleaner, schema_item(schema), list->items[index]);
        if (item != list->items[index]) {
            cleaned = cleaned ? cleaned : value_copy_shallow(cleaner->arena, list);
            cleaned->items[index] = item;
        }
    }
    return cleaned ? cleaned : (Value *)list;
}

static Value *clean(const Cleaner *cleaner, Schema schema, const Value *value) {
    if (!schema_is_known(schema)) {
        return (Value *)value;
    }
    if (value_is(value, VALUE_MAP)) {
        return clean_map(cleaner, schema, value);
    }
    return value_is(value, VALUE_LIST) ? clean_list(cleaner, schema, value) : (Value *)value;
}

// The server gives an applier no hold on the data that stringData becomes, so a key could never be removed.
static void encode_string_data(Arena *arena, Value *body) {
    const Value *strings = value_at(body, "stringData");
    const Value *data = value_at(body, "data");
    if (!value_is(strings, VALUE_MAP) || (data && !value_is(data, VALUE_MAP))) {
        return;
    }
    for (size_t index = 0; index < strings->count; index++) {
        if (strings->members[index].value->kind != VALUE_STRING &&
            strings->members[index].value->kind != VALUE_NULL) {
            return;
        }
    }
    Value *encoded = data ? value_copy_shallow(arena, data) : value_new_map(arena);
    for (size_t index = 0; index < strings->count; index++) {
        Member member = strings->members[index];
        value_put(arena, encoded, member.key,
                  value_new_string(arena, base64_encode(arena, value_text(member.value))));
    }
    value_set(arena, body, "data", encoded);
    value_remove(body, TEXT("stringData"));
}

static Value *own_map(Arena *arena, Value *parent, const char *key) {
    Value *map = value_at(parent, key);
    if (value_is(map, VALUE_MAP)) {
        map = value_copy_shallow(arena, map);
        value_set(arena, parent, key, map);
    }
    return map;
}

Value *body_of(Arena *arena, const Object *object, Schema schema, bool lenient, bool *softened) {
    Value *body =
        value_copy_shallow(arena, clean(&(Cleaner){arena, lenient, softened}, schema, object->value));
    Value *metadata = own_map(arena, body, "metadata");
    own_map(arena, metadata, "labels");
    own_map(arena, body, "spec");
    value_remove(own_map(arena, metadata, "annotations"), TEXT(LAST_APPLIED));
    for (size_t index = 0; index < COUNT_OF(server_metadata); index++) {
        value_remove(metadata, text_of(server_metadata[index]));
    }
    value_remove(metadata, TEXT("namespace"));
    if (object->id.namespace.length) {
        value_set_text(arena, metadata, "namespace", object->id.namespace);
    }
    // A custom resource with no status subresource stores the status that it is given.
    if (!schema.custom || value_is_empty(value_at(body, "status"))) {
        value_remove(body, TEXT("status"));
    }
    if (object_is(object, "Secret")) {
        encode_string_data(arena, body);
    }
    return body;
}
