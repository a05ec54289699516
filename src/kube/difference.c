#include "kube/difference.h"

#include "kube/marks.h"
#include "kube/meaning.h"
#include "value/path.h"

#define SERVER_PATHS                                                                                         \
    "status metadata.managedFields metadata.resourceVersion metadata.generation metadata.uid "               \
    "metadata.creationTimestamp metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]"

typedef struct Differ {
    Arena *arena;
    const Redactor *redactor;
    bool is_secret;
    Buffer path;
    FieldChanges changes;
} Differ;

static const Value *shown(Differ *differ, const Value *value) {
    Text path = buffer_text(&differ->path);
    if (value && differ->is_secret && !text_among(path, "type immutable") &&
        !text_starts_with(path, TEXT("metadata.labels"))) {
        return value_new_string(differ->arena, TEXT(REDACTED));
    }
    return value ? redact_value(differ->arena, differ->redactor, value) : NULL;
}

static void add(Differ *differ, const Value *before, const Value *after) {
    FieldChange change = {text_copy(differ->arena, buffer_text(&differ->path)), shown(differ, before),
                          shown(differ, after)};
    VECTOR_PUSH(differ->arena, &differ->changes, change);
}

static void compare(Differ *differ, Schema schema, const Value *before, const Value *after);

static void compare_member(Differ *differ, Schema schema, const Value *before, const Value *after, Text key) {
    size_t length = differ->path.length;
    bool is_mark = text_starts_with(buffer_text(&differ->path), TEXT("metadata.")) && marks_include(key);
    path_add_key(&differ->path, key);
    Comparison comparison = {.arena = differ->arena};
    bool one_sided = !value_get(before, key) || !value_get(after, key);
    if (!is_mark && !text_among(buffer_text(&differ->path), SERVER_PATHS) &&
        (!one_sided || !schema_is_known(schema_member(schema, key)) ||
         meaning_member_differs(&comparison, schema, before, after, key))) {
        compare(differ, schema_member(schema, key), value_get(before, key), value_get(after, key));
    }
    differ->path.length = length;
}

static void compare_maps(Differ *differ, Schema schema, const Value *before, const Value *after) {
    for (size_t index = 0; index < value_member_count(before); index++) {
        compare_member(differ, schema, before, after, before->members[index].key);
    }
    for (size_t index = 0; index < value_member_count(after); index++) {
        if (!value_get(before, after->members[index].key)) {
            compare_member(differ, schema, before, after, after->members[index].key);
        }
    }
}

static void compare_keyed(Differ *differ, Schema schema, const Value *before, const Value *after) {
    Table old = meaning_items_by_key(differ->arena, schema, before);
    Table all = meaning_items_by_key(differ->arena, schema, before);
    Table now = meaning_items_by_key(differ->arena, schema, after);
    for (size_t index = 0; index < now.count; index++) {
        table_add(&all, now.entries[index].key);
    }
    Texts keys = schema_list_keys(differ->arena, schema);
    size_t length = differ->path.length;
    size_t found = differ->changes.count;
    for (size_t index = 0; index < all.count; index++) {
        Text key = all.entries[index].key;
        buffer_format(&differ->path, "[%.*s=%.*s]", TEXT_ARG(keys.items[0]), TEXT_ARG(key));
        compare(differ, schema_item(schema), table_get(&old, key), table_get(&now, key));
        differ->path.length = length;
    }
    // Only their order has changed.
    Comparison comparison = {.arena = differ->arena};
    if (differ->changes.count == found && meaning_differs(&comparison, schema, before, after)) {
        add(differ, before, after);
    }
}

// Items that only one side has are found by setting aside those that both end with.
static void compare_lists(Differ *differ, Schema schema, const Value *before, const Value *after) {
    size_t old_count = before->count;
    size_t new_count = after->count;
    while (old_count && new_count && value_equal(before->items[old_count - 1], after->items[new_count - 1])) {
        old_count--;
        new_count--;
    }
    size_t length = differ->path.length;
    for (size_t index = 0; index < old_count || index < new_count; index++) {
        buffer_format(&differ->path, "[%zu]", index);
        compare(differ, schema_item(schema), index < old_count ? before->items[index] : NULL,
                index < new_count ? after->items[index] : NULL);
        differ->path.length = length;
    }
}

static void compare(Differ *differ, Schema schema, const Value *before, const Value *after) {
    Comparison comparison = {.arena = differ->arena};
    if (before == after || value_equal(before, after)) {
        return;
    }
    // Labels and data are shown key by key even where the whole map is new.
    bool maps = (value_is(before, VALUE_MAP) && value_is(after, VALUE_MAP)) ||
                (schema_kind(schema) == SCHEMA_MAP && (!before || !after));
    if (maps) {
        compare_maps(differ, schema, before, after);
    } else if (value_is(before, VALUE_LIST) && value_is(after, VALUE_LIST)) {
        (schema_is_keyed(schema) ? compare_keyed : compare_lists)(differ, schema, before, after);
    } else if (meaning_differs(&comparison, schema, before, after)) {
        add(differ, before, after);
    }
}

FieldChanges difference_between(Arena *arena, Schema schema, const Value *before, const Value *after,
                                const Redactor *redactor) {
    Differ differ = {arena, redactor, text_is(value_text_at(after, "kind"), "Secret"), {.arena = arena}};
    compare_maps(&differ, schema, before, after);
    return differ.changes;
}

FieldChanges difference_of_change(Arena *arena, const Change *change, const Schemas *schemas,
                                  const Redactor *redactor) {
    if (!change->live || !change->result || !change_writes(change) || change->wanted->role == ROLE_HOOK) {
        return (FieldChanges){0};
    }
    return difference_between(arena, schemas_find(schemas, change->wanted), change->live->value,
                              change->result, redactor);
}
