#include "kube/managed_fields.h"

#include "kube/meaning.h"
#include "value/path.h"

// A manager, and its fields at and below one place.
typedef struct Holder {
    Text manager;
    const Value *fields;
    bool ours;
} Holder;

typedef VECTOR(Holder) Holders;

// One place in the three trees. Any of the values may be absent.
typedef struct Place {
    Schema schema;
    const Value *live;
    const Value *wanted;
    const Value *previous;
    Holders holders;
} Place;

typedef struct Merger {
    Arena *arena;
    Arena *scratch;
    const FieldApply *apply;
    FieldMerge merge;
} Merger;

bool managed_fields_by_hand(Text manager) {
    return text_starts_with(manager, TEXT("kubectl")) ||
           text_among(manager,
                      "oc k9s Mozilla dashboard headlamp node-fetch GoogleCloudConsole before-first-apply");
}

bool managed_fields_is_apply(const Value *entry, const char *manager) {
    return text_is(value_text_at(entry, "manager"), manager) &&
           text_is(value_text_at(entry, "operation"), "Apply") && !value_at(entry, "subresource");
}

static bool is_ours(const Holders *holders) {
    for (size_t index = 0; index < holders->count; index++) {
        if (holders->items[index].ours) {
            return true;
        }
    }
    return false;
}

// A controller before a person, since it would write its value again.
static const Holder *other_holder(const Holders *holders) {
    const Holder *found = NULL;
    for (size_t index = 0; index < holders->count; index++) {
        const Holder *holder = &holders->items[index];
        if (!holder->ours && (!found || managed_fields_by_hand(found->manager))) {
            found = holder;
        }
    }
    return found;
}

static Holders holders_below(Merger *merger, const Holders *holders, Text key) {
    Holders below = {0};
    char *name = arena_grow(merger->scratch, NULL, 0, key.length + 2);
    name[0] = 'f';
    name[1] = ':';
    memcpy(name + 2, text_data(key), key.length);
    for (size_t index = 0; index < holders->count; index++) {
        Holder holder = holders->items[index];
        holder.fields = value_get(holder.fields, (Text){name, key.length + 2});
        if (holder.fields) {
            VECTOR_PUSH(merger->scratch, &below, holder);
        }
    }
    return below;
}

// From the key of each item of a list to its Holders. The server writes an item as k:{keys} or v:value.
static Table holders_of_items(Merger *merger, const Place *place) {
    Table items = {.arena = merger->scratch};
    for (size_t index = 0; index < place->holders.count; index++) {
        const Holder *holder = &place->holders.items[index];
        for (size_t position = 0; position < value_member_count(holder->fields); position++) {
            Member member = holder->fields->members[position];
            Error ignored;
            const Value *item = json_parse(merger->scratch, text_from(member.key, 2), &ignored);
            Text key = item ? schema_item_key(merger->scratch, place->schema, item) : TEXT(".");
            if (!table_get(&items, key)) {
                table_put(&items, key, ARENA_NEW(merger->scratch, Holders));
            }
            Holders *holders = table_get(&items, key);
            VECTOR_PUSH(merger->scratch, holders, (Holder){holder->manager, member.value, holder->ours});
        }
    }
    return items;
}

// Go leaves such a value out when it writes the object.
static bool is_zero(const Value *value) {
    return value_is_empty(value) || (value->kind == VALUE_BOOLEAN && !value->boolean) ||
           value_integer(value, 1) == 0;
}

// Whether the live value could be the wanted one with the server's defaults.
static bool is_within(const Value *wanted, const Value *live) {
    if (!value_is(wanted, VALUE_MAP) && !value_is(wanted, VALUE_LIST)) {
        return value_equal(wanted, live) || (!live && is_zero(wanted));
    }
    bool within = value_length(wanted) == value_length(live);
    for (size_t index = 0; within && index < value_length(wanted); index++) {
        within = is_within(wanted->items[index], value_item(live, index));
    }
    for (size_t index = 0; within && index < value_member_count(wanted); index++) {
        within = is_within(wanted->members[index].value, value_get(live, wanted->members[index].key));
    }
    return within;
}

