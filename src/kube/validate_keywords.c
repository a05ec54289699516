// The keywords of a CRD's schema that bound a value.
#include "kube/validator.h"

#include "base/regex.h"
#include "value/json.h"

static double number_of(const Value *value) {
    return value->kind == VALUE_FLOAT ? value->number : (double)value_integer(value, 0);
}

static bool is_number(const Value *value) {
    return value_is(value, VALUE_INTEGER) || value_is(value, VALUE_FLOAT);
}

static size_t character_count(Text text) {
    size_t count = 0;
    for (size_t index = 0; index < text.length; index++) {
        count += ((unsigned char)text.data[index] & 0xC0) != 0x80;
    }
    return count;
}

typedef struct Bound {
    const char *keyword;
    ValueKind kind; // VALUE_FLOAT stands for any number
    bool upper;
    const char *unit;
    const char *exclusive;
} Bound;

static const Bound BOUNDS[] = {
    {"minimum", VALUE_FLOAT, false, "", "exclusiveMinimum"},
    {"maximum", VALUE_FLOAT, true, "", "exclusiveMaximum"},
    {"minLength", VALUE_STRING, false, " characters long"},
    {"maxLength", VALUE_STRING, true, " characters long"},
    {"minItems", VALUE_LIST, false, " items long"},
    {"maxItems", VALUE_LIST, true, " items long"},
    {"maxProperties", VALUE_MAP, true, " entries long"},
};

static double measure(const Value *value) {
    if (is_number(value)) {
        return number_of(value);
    }
    return (double)(value->kind == VALUE_STRING ? character_count(value->text) : value->count);
}

static void check_bounds(Validator *validator, const Value *keywords, const Value *value) {
    ValueKind kind = is_number(value) ? VALUE_FLOAT : value_kind(value);
    for (size_t index = 0; index < COUNT_OF(BOUNDS); index++) {
        const Bound *bound = &BOUNDS[index];
        const Value *limit = bound->kind == kind ? value_at(keywords, bound->keyword) : NULL;
        if (!is_number(limit)) {
            continue;
        }
        bool exclusive = bound->exclusive && value_true_at(keywords, bound->exclusive);
        double excess = (measure(value) - number_of(limit)) * (bound->upper ? 1 : -1);
        if (excess > 0 || (exclusive && excess == 0)) {
            static const char *const WORDS[2][2] = {{"at least", "more than"}, {"at most", "less than"}};
            violation_add(validator, VIOLATION_VALUE, value, "must be %s %.15g%s",
                          WORDS[bound->upper][exclusive], number_of(limit), bound->unit);
        }
    }
}

static void check_enumeration(Validator *validator, const Value *choices, const Value *value) {
    for (size_t index = 0; index < value_length(choices); index++) {
        if (value_equal(choices->items[index], value)) {
            return;
        }
    }
    Texts names = {0};
    for (size_t index = 0; index < value_length(choices); index++) {
        const Value *choice = choices->items[index];
        VECTOR_PUSH(validator->arena, &names,
                    text_or(value_text(choice), json_text(validator->arena, choice)));
    }
    if (names.count) {
        violation_add_choice(validator, value, &names);
    }
}

static void check_pattern(Validator *validator, Text pattern, const Value *value) {
    Error error;
    const Regex *regex = pattern.length ? regex_cached(&validator->patterns, pattern, &error) : NULL;
    if (regex && !regex_matches(regex, value->text)) {
        violation_add(validator, VIOLATION_VALUE, value, "must match %.*s", TEXT_ARG(pattern));
    }
}

static bool is_present(Validator *validator, Schema schema, const Value *map, Text key) {
    const Value *member = value_get(map, key);
    return !value_is(member, VALUE_NULL) || schema_default(validator->arena, schema, map, key) ||
           (member && value_true_at(schema_member(schema, key).custom, "nullable"));
}

// Whether a combination speaks only of which fields are there. Others may turn on formats and nested
// defaults, and are left to the server.
static bool is_about_presence(const Value *keywords) {
    for (size_t index = 0; index < value_length(keywords); index++) {
        if (!is_about_presence(keywords->items[index])) {
            return false;
        }
    }
    for (size_t index = 0; index < value_member_count(keywords); index++) {
        const Member *member = &keywords->members[index];
        if (!text_among(member->key, "required allOf anyOf oneOf not") || !is_about_presence(member->value)) {
            return false;
        }
    }
    return true;
}

static bool keyword_holds(Validator *validator, Schema schema, const Member *keyword, const Value *map);

static bool all_hold(Validator *validator, Schema schema, const Value *keywords, const Value *map) {
    if (value_is(keywords, VALUE_STRING)) {
        return is_present(validator, schema, map, keywords->text);
    }
    for (size_t index = 0; index < value_member_count(keywords); index++) {
        if (!keyword_holds(validator, schema, &keywords->members[index], map)) {
            return false;
        }
    }
    return true;
}

static bool keyword_holds(Validator *validator, Schema schema, const Member *keyword, const Value *map) {
    if (text_is(keyword->key, "not")) {
        return !all_hold(validator, schema, keyword->value, map);
    }
    size_t count = value_length(keyword->value);
    size_t holding = 0;
    for (size_t index = 0; index < count; index++) {
        holding += all_hold(validator, schema, keyword->value->items[index], map);
    }
    if (!count || text_among(keyword->key, "required allOf")) {
        return holding == count;
    }
    return text_is(keyword->key, "oneOf") ? holding == 1 : holding > 0;
}

static void check_presence(Validator *validator, Schema schema, const Value *map) {
    const Value *required = value_at(schema.custom, "required");
    for (size_t index = 0; index < value_length(required); index++) {
        Text key = value_text(required->items[index]);
        if (!is_present(validator, schema, map, key) && !(schema.resource && text_is(key, "status"))) {
            violation_add_missing(validator, map, key);
        }
    }
    static const char *const COMBINATIONS[] = {"allOf", "anyOf", "oneOf", "not"};
    for (size_t index = 0; index < COUNT_OF(COMBINATIONS); index++) {
        Member keyword = {text_of(COMBINATIONS[index]), value_at(schema.custom, COMBINATIONS[index])};
        if (keyword.value && is_about_presence(keyword.value) &&
            !keyword_holds(validator, schema, &keyword, map)) {
            violation_add(validator, VIOLATION_VALUE, map,
                          "has a set of fields that its CRD rules out (%s: %.300s)", COMBINATIONS[index],
                          json_text(validator->arena, keyword.value).data);
        }
    }
}

void validate_keywords(Validator *validator, Schema schema, const Value *value) {
    check_enumeration(validator, value_at(schema.custom, "enum"), value);
    check_bounds(validator, schema.custom, value);
    if (value->kind == VALUE_STRING) {
        check_pattern(validator, value_text_at(schema.custom, "pattern"), value);
    } else if (value->kind == VALUE_MAP) {
        check_presence(validator, schema, value);
    }
}
