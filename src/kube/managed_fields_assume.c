// The managedFields of an object that has none, from what was last deployed.
#include "kube/managed_fields.h"

#include "kube/marks.h"

static Value *fields_of(Arena *arena, Schema schema, const Value *value);

static Text item_name(Arena *arena, Schema list, const Value *item) {
    if (!schema_is_keyed(list)) {
        return text_format(arena, "v:%s", json_text(arena, item).data);
    }
    Texts keys = schema_list_keys(arena, list);
    Value *identity = value_new_map(arena);
    for (size_t index = 0; index < keys.count; index++) {
        const Value *part = value_get(item, keys.items[index]);
        part = part ? part : schema_default(arena, schema_item(list), item, keys.items[index]);
        if (part) {
            value_put(arena, identity, keys.items[index], (Value *)part);
        }
    }
    return text_format(arena, "k:%s", json_text(arena, identity).data);
}

static Value *fields_of(Arena *arena, Schema schema, const Value *value) {
    Value *fields = value_new_map(arena);
    for (size_t index = 0; !schema_is_atomic(schema) && index < value_member_count(value); index++) {
        Member member = value->members[index];
        value_put(arena, fields, text_format(arena, "f:%.*s", TEXT_ARG(member.key)),
                  fields_of(arena, schema_member(schema, member.key), member.value));
    }
    bool divisible = schema_is_keyed(schema) || schema_is_set(schema);
    for (size_t index = 0; divisible && index < value_length(value); index++) {
        Value *item = fields_of(arena, schema_item(schema), value->items[index]);
        if (item->count) {
            value_set(arena, item, ".", value_new_map(arena));
        }
        value_put(arena, fields, item_name(arena, schema, value->items[index]), item);
    }
    return fields;
}

const Value *managed_fields_assume(Arena *arena, const FieldApply *apply) {
    Error ignored;
    Text annotation = object_annotation(apply->live, LAST_APPLIED);
    const Value *deployed = apply->previous ? apply->previous : json_parse(arena, annotation, &ignored);
    if (!value_is(deployed, VALUE_MAP)) {
        return NULL;
    }
    Value *fields = fields_of(arena, apply->schema, deployed);
    // An object's identity is nobody's.
    value_remove(fields, TEXT("f:apiVersion"));
    value_remove(fields, TEXT("f:kind"));
    value_remove(value_at(fields, "f:metadata"), TEXT("f:name"));
    value_remove(value_at(fields, "f:metadata"), TEXT("f:namespace"));
    Value *entries = value_new_list(arena);
    value_push(arena, entries, managed_fields_entry(arena, apply->live, apply->manager, fields));
    return entries;
}