static void note_drift(Merger *merger, const Place *place, const Holder *holder) {
    FieldDrift drift = {.path = value_path_to(merger->arena, merger->apply->body, place->wanted),
                        .manager = holder ? holder->manager : TEXT(""),
                        .by_hand = !holder || managed_fields_by_hand(holder->manager)};
    VECTOR_PUSH(merger->arena, &merger->merge.drifts, drift);
}

static const Value *merge_absent(Merger *merger, const Place *place) {
    bool ours = is_ours(&place->holders);
    bool applied = place->previous && value_equal(place->previous, place->wanted);
    // It was applied, and the server did not keep it.
    if (value_is(place->wanted, VALUE_NULL) || (ours && (applied || is_zero(place->wanted)))) {
        return NULL;
    }
    if (!ours && place->previous && !is_zero(place->previous)) {
        note_drift(merger, place, NULL);
    }
    merger->merge.sets_fields = true;
    return place->wanted;
}

static const Value *merge_whole(Merger *merger, const Place *place) {
    Comparison comparison = {.arena = merger->scratch};
    if (!meaning_differs(&comparison, place->schema, place->live, place->wanted)) {
        return place->live;
    }
    bool ours = is_ours(&place->holders);
    const Holder *other = other_holder(&place->holders);
    // With no schema, a list may be merged by keys, so holding some of it says little.
    bool shared = value_is(place->live, VALUE_LIST) && !schema_is_known(place->schema);
    // Nobody has changed what was applied, so the difference is the server's own doing.
    if (ours && !(shared && other) && place->previous && value_equal(place->previous, place->wanted)) {
        return place->live;
    }
    bool by_hand = other && managed_fields_by_hand(other->manager);
    bool defaulted = !place->previous && is_within(place->wanted, place->live);
    if (other && !defaulted && (!ours || by_hand == shared)) {
        note_drift(merger, place, other);
    }
    merger->merge.sets_fields = true;
    return place->wanted;
}

static const Value *merge_place(Merger *merger, const Place *place);

static bool is_filled_placeholder(const Place *place) {
    const Holder *other = other_holder(&place->holders);
    bool empty = value_is_empty(place->wanted) || text_is(value_text(place->wanted), "Cg==");
    return place->wanted && empty && !value_is(place->wanted, VALUE_MAP) && !value_is_empty(place->live) &&
           other && !is_ours(&place->holders) && !managed_fields_by_hand(other->manager);
}

static const Value *merge_member(Merger *merger, const Place *map, Text key) {
    Place place = {schema_member(map->schema, key), value_get(map->live, key), value_get(map->wanted, key),
                   value_get(map->previous, key), holders_below(merger, &map->holders, key)};
    if (is_filled_placeholder(&place)) {
        VECTOR_PUSH(merger->arena, &merger->merge.placeholders, (Value *)place.wanted);
        return place.live;
    }
    if (place.wanted && !place.live && value_is_empty(place.wanted)) {
        Comparison comparison = {.arena = merger->scratch};
        if (!meaning_member_differs(&comparison, map->schema, map->live, map->wanted, key)) {
            return NULL;
        }
    }
    const Value *merged = merge_place(merger, &place);
    // What is removed comes back where it has a default.
    bool returns = !merged && place.live &&
                   value_equal(schema_default(merger->scratch, map->schema, map->live, key), place.live);
    return returns ? place.live : merged;
}

