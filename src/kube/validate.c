#include "kube/validator.h"

#include "base/codec.h"
#include "kube/quantity.h"
#include "kube/schema_table.h"
#include "value/path.h"

#include <math.h>

enum {
    MOST_CHOICES_SHOWN = 8
};

// The schemas above a value, to tell a misplaced field from a misspelt one.
typedef struct Place {
    Schema schema;
    const struct Place *parent;
} Place;

Validator *validator_new(Arena *arena) {
    Validator *validator = ARENA_NEW(arena, Validator);
    validator->arena = arena;
    validator->patterns.arena = arena;
    validator->constraints = arena_allocate(arena, built_in_type_count(), sizeof(Constraints *));
    return validator;
}

static bool is_full(const Validator *validator) {
    return validator->violations.count >= VIOLATION_LIMIT;
}

Violation *violation_add(Validator *validator, ViolationKind kind, const Value *node, const char *format,
                         ...) {
    if (is_full(validator)) {
        return &validator->discarded;
    }
    va_list arguments;
    va_start(arguments, format);
    Violation violation = {kind, node, .problem = text_format_list(validator->arena, format, arguments)};
    va_end(arguments);
    VECTOR_PUSH(validator->arena, &validator->violations, violation);
    return &validator->violations.items[validator->violations.count - 1];
}

void violation_add_missing(Validator *validator, const Value *map, Text key) {
    // A field that is misspelt, misplaced or mistyped has been reported already.
    for (size_t index = 0; index < validator->violations.count; index++) {
        const Violation *earlier = &validator->violations.items[index];
        bool is_member =
            earlier->kind == VIOLATION_UNKNOWN_FIELD && value_get(map, earlier->key) == earlier->node;
        bool is_same =
            earlier->kind == VIOLATION_MISSING_FIELD && earlier->node == map && text_equal(earlier->key, key);
        if ((is_member && text_equal(earlier->suggestion, key)) || is_same ||
            earlier->node == value_get(map, key)) {
            return;
        }
    }
    violation_add(validator, VIOLATION_MISSING_FIELD, map, "is required")->key = key;
}

void violation_add_choice(Validator *validator, const Value *node, const Texts *choices) {
    Texts shown = *choices;
    shown.count = shown.count > MOST_CHOICES_SHOWN ? MOST_CHOICES_SHOWN : shown.count;
    Text list = text_join(validator->arena, &shown, TEXT(", "));
    Violation *violation = violation_add(validator, VIOLATION_CHOICE, node, "must be one of %.*s%s",
                                         TEXT_ARG(list), shown.count < choices->count ? ", ..." : "");
    violation->suggestion = texts_nearest(choices, value_text(node));
}

void validate_choice(Validator *validator, const Value *value, Text choices) {
    Text rest = choices;
    Text choice;
    while (text_next(&rest, '|', &choice)) {
        if (!value_text(value).length || text_equal(choice, value->text)) {
            return;
        }
    }
    Texts all = {0};
    while (text_next(&choices, '|', &choice)) {
        VECTOR_PUSH(validator->arena, &all, choice);
    }
    violation_add_choice(validator, value, &all);
}

static bool is_whole(const Value *value) {
    return value->kind == VALUE_INTEGER ||
           (value->kind == VALUE_FLOAT && value->number == trunc(value->number));
}

// What the value should have been, or NULL if it is that.
static const char *unmet_type(SchemaKind kind, const Value *value) {
    bool is_string = value->kind == VALUE_STRING;
    bool is_number = value->kind == VALUE_INTEGER || value->kind == VALUE_FLOAT;
    switch (kind) {
    case SCHEMA_BOOLEAN:
        return value->kind == VALUE_BOOLEAN ? NULL : "true or false";
    case SCHEMA_INTEGER:
        return is_whole(value) ? NULL : "a whole number";
    case SCHEMA_NUMBER:
        return is_number ? NULL : "a number";
    case SCHEMA_STRING:
        return is_string ? NULL : "a string";
    case SCHEMA_INTEGER_OR_STRING:
        return is_string || is_whole(value) ? NULL : "a whole number or a string";
    case SCHEMA_QUANTITY:
        return is_string || is_number ? NULL : "a quantity";
    case SCHEMA_LIST:
        return value->kind == VALUE_LIST ? NULL : "a list";
    case SCHEMA_MAP:
    case SCHEMA_STRUCTURE:
        return value->kind == VALUE_MAP ? NULL : "a map";
    default:
        return NULL;
    }
}

