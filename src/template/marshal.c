#include "template/marshal.h"

#include "base/codec.h"
#include "template/engine.h"
#include "template/types.h"

#include <math.h>

static Value *marshal_at(Marshalling *marshalling, const Value *value, size_t depth);

// Text can be indented on each of its lines, and one string can stand in a value many times over.
static void count_text(Marshalling *marshalling, Text text, size_t depth) {
    marshalling->text_length += text.length * (1 + depth / 16) + depth;
    marshalling->set->steps += text.length / TEMPLATE_STEP_BYTES;
    if (marshalling->text_length > TEMPLATE_LIMIT_TEXT_BYTES) {
        engine_too_much_text(marshalling->set);
    }
}

static Value *marshal_struct(Marshalling *marshalling, const Value *value, size_t depth) {
    const TemplateType *type = value->opaque.type;
    if (type->marshal) {
        return type->marshal(marshalling->arena, value);
    }
    Value *map = value_new_map(marshalling->arena);
    for (const TemplateField *field = type->fields; field && field->name; field++) {
        const Value *content = struct_field(value, text_of(field->name));
        if (!field->omit_empty || is_true(content)) {
            value_set(marshalling->arena, map, field->json_name ? field->json_name : field->name,
                      marshal_at(marshalling, content ? content : template_nil(), depth + 1));
        }
    }
    return map;
}

static Value *sorted_copy(Marshalling *marshalling, const Value *map) {
    const Member *members = sort_members(marshalling->arena, map);
    Value *sorted = value_new_map(marshalling->arena);
    value_reserve(marshalling->arena, sorted, map->count);
    for (size_t index = 0; index < map->count; index++) {
        value_put(marshalling->arena, sorted, members[index].key, members[index].value);
    }
    return sorted;
}

static Value *marshal_container(Marshalling *marshalling, const Value *value, size_t depth) {
    bool is_map = value->kind == VALUE_MAP;
    Value *result = is_map && marshalling->sort_keys && value->count > 1 ? sorted_copy(marshalling, value)
                                                                         : (Value *)value;
    for (size_t index = 0; index < value->count && !marshalling->set->failed; index++) {
        count_text(marshalling, is_map ? result->members[index].key : TEXT("- "), depth);
        Value *child = marshal_at(marshalling, child_at(result, index), depth + 1);
        if (child != child_at(result, index)) {
            result = result == value ? value_copy_shallow(marshalling->arena, value) : result;
            *(is_map ? &result->members[index].value : &result->items[index]) = child;
        }
    }
    return result;
}

static Value *marshal_at(Marshalling *marshalling, const Value *value, size_t depth) {
    if (!engine_descend(marshalling->set, depth) || is_typed_nil(value)) {
        return template_nil();
    }
    switch (value->kind) {
    case VALUE_LIST:
    case VALUE_MAP:
        return marshal_container(marshalling, value, depth);
    case VALUE_OPAQUE:
        return marshal_struct(marshalling, value, depth);
    case VALUE_STRING:
        count_text(marshalling, value->text, depth);
        return is_bytes(value)
                   ? value_new_string(marshalling->arena, base64_encode(marshalling->arena, value->text))
                   : (Value *)value;
    default:
        marshalling->unsupported |= value->kind == VALUE_FLOAT && !isfinite(value->number);
        return (Value *)value;
    }
}

Value *marshal(Marshalling *marshalling, const Value *value) {
    return marshal_at(marshalling, value, 0);
}

const Value *template_marshal(TemplateCall *call, const Value *value) {
    const Value *plain = marshal(&(Marshalling){call->set, call->arena}, value);
    return call->set->failed ? NULL : plain;
}
