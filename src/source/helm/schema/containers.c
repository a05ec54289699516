// The keywords about the members of maps and the items of lists.
#include "source/helm/schema/internal.h"

#include "base/regex.h"
#include "value/json.h"

static bool evaluate(Visit *visit, const Value *schema, size_t index) {
    if (visit->seen) {
        visit->seen[index] = true;
    }
    return visit_child(visit, schema, index, false);
}

static bool check_properties(Visit *visit, const Value *properties) {
    bool valid = true;
    for (size_t index = 0; index < value_member_count(visit->value); index++) {
        const Value *schema = value_get(properties, visit->value->members[index].key);
        valid = (!schema || evaluate(visit, schema, index)) && valid;
    }
    return valid;
}

static bool key_matches(const Visit *visit, Text pattern, size_t index) {
    Error ignored; // it compiled when the schema was loaded
    return regex_matches(regex_cached(&visit->validation->schema->patterns, pattern, &ignored),
                         visit->value->members[index].key);
}

static bool check_pattern_properties(Visit *visit, const Value *patterns) {
    bool valid = true;
    for (size_t index = 0; index < value_member_count(visit->value); index++) {
        for (size_t position = 0; position < patterns->count; position++) {
            Member pattern = patterns->members[position];
            valid =
                (!key_matches(visit, pattern.key, index) || evaluate(visit, pattern.value, index)) && valid;
        }
    }
    return valid;
}

static bool refuse_unknown_key(const Visit *visit, const Value *rule, Text key) {
    SCRATCH(scratch);
    const Value *properties = visit->quiet ? NULL : value_at(visit->schema, "properties");
    Texts known = {0};
    for (size_t index = 0; index < value_member_count(properties); index++) {
        VECTOR_PUSH(scratch, &known, properties->members[index].key);
    }
    Text nearest = texts_nearest(&known, key);
    return visit_fail(visit, rule, key, "is not a known setting%s%.*s%s",
                      nearest.length ? " (did you mean " : "", TEXT_ARG(nearest), nearest.length ? "?)" : "");
}

static bool check_additional_properties(Visit *visit, const Value *schema) {
    const Value *properties = value_at(visit->schema, "properties");
    const Value *patterns = value_at(visit->schema, "patternProperties");
    bool forbidden = value_is(schema, VALUE_BOOLEAN) && !schema->boolean;
    bool valid = true;
    for (size_t index = 0; index < value_member_count(visit->value); index++) {
        Text key = visit->value->members[index].key;
        bool known = value_get(properties, key) != NULL;
        for (size_t position = 0; !known && position < value_member_count(patterns); position++) {
            known = key_matches(visit, patterns->members[position].key, index);
        }
        if (!known) {
            valid = (forbidden ? refuse_unknown_key(visit, schema, key) : evaluate(visit, schema, index)) &&
                    valid;
        }
    }
    return valid;
}

static bool check_required(Visit *visit, const Value *names) {
    bool valid = true;
    for (size_t index = 0; value_is(visit->value, VALUE_MAP) && index < names->count; index++) {
        const Value *name = names->items[index];
        if (!value_get(visit->value, name->text)) {
            valid = visit_fail(visit, name, name->text, "is required");
        }
    }
    return valid;
}

static bool check_dependencies(Visit *visit, const Value *dependencies) {
    bool valid = true;
    for (size_t index = 0; index < dependencies->count; index++) {
        Member member = dependencies->members[index];
        if (value_get(visit->value, member.key)) {
            valid = (value_is(member.value, VALUE_LIST) ? check_required(visit, member.value)
                                                        : visit_same(visit, (Target){member.value}, false)) &&
                    valid;
        }
    }
    return valid;
}

static bool check_names(Visit *visit, const Value *schema) {
    bool valid = true;
    for (size_t index = 0; index < value_member_count(visit->value); index++) {
        if (!visit_name(visit, schema, index)) {
            valid = visit_fail(visit, schema, visit->value->members[index].key, "is not an allowed name");
        }
    }
    return valid;
}

static bool check_items_from(Visit *visit, const Value *schema, size_t first) {
    bool valid = true;
    for (size_t index = first; index < value_length(visit->value); index++) {
        valid = evaluate(visit, schema, index) && valid;
    }
    return valid;
}