static const Value *merge_map(Merger *merger, const Place *place) {
    Value *changed = NULL;
    size_t live_count = value_member_count(place->live);
    for (size_t index = 0; index < live_count + value_member_count(place->wanted); index++) {
        bool is_live = index < live_count;
        Text key = is_live ? place->live->members[index].key : place->wanted->members[index - live_count].key;
        const Value *live = value_get(place->live, key);
        const Value *merged = is_live || !live ? merge_member(merger, place, key) : live;
        if (merged == live) {
            continue;
        }
        changed = changed ? changed : value_copy_shallow(merger->arena, place->live);
        if (merged) {
            value_put(merger->arena, changed, key, (Value *)merged);
        } else {
            value_remove(changed, key);
        }
    }
    return changed ? changed : place->live;
}

typedef struct Items {
    Table live;
    Table wanted;
    Table previous;
    Table holders;
} Items;

static const Value *merge_item(Merger *merger, const Place *list, const Items *items, Text key) {
    const Holders *holders = table_get(&items->holders, key);
    Place place = {schema_item(list->schema), table_get(&items->live, key), table_get(&items->wanted, key),
                   table_get(&items->previous, key), holders ? *holders : (Holders){0}};
    // An item that leaves the release goes whole, whoever has added to it.
    if (!place.wanted && is_ours(&place.holders)) {
        const Holder *other = other_holder(&place.holders);
        return other && value_get(other->fields, TEXT(".")) ? place.live : NULL;
    }
    return merge_place(merger, &place);
}

// The items of others keep their places, and the wanted ones fill the rest in their own order.
static const Value *merge_list(Merger *merger, const Place *place) {
    Items items = {meaning_items_by_key(merger->scratch, place->schema, place->live),
                   meaning_items_by_key(merger->scratch, place->schema, place->wanted),
                   meaning_items_by_key(merger->scratch, place->schema, place->previous),
                   holders_of_items(merger, place)};
    Value *merged = value_new_list(merger->scratch);
    bool same = items.live.count == place->live->count;
    size_t next = 0;
    for (size_t index = 0; index < items.live.count || next < items.wanted.count; index++) {
        Text key = index < items.live.count ? items.live.entries[index].key : (Text){0};
        if (index >= items.live.count || table_get(&items.wanted, key)) {
            Text wanted = items.wanted.entries[next++].key;
            merger->merge.sets_fields |= !text_equal(wanted, key);
            key = wanted;
        }
        const Value *item = merge_item(merger, place, &items, key);
        same = same && item == value_item(place->live, index);
        if (item) {
            value_push(merger->scratch, merged, (Value *)item);
        }
    }
    return same ? place->live : value_copy_shallow(merger->arena, merged);
}

static const Value *merge_place(Merger *merger, const Place *place) {
    if (!place->live) {
        return place->wanted ? merge_absent(merger, place) : NULL;
    }
    if (!place->wanted && (!is_ours(&place->holders) || !other_holder(&place->holders))) {
        return is_ours(&place->holders) ? NULL : place->live;
    }
    bool divisible =
        !schema_is_atomic(place->schema) && (!place->wanted || place->wanted->kind == place->live->kind);
    if (divisible && value_is(place->live, VALUE_MAP)) {
        return merge_map(merger, place);
    }
    if (divisible && value_is(place->live, VALUE_LIST) &&
        (schema_is_keyed(place->schema) || schema_is_set(place->schema))) {
        return merge_list(merger, place);
    }
    return place->wanted ? merge_whole(merger, place) : place->live;
}

FieldMerge managed_fields_merge(Arena *arena, const FieldApply *apply) {
    SCRATCH(scratch);
    Merger merger = {arena, scratch, apply};
    Place root = {apply->schema, apply->live, apply->body, apply->previous};
    for (size_t index = 0; index < value_length(apply->entries); index++) {
        const Value *entry = apply->entries->items[index];
        Holder holder = {value_text_at(entry, "manager"), value_at(entry, "fieldsV1"),
                         managed_fields_is_apply(entry, apply->manager)};
        if (!text_is(value_text_at(entry, "subresource"), "status")) {
            VECTOR_PUSH(scratch, &root.holders, holder);
        }
    }
    merger.merge.result = merge_map(&merger, &root);
    return merger.merge;
}
