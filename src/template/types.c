#include "template/types.h"

#include "template/engine.h"
#include "template/time.h"

static Value nil;
static Value booleans[] = {{.kind = VALUE_BOOLEAN, .boolean = false},
                           {.kind = VALUE_BOOLEAN, .boolean = true}};
static Value empty_string = {.kind = VALUE_STRING};
static Value nil_bytes = {.kind = VALUE_STRING, .flavor = FLAVOR_BYTES | FLAVOR_NIL};

Value *template_nil(void) {
    return &nil;
}

Value *template_boolean(bool boolean) {
    return &booleans[boolean];
}

Value *new_integer(Arena *arena, int64_t integer, unsigned flavor) {
    Value *value = value_new_integer(arena, integer);
    value->flavor = (uint8_t)flavor;
    return value;
}

Value *new_list(Arena *arena, size_t capacity, unsigned flavor) {
    Value *list = value_new_list(arena);
    list->flavor = (uint8_t)flavor;
    value_reserve(arena, list, capacity);
    return list;
}

Value *new_opaque(Arena *arena, const TemplateType *type, void *data) {
    Value *value = ARENA_NEW(arena, Value);
    *value = (Value){.kind = VALUE_OPAQUE, .opaque = {type, data}};
    return value;
}

Value *new_slice(Arena *arena, const Value *whole, size_t start, size_t end) {
    Value *part = ARENA_NEW(arena, Value);
    *part = (Value){whole->kind, whole->flavor};
    if (start < end) {
        part->items = whole->items + start;
        part->count = (uint32_t)(end - start);
        part->capacity = part->count;
    }
    return part;
}

Value *template_new_int(Arena *arena, int64_t integer) {
    return new_integer(arena, integer, FLAVOR_INT);
}

Value *template_new_bytes(Arena *arena, Text bytes) {
    Value *value = value_new_string(arena, bytes);
    value->flavor = FLAVOR_BYTES;
    return value;
}

Value *template_new_strings(Arena *arena, const Texts *texts) {
    Value *list = new_list(arena, texts->count, FLAVOR_STRINGS);
    for (size_t index = 0; index < texts->count; index++) {
        value_push(arena, list, value_new_string(arena, texts->items[index]));
    }
    return list;
}

Value *template_new_struct(Arena *arena, const TemplateType *type, Value *fields) {
    return new_opaque(arena, type, fields);
}

static Flavor flavor_of(const Value *value) {
    return (Flavor)(value->flavor & ~FLAVOR_NIL);
}

const TemplateType *type_of(const TemplateSet *set, const Value *value) {
    if (value->kind == VALUE_OPAQUE) {
        return value->opaque.type;
    }
    Flavor flavor = flavor_of(value);
    switch (flavor) {
    case FLAVOR_DURATION:
        return &duration_type;
    case FLAVOR_MONTH:
        return &month_type;
    case FLAVOR_WEEKDAY:
        return &weekday_type;
    default:
        return flavor >= FLAVOR_NAMED ? set->options.types[flavor - FLAVOR_NAMED] : NULL;
    }
}

const char *type_name(const TemplateSet *set, const Value *value) {
    static const char *const lists[FLAVOR_NAMED] = {[FLAVOR_PLAIN] = "[]interface {}",
                                                    [FLAVOR_STRINGS] = "[]string",
                                                    [FLAVOR_INTS] = "[]int",
                                                    [FLAVOR_LISTS] = "[][]interface {}"};
    if (value_is(value, VALUE_NULL)) {
        return "<nil>";
    }
    const TemplateType *type = type_of(set, value);
    if (type) {
        return type->name;
    }
    if (value->kind == VALUE_MAP) {
        return flavor_of(value) == FLAVOR_STRINGS ? "map[string]string" : "map[string]interface {}";
    }
    if (value->kind == VALUE_LIST) {
        return lists[flavor_of(value)];
    }
    return is_bytes(value) ? "[]uint8" : kind_name(value);
}

static bool is_pointer(const TemplateType *type) {
    return type && type->name[0] == '*';
}

const char *kind_name(const Value *value) {
    static const char *const integers[] = {
        [FLAVOR_PLAIN] = "int64", [FLAVOR_INT] = "int",        [FLAVOR_UINT64] = "uint64",
        [FLAVOR_UINT8] = "uint8", [FLAVOR_DURATION] = "int64", [FLAVOR_MONTH] = "int",
        [FLAVOR_WEEKDAY] = "int"};
    switch (value_kind(value)) {
    case VALUE_BOOLEAN:
        return "bool";
    case VALUE_INTEGER:
        return integers[value->flavor];
    case VALUE_FLOAT:
        return "float64";
    case VALUE_STRING:
        return is_bytes(value) ? "slice" : "string";
    case VALUE_LIST:
        return "slice";
    case VALUE_MAP:
        return "map";
    case VALUE_OPAQUE:
        return is_pointer(value->opaque.type) ? "ptr" : "struct";
    default:
        return "invalid";
    }
}

