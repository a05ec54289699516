#include "kube/meaning.h"

#include "kube/quantity.h"
#include "value/path.h"

static bool found(Comparison *comparison, const Value *before, const Value *after) {
    comparison->difference = (Difference){.before = before, .after = after};
    return true;
}

// The path is put together on the way out, so that equal values cost no text.
static bool found_below(Comparison *comparison, Text step) {
    Text rest = comparison->difference.path;
    const char *dot = rest.length && rest.data[0] != '[' ? "." : "";
    comparison->difference.path =
        text_format(comparison->arena, "%.*s%s%.*s", TEXT_ARG(step), dot, TEXT_ARG(rest));
    return true;
}

// Go's types cannot tell an empty string, list or map from none, except where the field is a pointer.
static bool is_unset(Schema parent, Text key, const Value *value) {
    if (value_is(value, VALUE_NULL)) {
        return true;
    }
    if (value_integer(value, 1) == 0 &&
        text_among(schema_name(parent), "Probe ExactDeviceRequest DeviceSubRequest")) {
        return !text_is(key, "terminationGracePeriodSeconds");
    }
    if (!parent.built_in || schema_kind(parent) != SCHEMA_STRUCTURE || !value_is_empty(value)) {
        return false;
    }
    return schema_kind(schema_member(parent, key)) != SCHEMA_STRUCTURE &&
           !text_among(key, "storageClassName volumeAttributesClassName");
}

static const Value *stored(Arena *arena, Schema schema, const Value *map, Text key) {
    const Value *value = value_get(map, key);
    if (is_unset(schema, key, value)) {
        value = schema_default(arena, schema, map, key);
    }
    return is_unset(schema, key, value) ? NULL : value;
}

static bool is_ignored(const Comparison *comparison, Schema schema, Text key) {
    if (!comparison->ignored) {
        return false;
    }
    Text field = text_format(comparison->arena, "%.*s.%.*s", TEXT_ARG(schema_name(schema)), TEXT_ARG(key));
    return text_among(field, comparison->ignored);
}

bool meaning_member_differs(Comparison *comparison, Schema schema, const Value *before, const Value *after,
                            Text key) {
    const Value *written_before = value_get(before, key);
    const Value *written_after = value_get(after, key);
    if (value_equal(written_before, written_after) || is_ignored(comparison, schema, key)) {
        return false;
    }
    Schema member = schema_member(schema, key);
    // The server drops a field that it does not know.
    if (!schema_is_known(member) && schema_kind(schema) == SCHEMA_STRUCTURE &&
        !schema_keeps_unknown(schema)) {
        return false;
    }
    Arena *arena = comparison->arena;
    if (!meaning_differs(comparison, member, stored(arena, schema, before, key),
                         stored(arena, schema, after, key))) {
        return false;
    }
    Buffer step = {.arena = arena};
    path_add_key(&step, key);
    return found_below(comparison, buffer_text(&step));
}

static bool maps_differ(Comparison *comparison, Schema schema, const Value *before, const Value *after) {
    for (size_t index = 0; index < value_member_count(after); index++) {
        if (meaning_member_differs(comparison, schema, before, after, after->members[index].key)) {
            return true;
        }
    }
    for (size_t index = 0; index < value_member_count(before); index++) {
        Text key = before->members[index].key;
        if (!value_get(after, key) && meaning_member_differs(comparison, schema, before, after, key)) {
            return true;
        }
    }
    return false;
}

Table meaning_items_by_key(Arena *arena, Schema schema, const Value *list) {
    Table items = {.arena = arena};
    for (size_t index = 0; index < value_length(list); index++) {
        table_put(&items, schema_item_key(arena, schema, list->items[index]), list->items[index]);
    }
    return items;
}