static void check_built_in_scalar(Validator *validator, const BuiltInType *type, const Value *value) {
    long double amount = 0;
    int64_t integer = type->flags & TYPE_INT32 ? value_integer(value, INT64_MAX) : 0;
    if (type->kind == SCHEMA_QUANTITY && !quantity_parse(value, &amount)) {
        violation_add(validator, VIOLATION_VALUE, value, "must be a quantity such as 500m, 2 or 512Mi");
    } else if (integer < INT32_MIN || integer > INT32_MAX) {
        violation_add(validator, VIOLATION_VALUE, value, "is too large for a 32-bit number");
    } else if (type->flags & TYPE_BASE64) {
        SCRATCH(scratch);
        Text bytes;
        if (!base64_decode(scratch, value->text, &bytes)) {
            violation_add(validator, VIOLATION_VALUE, value, "must be encoded in base64");
        }
    } else if (type->kind == SCHEMA_STRING && type->words) {
        validate_choice(validator, value, built_in_word(type->words));
    }
}

static bool has_field(Schema schema, Text key) {
    return schema_kind(schema) == SCHEMA_STRUCTURE && schema_is_known(schema_member(schema, key));
}

static Text misplacement(Arena *arena, const Place *place, const Texts *fields, Text key) {
    const Place *above = place->parent;
    above = above && schema_kind(above->schema) == SCHEMA_LIST ? above->parent : above;
    if (above && has_field(above->schema, key)) {
        return TEXT("it belongs one level up");
    }
    for (size_t index = 0; index < fields->count; index++) {
        if (has_field(schema_member(place->schema, fields->items[index]), key)) {
            return text_format(arena, "it belongs under %.*s", TEXT_ARG(fields->items[index]));
        }
    }
    return (Text){0};
}

static Text other_versions(Arena *arena, Schema schema, Text key) {
    const BuiltInField *field =
        schema.built_in ? built_in_field_find(schema.built_in, key, ~(Minors)0) : NULL;
    if (!field) {
        return (Text){0};
    }
    return field->minors > schema.minors ? text_format(arena, "this version of Kubernetes is too old for it")
                                         : text_format(arena, "only older versions of Kubernetes have it");
}

static void report_unknown(Validator *validator, const Place *place, const Member *member) {
    if (is_full(validator)) {
        return;
    }
    Arena *arena = validator->arena;
    Texts fields = schema_field_names(arena, place->schema);
    Text hint = other_versions(arena, place->schema, member->key);
    Text nearest = hint.length ? (Text){0} : texts_nearest(&fields, member->key);
    if (!hint.length && !nearest.length) {
        hint = misplacement(arena, place, &fields, member->key);
    }
    Violation *violation =
        violation_add(validator, VIOLATION_UNKNOWN_FIELD, member->value, "is not a known field%s%.*s",
                      hint.length ? ": " : "", TEXT_ARG(hint));
    violation->key = member->key;
    violation->suggestion = nearest;
}

static void check_required(Validator *validator, Schema schema, const Value *map) {
    const BuiltInField *fields = built_in_fields(schema.built_in);
    for (size_t index = 0; index < schema.built_in->field_count; index++) {
        if (!(fields[index].flags & FIELD_REQUIRED) || !(fields[index].minors & schema.minors)) {
            continue;
        }
        Text name = built_in_word(fields[index].name);
        if (value_is(value_get(map, name), VALUE_NULL) && constraint_is_enforced(schema, name)) {
            violation_add_missing(validator, map, name);
        }
    }
}

static void walk(Validator *validator, const Place *place, const Value *value);