const char *describe_type(const TemplateSet *set, const Value *value) {
    if (value_is(value, VALUE_NULL)) {
        return "nil";
    }
    if (!value->flavor && value->kind != VALUE_INTEGER && value->kind != VALUE_FLOAT &&
        value->kind != VALUE_OPAQUE) {
        return value_kind_name(value);
    }
    const char *name = type_name(set, value);
    return text_format(set->arena, "%s %s", *name == 'i' ? "an" : "a", name).data;
}

Flavor element_flavor(const TemplateSet *set, const Value *container) {
    return flavor_of(container) >= FLAVOR_NAMED ? type_of(set, container)->element : flavor_of(container);
}

Value *missing_element(const TemplateSet *set, const Value *map) {
    Flavor flavor = element_flavor(set, map);
    return flavor == FLAVOR_STRINGS ? &empty_string : (flavor == FLAVOR_BYTES ? &nil_bytes : &nil);
}

const TemplateFunction *find_method(const TemplateSet *set, const Value *value, Text name) {
    const TemplateType *type = type_of(set, value);
    for (const TemplateFunction *method = type ? type->methods : NULL; method && method->name; method++) {
        if (method->name[0] == name.data[0] && text_is(name, method->name)) {
            return method;
        }
    }
    return NULL;
}

Value *struct_field(const Value *value, Text name) {
    const TemplateType *type = value->kind == VALUE_OPAQUE ? value->opaque.type : NULL;
    return type && type->fields ? value_get(value->opaque.data, name) : NULL;
}

const Value *string_method(TemplateSet *set, const Value *value) {
    const TemplateFunction *method = find_method(set, value, TEXT("String"));
    if (!method) {
        return NULL;
    }
    TemplateCall call = {.set = set,
                         .arena = set->arena,
                         .context = set->options.context,
                         .receiver = (Value *)value,
                         .function = method,
                         .command = set->node,
                         .text_start = set->output.length};
    return method->run(&call);
}

static int compare_members(const void *left, const void *right) {
    return text_compare(((const Member *)left)->key, ((const Member *)right)->key);
}

Member *sort_members(Arena *arena, const Value *map) {
    Member *members = arena_allocate(arena, map->count, sizeof(Member));
    if (map->count) {
        memcpy(members, map->members, map->count * sizeof(Member));
    }
    vector_sort(members, map->count, sizeof(Member), compare_members);
    return members;
}

Member *sorted_members(TemplateSet *set, const Value *map) {
    set->steps += (size_t)map->count * 4;
    return sort_members(set->arena, map);
}

static bool equal_at(TemplateSet *set, const Value *left, const Value *right, size_t depth);

static bool children_equal(TemplateSet *set, const Value *left, const Value *right, size_t depth) {
    for (size_t index = 0; left->count == right->count && index < left->count; index++) {
        const Value *other =
            left->kind == VALUE_LIST ? right->items[index] : value_get(right, left->members[index].key);
        if (!other || !equal_at(set, child_at(left, index), other, depth + 1)) {
            return false;
        }
    }
    return left->count == right->count;
}

static bool opaques_equal(TemplateSet *set, const Value *left, const Value *right, size_t depth) {
    const TemplateType *type = left->opaque.type;
    if (type != right->opaque.type || left->opaque.data == right->opaque.data) {
        return type == right->opaque.type;
    }
    if (type->fields) {
        return equal_at(set, left->opaque.data, right->opaque.data, depth + 1);
    }
    return type->marshal && value_equal(type->marshal(set->arena, left), type->marshal(set->arena, right));
}

static bool equal_at(TemplateSet *set, const Value *left, const Value *right, size_t depth) {
    if (!engine_descend(set, depth) || left->kind != right->kind || left->flavor != right->flavor) {
        return false;
    }
    switch (left->kind) {
    case VALUE_LIST:
    case VALUE_MAP:
        return left == right || children_equal(set, left, right, depth);
    case VALUE_OPAQUE:
        return opaques_equal(set, left, right, depth);
    case VALUE_STRING:
        set->steps += left->text.length == right->text.length ? left->text.length / 256 : 0;
        return text_equal(left->text, right->text);
    case VALUE_FLOAT:
        return left->number == right->number;
    default:
        return value_equal(left, right);
    }
}

bool deep_equal(TemplateSet *set, const Value *left, const Value *right) {
    return equal_at(set, left, right, 0);
}
