// What Go's type system says of a value: its type, its truth, its methods and what it equals.
#pragma once

#include "template/function.h"

static inline bool is_string(const Value *value) {
    return value_is(value, VALUE_STRING) && value->flavor == FLAVOR_PLAIN;
}

static inline bool is_bytes(const Value *value) {
    return value_is(value, VALUE_STRING) && value->flavor != FLAVOR_PLAIN;
}

// A nil map or slice, which still has a type.
static inline bool is_typed_nil(const Value *value) {
    return value->flavor & FLAVOR_NIL;
}

static inline size_t child_count(const Value *value) {
    return value_length(value) + value_member_count(value);
}

static inline Value *child_at(const Value *container, size_t index) {
    return container->kind == VALUE_MAP ? container->members[index].value : container->items[index];
}

// Also the opposite of Sprig's `empty`.
static inline bool is_true(const Value *value) {
    switch (value_kind(value)) {
    case VALUE_BOOLEAN:
        return value->boolean;
    case VALUE_INTEGER:
        return value->integer != 0;
    case VALUE_FLOAT:
        return value->number != 0;
    case VALUE_STRING:
        return value->text.length > 0;
    case VALUE_LIST:
    case VALUE_MAP:
        return value->count > 0;
    default:
        return value_is(value, VALUE_OPAQUE);
    }
}

Value *new_integer(Arena *arena, int64_t integer, unsigned flavor);
Value *new_list(Arena *arena, size_t capacity, unsigned flavor);
Value *new_opaque(Arena *arena, const TemplateType *type, void *data);

// Part of a list, of the same type and in the same memory.
Value *new_slice(Arena *arena, const Value *whole, size_t start, size_t end);

// NULL for a type that has no name.
const TemplateType *type_of(const TemplateSet *set, const Value *value);

// As %T prints it.
const char *type_name(const TemplateSet *set, const Value *value);

// As Sprig's kindOf prints it.
const char *kind_name(const Value *value);

// For messages: "a string", "an int64".
const char *describe_type(const TemplateSet *set, const Value *value);

// Of a list or map: FLAVOR_PLAIN if it holds anything.
Flavor element_flavor(const TemplateSet *set, const Value *container);

// What a map gives for a key that it lacks.
Value *missing_element(const TemplateSet *set, const Value *map);

const TemplateFunction *find_method(const TemplateSet *set, const Value *value, Text name);

// NULL unless the value is a struct with that field.
Value *struct_field(const Value *value, Text name);

// The result of its String method, or NULL if it has none.
const Value *string_method(TemplateSet *set, const Value *value);

// A copy of a map's members, by key. The second counts the work as steps.
Member *sort_members(Arena *arena, const Value *map);
Member *sorted_members(TemplateSet *set, const Value *map);

// Go's reflect.DeepEqual: the types must be the same too. False on failure.
bool deep_equal(TemplateSet *set, const Value *left, const Value *right);
