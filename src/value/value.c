#include "value/value.h"

#include "base/table.h"

// A map with room for more members than this has a hash index behind its members, of two slots for each.
// Its capacity is then a power of two. A slot holds a member's position plus one.
enum {
    LARGEST_PLAIN_MAP = 32
};

static Value *value_new(Arena *arena, ValueKind kind) {
    Value *value = ARENA_NEW(arena, Value);
    value->kind = (uint8_t)kind;
    return value;
}

Value *value_new_null(Arena *arena) {
    return value_new(arena, VALUE_NULL);
}

Value *value_new_boolean(Arena *arena, bool boolean) {
    Value *value = value_new(arena, VALUE_BOOLEAN);
    value->boolean = boolean;
    return value;
}

Value *value_new_integer(Arena *arena, int64_t integer) {
    Value *value = value_new(arena, VALUE_INTEGER);
    value->integer = integer;
    return value;
}

Value *value_new_float(Arena *arena, double number) {
    Value *value = value_new(arena, VALUE_FLOAT);
    value->number = number;
    return value;
}

Value *value_new_string(Arena *arena, Text text) {
    Value *value = value_new(arena, VALUE_STRING);
    value->text = text;
    return value;
}

Value *value_new_list(Arena *arena) {
    return value_new(arena, VALUE_LIST);
}

Value *value_new_map(Arena *arena) {
    return value_new(arena, VALUE_MAP);
}

Value *value_new_texts(Arena *arena, const Texts *texts) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < texts->count; index++) {
        value_push(arena, list, value_new_string(arena, texts->items[index]));
    }
    return list;
}

static uint32_t *map_slots(const Value *map) {
    return (uint32_t *)(map->members + map->capacity);
}

static uint32_t *find_slot(const Value *map, Text key) {
    uint32_t *slots = map_slots(map);
    size_t mask = (size_t)map->capacity * 2 - 1;
    size_t position = table_hash(key) & mask;
    while (slots[position] && !text_equal(map->members[slots[position] - 1].key, key)) {
        position = (position + 1) & mask;
    }
    return &slots[position];
}

static void index_members(Value *map) {
    if (map->capacity <= LARGEST_PLAIN_MAP) {
        return;
    }
    memset(map_slots(map), 0, (size_t)map->capacity * 2 * sizeof(uint32_t));
    for (uint32_t index = 0; index < map->count; index++) {
        *find_slot(map, map->members[index].key) = index + 1;
    }
}

// Moves the children to a new array. The old one stays readable for whoever is walking it.
static void reallocate(Arena *arena, Value *container, size_t capacity) {
    size_t size = container->kind == VALUE_MAP ? sizeof(Member) : sizeof(Value *);
    size_t index_size = 0;
    if (container->kind == VALUE_MAP && capacity > LARGEST_PLAIN_MAP) {
        capacity = (size_t)1 << (64 - __builtin_clzll(capacity - 1));
        index_size = capacity * 2 * sizeof(uint32_t);
    }
    void *children = arena_grow(arena, NULL, 0, capacity * size + index_size);
    if (container->count) {
        memcpy(children, container->items, container->count * size);
    }
    container->items = children;
    container->capacity = (uint32_t)capacity;
    if (index_size) {
        index_members(container);
    }
}

void value_reserve(Arena *arena, Value *container, size_t count) {
    if (count > container->capacity) {
        reallocate(arena, container, count);
    }
}

static void make_room(Arena *arena, Value *container) {
    if (container->count >= container->capacity) {
        reallocate(arena, container, container->count < 2 ? 4 : (size_t)container->count * 2);
    }
}

void value_push(Arena *arena, Value *list, Value *item) {
    make_room(arena, list);
    list->items[list->count++] = item;
}

static Member *find_member(const Value *map, Text key) {
    if (!value_member_count(map)) {
        return NULL;
    }
    if (map->capacity > LARGEST_PLAIN_MAP) {
        uint32_t slot = *find_slot(map, key);
        return slot ? &map->members[slot - 1] : NULL;
    }
    for (uint32_t index = 0; index < map->count; index++) {
        if (text_equal(map->members[index].key, key)) {
            return &map->members[index];
        }
    }
    return NULL;
}

