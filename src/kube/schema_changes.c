#include "kube/schema_changes.h"

#include "value/path.h"

typedef struct Walk {
    Arena *arena;
    Buffer path;
    Tightenings found;
} Walk;

static void add(Walk *walk, const Value *node, Text change) {
    Tightening tightening = {text_copy(walk->arena, buffer_text(&walk->path)), change, node};
    VECTOR_PUSH(walk->arena, &walk->found, tightening);
}

static bool is_map(SchemaKind kind) {
    return kind == SCHEMA_MAP || kind == SCHEMA_STRUCTURE;
}

static bool holds_all_of(SchemaKind after, SchemaKind before) {
    return after == before || after == SCHEMA_ANY || (is_map(before) && is_map(after)) ||
           (after == SCHEMA_NUMBER && before == SCHEMA_INTEGER) ||
           (after == SCHEMA_INTEGER_OR_STRING && (before == SCHEMA_INTEGER || before == SCHEMA_STRING));
}

static void compare_choices(Walk *walk, const Value *before, const Value *after) {
    if (!value_length(after)) {
        return;
    }
    if (!value_length(before)) {
        add(walk, after, TEXT("now takes only listed values"));
    }
    Table kept = {.arena = walk->arena};
    for (size_t index = 0; index < after->count; index++) {
        table_add(&kept, json_text(walk->arena, after->items[index]));
    }
    for (size_t index = 0; index < value_length(before); index++) {
        Text choice = json_text(walk->arena, before->items[index]);
        if (!table_get(&kept, choice)) {
            add(walk, after, text_format(walk->arena, "no longer takes %s", choice.data));
        }
    }
}

// A first bound on a length is most often there for the cost of CEL rules, and far above real use.
static void compare_bounds(Walk *walk, const Value *before, const Value *after) {
    static const char *const BOUNDS[] = {"minimum",   "maximum",  "minLength",
                                         "maxLength", "minItems", "maxItems"};
    for (size_t index = 0; index < COUNT_OF(BOUNDS); index++) {
        bool upper = index % 2;
        int64_t none = upper ? INT64_MAX : INT64_MIN;
        int64_t old_bound = value_integer_at(before, BOUNDS[index], none);
        int64_t new_bound = value_integer_at(after, BOUNDS[index], none);
        bool counts = old_bound != none || (index < 2 && new_bound != 0);
        if (counts && (upper ? new_bound < old_bound : new_bound > old_bound)) {
            add(walk, value_at(after, BOUNDS[index]),
                text_format(walk->arena, "now has the %s %lld", BOUNDS[index], (long long)new_bound));
        }
    }
}

static void compare_required(Walk *walk, Schema before, Schema after) {
    const Value *required = value_at(after.custom, "required");
    Table present = {.arena = walk->arena};
    Texts earlier = value_texts(walk->arena, value_at(before.custom, "required"));
    for (size_t index = 0; index < earlier.count; index++) {
        table_add(&present, earlier.items[index]);
    }
    for (size_t index = 0; index < value_length(required); index++) {
        Text key = value_text(required->items[index]);
        if (table_get(&present, key) || schema_default(walk->arena, after, NULL, key) ||
            (after.resource && text_among(key, "apiVersion kind metadata"))) {
            continue;
        }
        size_t length = walk->path.length;
        path_add_key(&walk->path, key);
        add(walk, required->items[index], TEXT("is now required"));
        walk->path.length = length;
    }
}

static void compare(Walk *walk, Schema before, Schema after);

static void compare_fields(Walk *walk, Schema before, Schema after) {
    const Value *fields = value_at(before.custom, "properties");
    size_t length = walk->path.length;
    for (size_t index = 0; index < value_member_count(fields); index++) {
        Text key = fields->members[index].key;
        if (!length && text_is(key, "status")) {
            continue;
        }
        path_add_key(&walk->path, key);
        if (schema_is_known(schema_member(after, key))) {
            compare(walk, schema_member(before, key), schema_member(after, key));
        } else if (!schema_keeps_unknown(after)) {
            add(walk, after.custom, TEXT("is gone, and would be pruned"));
        }
        walk->path.length = length;
    }
    if (schema_kind(before) == SCHEMA_MAP && schema_kind(after) == SCHEMA_MAP) {
        buffer_add_string(&walk->path, ".*");
        compare(walk, schema_member(before, TEXT("")), schema_member(after, TEXT("")));
        walk->path.length = length;
    } else if ((schema_keeps_unknown(before) || schema_kind(before) == SCHEMA_MAP) && !before.open &&
               !schema_keeps_unknown(after) && schema_kind(after) == SCHEMA_STRUCTURE) {
        add(walk, after.custom, TEXT("now prunes the fields that it does not list"));
    }
}

static void compare(Walk *walk, Schema before, Schema after) {
    if (!before.custom || !after.custom) {
        return;
    }
    if (!holds_all_of(schema_kind(after), schema_kind(before))) {
        const Value *type = value_at(after.custom, "type");
        add(walk, type ? type : after.custom,
            text_format(walk->arena, "now has the type %.*s",
                        TEXT_ARG(text_or(value_text(type), TEXT("integer or string")))));
        return;
    }
    compare_choices(walk, value_at(before.custom, "enum"), value_at(after.custom, "enum"));
    compare_bounds(walk, before.custom, after.custom);
    if (is_map(schema_kind(after))) {
        compare_required(walk, before, after);
        compare_fields(walk, before, after);
    } else if (schema_kind(after) == SCHEMA_LIST) {
        size_t length = walk->path.length;
        buffer_add_string(&walk->path, "[*]");
        compare(walk, schema_item(before), schema_item(after));
        walk->path.length = length;
    }
}

Tightenings schema_tightenings(Arena *arena, Schema before, Schema after) {
    Walk walk = {arena, {.arena = arena}};
    compare(&walk, before, after);
    return walk.found;
}