// A list of schemas is for the first items, one each.
static bool check_items(Visit *visit, const Value *schemas) {
    if (!value_is(schemas, VALUE_LIST)) {
        bool has_prefix = visit->resource->draft >= DRAFT_2020;
        return check_items_from(visit, schemas,
                                has_prefix ? value_length(value_at(visit->schema, "prefixItems")) : 0);
    }
    bool valid = true;
    for (size_t index = 0; index < schemas->count && index < value_length(visit->value); index++) {
        valid = evaluate(visit, schemas->items[index], index) && valid;
    }
    return valid;
}

static bool check_additional_items(Visit *visit, const Value *schema) {
    const Value *first = value_at(visit->schema, "items");
    return !value_is(first, VALUE_LIST) || check_items_from(visit, schema, first->count);
}

static bool check_contains(Visit *visit, const Value *schema) {
    Draft draft = visit->resource->draft;
    int64_t matches = 0;
    for (size_t index = 0; index < value_length(visit->value); index++) {
        bool fits = visit_child(visit, schema, index, true);
        matches += fits;
        if (fits && visit->seen && draft >= DRAFT_2020) {
            visit->seen[index] = true;
        }
    }
    const Value *bounds = draft >= DRAFT_2019 ? visit->schema : NULL;
    bool too_few = matches < value_integer_at(bounds, "minContains", 1);
    bool too_many = matches > value_integer_at(bounds, "maxContains", INT64_MAX);
    return !value_is(visit->value, VALUE_LIST) || (!too_few && !too_many) ||
           visit_fail(visit, schema, TEXT(""), "has too %s items of the form that the schema asks for",
                      too_few ? "few" : "many");
}

static bool check_unique(Visit *visit, const Value *wanted) {
    if (!wanted->boolean || value_length(visit->value) < 2) {
        return true;
    }
    SCRATCH(scratch);
    Table items = {.arena = scratch};
    for (size_t index = 0; index < visit->value->count; index++) {
        Buffer text = {.arena = scratch};
        json_write(&text, visit->value->items[index], (JsonStyle){.sort_keys = true});
        if (!table_add(&items, buffer_text(&text))) {
            return visit_fail(visit, wanted, TEXT(""), "must not hold an item twice");
        }
    }
    return true;
}

// Runs after every other keyword of its schema.
bool check_unevaluated(Visit *visit) {
    const Value *value = visit->value;
    const Value *schema =
        visit->seen
            ? value_at(visit->schema, value->kind == VALUE_MAP ? "unevaluatedProperties" : "unevaluatedItems")
            : NULL;
    bool valid = true;
    for (size_t index = 0; schema && index < value_length(value) + value_member_count(value); index++) {
        valid = (visit->seen[index] || evaluate(visit, schema, index)) && valid;
    }
    return valid;
}

const Keyword container_keywords[] = {
    {"properties", SHAPE_SCHEMA_MAP, check_properties},
    {"required", SHAPE_NAMES, check_required},
    {"additionalProperties", SHAPE_SCHEMA_OR_BOOLEAN, check_additional_properties},
    {"items", SHAPE_SCHEMA_OR_LIST, check_items, .dropped = DRAFT_2020},
    {"items", SHAPE_SCHEMA, check_items, DRAFT_2020},
    {"patternProperties", SHAPE_PATTERN_MAP, check_pattern_properties},
    {"propertyNames", SHAPE_SCHEMA, check_names, DRAFT_6},
    {"dependencies", SHAPE_DEPENDENCIES, check_dependencies},
    {"dependentRequired", SHAPE_DEPENDENCIES, check_dependencies, DRAFT_2019},
    {"dependentSchemas", SHAPE_SCHEMA_MAP, check_dependencies, DRAFT_2019},
    {"prefixItems", SHAPE_SCHEMA_LIST, check_items, DRAFT_2020},
    {"additionalItems", SHAPE_SCHEMA_OR_BOOLEAN, check_additional_items, .dropped = DRAFT_2020},
    {"contains", SHAPE_SCHEMA, check_contains, DRAFT_6},
    {"minContains", SHAPE_COUNT, NULL, DRAFT_2019},
    {"maxContains", SHAPE_COUNT, NULL, DRAFT_2019},
    {"uniqueItems", SHAPE_BOOLEAN, check_unique},
    {"unevaluatedProperties", SHAPE_SCHEMA, NULL, DRAFT_2019},
    {"unevaluatedItems", SHAPE_SCHEMA, NULL, DRAFT_2019},
    {0},
};