Value *value_exchange(Arena *arena, Value *map, Text key, Value *value) {
    Member *member = find_member(map, key);
    if (member) {
        Value *old = member->value;
        member->value = value;
        return old;
    }
    make_room(arena, map);
    if (map->capacity > LARGEST_PLAIN_MAP) {
        *find_slot(map, key) = map->count + 1;
    }
    map->members[map->count++] = (Member){key, value};
    return NULL;
}

void value_put(Arena *arena, Value *map, Text key, Value *value) {
    value_exchange(arena, map, key, value);
}

bool value_remove(Value *map, Text key) {
    Member *member = find_member(map, key);
    if (!member) {
        return false;
    }
    map->count--;
    memmove(member, member + 1, (size_t)(map->members + map->count - member) * sizeof(Member));
    index_members(map);
    return true;
}

void value_remove_item(Value *list, size_t index) {
    if (index < value_length(list)) {
        list->count--;
        memmove(list->items + index, list->items + index + 1, (list->count - index) * sizeof(Value *));
    }
}

void value_set(Arena *arena, Value *map, const char *key, Value *value) {
    value_put(arena, map, text_of(key), value);
}

void value_set_text(Arena *arena, Value *map, const char *key, Text text) {
    value_set(arena, map, key, value_new_string(arena, text));
}

Value *value_ensure_map(Arena *arena, Value *map, const char *path) {
    Text rest = text_of(path);
    Text key;
    while (text_next(&rest, '.', &key)) {
        Value *child = value_get(map, key);
        if (!value_is(child, VALUE_MAP)) {
            child = value_new_map(arena);
            value_put(arena, map, key, child);
        }
        map = child;
    }
    return map;
}

Value *value_copy_shallow(Arena *arena, const Value *value) {
    if (!value) {
        return NULL;
    }
    Value *copy = ARENA_NEW(arena, Value);
    *copy = *value;
    if (copy->kind == VALUE_LIST || copy->kind == VALUE_MAP) {
        reallocate(arena, copy, copy->count);
    }
    return copy;
}

static Value *copy_tree(Arena *arena, const Value *value, bool detach) {
    Value *copy = value_copy_shallow(arena, value);
    if (!copy) {
        return NULL;
    }
    for (size_t index = 0; index < value_length(copy); index++) {
        copy->items[index] = copy_tree(arena, copy->items[index], detach);
    }
    for (size_t index = 0; index < value_member_count(copy); index++) {
        Member *member = &copy->members[index];
        member->key = detach ? text_copy(arena, member->key) : member->key;
        member->value = copy_tree(arena, member->value, detach);
    }
    if (detach) {
        copy->file = NULL;
    }
    if (detach && copy->kind == VALUE_STRING) {
        copy->text = text_copy(arena, copy->text);
    } else if (detach && copy->kind < VALUE_STRING) {
        copy->spelling = NULL;
    }
    return copy;
}

Value *value_copy(Arena *arena, const Value *value) {
    return copy_tree(arena, value, false);
}

Value *value_detach(Arena *arena, const Value *value) {
    return copy_tree(arena, value, true);
}

Value *value_get(const Value *map, Text key) {
    const Member *member = find_member(map, key);
    return member ? member->value : NULL;
}

Value *value_at(const Value *value, const char *path) {
    while (value && *path) {
        const char *end = strchrnul(path, '.');
        value = value_get(value, (Text){path, (size_t)(end - path)});
        path = *end ? end + 1 : end;
    }
    return (Value *)value;
}

Text value_text_at(const Value *value, const char *path) {
    return value_text(value_at(value, path));
}

bool value_true_at(const Value *value, const char *path) {
    const Value *found = value_at(value, path);
    return found && found->kind == VALUE_BOOLEAN && found->boolean;
}