static void walk_map(Validator *validator, const Place *place, const Value *map) {
    Schema schema = place->schema;
    for (size_t index = 0; index < map->count; index++) {
        const Member *member = &map->members[index];
        if (map == validator->root && text_is(member->key, "status")) {
            continue;
        }
        Place below = {schema_member(schema, member->key), place};
        if (schema_is_known(below.schema)) {
            walk(validator, &below, member->value);
        } else if (!schema_keeps_unknown(schema)) {
            report_unknown(validator, place, member);
        }
    }
    if (schema.built_in && schema.built_in->kind == SCHEMA_STRUCTURE) {
        check_required(validator, schema, map);
        validate_constraints(validator, schema, map);
    }
}

static void check_repeats(Validator *validator, Schema schema, const Value *list) {
    Table seen = {.arena = validator->arena};
    bool never_accepted = schema.custom || text_among(schema_name(schema_item(schema)), "Container Volume");
    ViolationKind kind = never_accepted ? VIOLATION_VALUE : VIOLATION_REPEATED_KEY;
    for (size_t index = 0; index < list->count; index++) {
        Value *item = list->items[index];
        Text key = schema_item_key(validator->arena, schema, item);
        const Value *first = table_get(&seen, key);
        if (first && key.length) {
            Violation *violation = violation_add(validator, kind, item, "repeats %.*s", TEXT_ARG(key));
            violation->key = key;
            violation->other = first;
        }
        table_put(&seen, key, item);
    }
}

static void walk_list(Validator *validator, const Place *place, const Value *list) {
    Place below = {schema_item(place->schema), place};
    bool keyed = schema_is_keyed(place->schema);
    for (size_t index = 0; index < list->count; index++) {
        const Value *item = list->items[index];
        if (keyed && value_is(item, VALUE_NULL)) {
            violation_add(validator, VIOLATION_TYPE, item, "must be a map, but is empty");
        }
        walk(validator, &below, item);
    }
    if (list->count > 1 && (keyed || schema_is_set(place->schema))) {
        check_repeats(validator, place->schema, list);
    }
}

static void walk(Validator *validator, const Place *place, const Value *value) {
    if (value_is(value, VALUE_NULL) || is_full(validator)) {
        return;
    }
    Schema schema = place->schema;
    SchemaKind kind = schema_kind(schema);
    const char *wanted = unmet_type(kind, value);
    if (wanted) {
        violation_add(validator, VIOLATION_TYPE, value, "must be %s, but is %s", wanted,
                      value_kind_name(value))
            ->expected = kind;
        return;
    }
    if (kind == SCHEMA_MAP || kind == SCHEMA_STRUCTURE) {
        walk_map(validator, place, value);
    } else if (kind == SCHEMA_LIST) {
        walk_list(validator, place, value);
    } else if (schema.built_in) {
        check_built_in_scalar(validator, schema.built_in, value);
    }
    if (schema.custom) {
        validate_keywords(validator, schema, value);
    }
}

Violations validate(Validator *validator, Schema schema, const Value *value) {
    validator->violations = (Violations){0};
    validator->root = value;
    if (schema_is_known(schema)) {
        validate_object_name(validator, value);
        walk(validator, &(Place){schema}, value);
    }
    return validator->violations;
}

static bool has_violation(const Violations *violations, const Violation *wanted) {
    for (size_t index = 0; index < violations->count; index++) {
        const Violation *each = &violations->items[index];
        if (each->kind == wanted->kind && each->node == wanted->node && text_equal(each->key, wanted->key)) {
            return true;
        }
    }
    return false;
}

Violations validate_anew(Validator *validator, Schema accepted, Schema schema, const Value *value) {
    Violations all = validate(validator, schema, value);
    Violations old = all.count ? validate(validator, accepted, value) : all;
    Violations added = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (!has_violation(&old, &all.items[index])) {
            VECTOR_PUSH(validator->arena, &added, all.items[index]);
        }
    }
    return added;
}

Text violation_path(Arena *arena, const Value *root, const Violation *violation) {
    Buffer path = {.arena = arena};
    buffer_add(&path, value_path_to(arena, root, violation->node));
    if (violation->kind == VIOLATION_MISSING_FIELD) {
        path_add_key(&path, violation->key);
    }
    return buffer_text(&path);
}