static bool lists_differ(Comparison *comparison, Schema schema, const Value *before, const Value *after) {
    // Order counts in a built-in kind even where the list is keyed.
    bool unordered = schema.custom && (schema_is_keyed(schema) || schema_is_set(schema));
    Table keyed = meaning_items_by_key(comparison->arena, schema, unordered ? before : NULL);
    for (size_t index = 0; index < value_length(after); index++) {
        const Value *item = after->items[index];
        const Value *counterpart = unordered
                                       ? table_get(&keyed, schema_item_key(comparison->arena, schema, item))
                                       : value_item(before, index);
        if (meaning_differs(comparison, schema_item(schema), counterpart, item)) {
            return found_below(comparison, text_format(comparison->arena, "[%zu]", index));
        }
    }
    return value_length(before) != value_length(after) && found(comparison, before, after);
}

bool meaning_differs(Comparison *comparison, Schema schema, const Value *before, const Value *after) {
    if (value_is(before, VALUE_MAP) && value_is(after, VALUE_MAP)) {
        return maps_differ(comparison, schema, before, after);
    }
    if (value_is(before, VALUE_LIST) && value_is(after, VALUE_LIST)) {
        return lists_differ(comparison, schema, before, after);
    }
    bool quantities = schema_kind(schema) == SCHEMA_QUANTITY;
    if (value_equal(before, after) || (quantities && quantity_equal(before, after))) {
        return false;
    }
    return found(comparison, before, after);
}

static const Value *merge_maps(Arena *arena, Schema schema, const Value *live, const Value *wanted,
                               const Value *previous) {
    Value *merged = value_new_map(arena);
    for (size_t index = 0; index < value_member_count(live); index++) {
        Text key = live->members[index].key;
        const Value *member = meaning_merge(arena, schema_member(schema, key), live->members[index].value,
                                            value_get(wanted, key), value_get(previous, key));
        if (member) {
            value_put(arena, merged, key, (Value *)member);
        }
    }
    for (size_t index = 0; index < value_member_count(wanted); index++) {
        if (!value_get(live, wanted->members[index].key)) {
            value_put(arena, merged, wanted->members[index].key, wanted->members[index].value);
        }
    }
    return wanted || merged->count ? merged : NULL;
}

// Items that others added keep their places; the wanted ones fill the rest in their own order.
static const Value *merge_lists(Arena *arena, Schema schema, const Value *live, const Value *wanted,
                                const Value *previous) {
    Table live_items = meaning_items_by_key(arena, schema, live);
    Table wanted_items = meaning_items_by_key(arena, schema, wanted);
    Table previous_items = meaning_items_by_key(arena, schema, previous);
    Value *merged = value_new_list(arena);
    size_t next = 0;
    for (size_t index = 0; index < live_items.count || next < wanted_items.count; index++) {
        const TableEntry *place = index < live_items.count ? &live_items.entries[index] : NULL;
        if (place && !table_get(&wanted_items, place->key)) {
            if (!table_get(&previous_items, place->key)) {
                value_push(arena, merged, place->value);
            }
            continue;
        }
        TableEntry item = wanted_items.entries[next++];
        value_push(arena, merged,
                   (Value *)meaning_merge(arena, schema_item(schema), table_get(&live_items, item.key),
                                          item.value, table_get(&previous_items, item.key)));
    }
    return merged;
}

const Value *meaning_merge(Arena *arena, Schema schema, const Value *live, const Value *wanted,
                           const Value *previous) {
    if (!wanted && value_is(previous, VALUE_NULL)) {
        return live;
    }
    if (live == previous || schema_is_atomic(schema)) {
        return wanted;
    }
    bool absent = value_is(wanted, VALUE_NULL);
    if (value_is(live, VALUE_MAP) && (absent || value_is(wanted, VALUE_MAP))) {
        return merge_maps(arena, schema, live, absent ? NULL : wanted, previous);
    }
    if (value_is(live, VALUE_LIST) && schema_is_keyed(schema) && (absent || value_is(wanted, VALUE_LIST))) {
        return merge_lists(arena, schema, live, wanted, previous);
    }
    return wanted;
}