int64_t value_integer(const Value *value, int64_t fallback) {
    if (value && value->kind == VALUE_INTEGER) {
        return value->integer;
    }
    bool in_range = value && value->kind == VALUE_FLOAT && value->number >= -0x1p63 && value->number < 0x1p63;
    return in_range && (double)(int64_t)value->number == value->number ? (int64_t)value->number : fallback;
}

int64_t value_integer_at(const Value *value, const char *path, int64_t fallback) {
    return value_integer(value_at(value, path), fallback);
}

Value *value_find_item(const Value *list, const char *path, Text wanted) {
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *found = value_at(list->items[index], path);
        if (value_is(found, VALUE_STRING) && text_equal(value_text(found), wanted)) {
            return list->items[index];
        }
    }
    return NULL;
}

Texts value_texts(Arena *arena, const Value *list) {
    Texts texts = {0};
    for (size_t index = 0; index < value_length(list); index++) {
        VECTOR_PUSH(arena, &texts, value_text(list->items[index]));
    }
    return texts;
}

bool value_has_text(const Value *list, Text wanted) {
    return value_find_item(list, "", wanted) != NULL;
}

bool value_is_empty(const Value *value) {
    switch (value_kind(value)) {
    case VALUE_NULL:
        return true;
    case VALUE_STRING:
        return !value_text(value).length;
    case VALUE_LIST:
    case VALUE_MAP:
        return !value_length(value) && !value_member_count(value);
    default:
        return false;
    }
}

static bool children_equal(const Value *left, const Value *right) {
    if (left->count != right->count) {
        return false;
    }
    for (size_t index = 0; index < value_length(left); index++) {
        if (!value_equal(left->items[index], right->items[index])) {
            return false;
        }
    }
    for (size_t index = 0; index < value_member_count(left); index++) {
        const Value *other = value_get(right, left->members[index].key);
        if (!other || !value_equal(left->members[index].value, other)) {
            return false;
        }
    }
    return true;
}

static bool is_whole_float(const Value *number, int64_t integer) {
    return number->kind == VALUE_FLOAT && value_integer(number, ~integer) == integer;
}

bool value_equal(const Value *left, const Value *right) {
    if (!left || !right || left == right) {
        return value_kind(left) == value_kind(right);
    }
    if (left->kind != right->kind) {
        return (left->kind == VALUE_INTEGER && is_whole_float(right, left->integer)) ||
               (right->kind == VALUE_INTEGER && is_whole_float(left, right->integer));
    }
    switch (value_kind(left)) {
    case VALUE_NULL:
        return true;
    case VALUE_BOOLEAN:
        return left->boolean == right->boolean;
    case VALUE_INTEGER:
        return left->integer == right->integer;
    case VALUE_FLOAT:
        return left->number == right->number;
    case VALUE_STRING:
        return text_equal(left->text, right->text);
    case VALUE_OPAQUE:
        return left->opaque.type == right->opaque.type && left->opaque.data == right->opaque.data;
    default:
        return children_equal(left, right);
    }
}

Location value_location(const Value *value) {
    return value ? location_resolve((Location){value->file, value->line, value->column}) : (Location){0};
}

void value_place(Value *value, Location location) {
    value->file = location.file;
    value->line = location.line;
    value->column = location.column > UINT16_MAX ? 0 : (uint16_t)location.column;
}

const char *value_kind_name(const Value *value) {
    static const char *const names[] = {"null",     "a boolean", "a number", "a number",
                                        "a string", "a list",    "a map",    "an object"};
    return names[value_kind(value)];
}

Value *value_share(Arena *arena, const Value *value, const Value *model) {
    if (model && value_equal(value, model)) {
        return (Value *)model;
    }
    if (!value_is(value, VALUE_MAP) || !value_is(model, VALUE_MAP)) {
        return value_detach(arena, value);
    }
    Value *shared = value_new_map(arena);
    value_reserve(arena, shared, value->count);
    for (size_t index = 0; index < value->count; index++) {
        Member member = value->members[index];
        value_put(arena, shared, text_copy(arena, member.key),
                  value_share(arena, member.value, value_get(model, member.key)));
    }
    return shared;
}
