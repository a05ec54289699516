// The keywords about types, numbers and strings, and the bounds on sizes.
#include "source/helm/schema/internal.h"

#include "base/regex.h"
#include "value/json.h"

#include <float.h>
#include <math.h>

// Variants of the bounds.
enum {
    BOUND_UPPER = 1,
    BOUND_EXCLUSIVE = 2,
    BOUND_KIND_SHIFT = 2, // for a size: the ValueKind that it is about
};

bool is_number(const Value *value) {
    return value_is(value, VALUE_INTEGER) || value_is(value, VALUE_FLOAT);
}

double number_of(const Value *value) {
    if (value_is(value, VALUE_INTEGER)) {
        return (double)value->integer;
    }
    return value_is(value, VALUE_FLOAT) ? value->number : 0;
}

static bool has_type(const Value *value, Text type) {
    static const char *const names[] = {
        [VALUE_NULL] = "null",    [VALUE_BOOLEAN] = "boolean", [VALUE_INTEGER] = "number",
        [VALUE_FLOAT] = "number", [VALUE_STRING] = "string",   [VALUE_LIST] = "array",
        [VALUE_MAP] = "object",   [VALUE_OPAQUE] = "",
    };
    return text_is(type, names[value_kind(value)]) ||
           (is_number(value) && text_is(type, "integer") && number_of(value) == floor(number_of(value)));
}

// A part of the schema, for a message.
static const char *quote(const Visit *visit, const Value *argument) {
    return visit->quiet ? "" : json_text(visit->validation->schema->arena, argument).data;
}

static bool check_type(Visit *visit, const Value *types) {
    bool fits = value_is(types, VALUE_STRING) && has_type(visit->value, types->text);
    for (size_t index = 0; index < value_length(types); index++) {
        fits = fits || has_type(visit->value, value_text(types->items[index]));
    }
    return fits || visit_fail(visit, types, TEXT(""), "must have the type %s, but is %s", quote(visit, types),
                              value_kind_name(visit->value));
}

static bool check_enum(Visit *visit, const Value *choices) {
    for (size_t index = 0; index < choices->count; index++) {
        if (value_equal(visit->value, choices->items[index])) {
            return true;
        }
    }
    return visit_fail(visit, choices, TEXT(""), "must be one of %s", quote(visit, choices));
}

static bool check_const(Visit *visit, const Value *wanted) {
    return value_equal(visit->value, wanted) ||
           visit_fail(visit, wanted, TEXT(""), "must be %s", quote(visit, wanted));
}

static bool check_bound(Visit *visit, const Value *bound) {
    static const char *const words[] = {"at least", "at most", "more than", "less than"};
    int variant = visit->keyword->variant;
    // In draft 4 these are switches on the plain bounds.
    if (value_true_at(visit->schema, variant & BOUND_UPPER ? "exclusiveMaximum" : "exclusiveMinimum")) {
        variant |= BOUND_EXCLUSIVE;
    }
    double room = (number_of(visit->value) - number_of(bound)) * (variant & BOUND_UPPER ? -1 : 1);
    return !is_number(visit->value) || room > 0 || (room == 0 && !(variant & BOUND_EXCLUSIVE)) ||
           visit_fail(visit, bound, TEXT(""), "must be %s %s", words[variant], quote(visit, bound));
}

// Both were written in decimal, so the quotient may be off by the rounding of each.
static bool check_multiple(Visit *visit, const Value *factor) {
    double quotient = number_of(visit->value) / number_of(factor);
    return fabs(quotient - round(quotient)) <= 2 * DBL_EPSILON * fabs(quotient) ||
           visit_fail(visit, factor, TEXT(""), "must be a multiple of %s", quote(visit, factor));
}

static bool check_size(Visit *visit, const Value *bound) {
    const Value *value = visit->value;
    bool is_upper = visit->keyword->variant & BOUND_UPPER;
    if (value->kind != visit->keyword->variant >> BOUND_KIND_SHIFT) {
        return true;
    }
    size_t size = value_length(value) + value_member_count(value);
    for (size_t index = 0; index < value_text(value).length; index++) {
        size += (value->text.data[index] & 0xc0) != 0x80;
    }
    if (is_upper ? (double)size <= number_of(bound) : (double)size >= number_of(bound)) {
        return true;
    }
    const char *unit = value->kind == VALUE_LIST ? "item" : "key";
    return visit_fail(visit, bound, TEXT(""), "must have at %s %s %s%s", is_upper ? "most" : "least",
                      quote(visit, bound), value->kind == VALUE_STRING ? "character" : unit,
                      number_of(bound) == 1 ? "" : "s");
}

static bool check_pattern(Visit *visit, const Value *pattern) {
    Error ignored; // it compiled when the schema was loaded
    return !value_is(visit->value, VALUE_STRING) ||
           regex_matches(regex_cached(&visit->validation->schema->patterns, pattern->text, &ignored),
                         visit->value->text) ||
           visit_fail(visit, pattern, TEXT(""), "must match %.*s", TEXT_ARG(pattern->text));
}

// Since 2019 a format is only a remark.
static bool check_format(Visit *visit, const Value *format) {
    return !value_is(visit->value, VALUE_STRING) || visit->resource->draft >= DRAFT_2019 ||
           format_accepts(&visit->validation->schema->patterns, format->text, visit->value->text) ||
           visit_fail(visit, format, TEXT(""), "must be a valid %.*s", TEXT_ARG(format->text));
}

#define SIZE_OF(kind) ((kind) << BOUND_KIND_SHIFT)

const Keyword scalar_keywords[] = {
    {"type", SHAPE_TYPES, check_type},
    {"enum", SHAPE_LIST, check_enum},
    {"const", SHAPE_ANY, check_const, DRAFT_6},
    {"minimum", SHAPE_NUMBER, check_bound},
    {"maximum", SHAPE_NUMBER, check_bound, .variant = BOUND_UPPER},
    {"exclusiveMinimum", SHAPE_NUMBER, check_bound, DRAFT_6, .variant = BOUND_EXCLUSIVE},
    {"exclusiveMaximum", SHAPE_NUMBER, check_bound, DRAFT_6, .variant = BOUND_EXCLUSIVE | BOUND_UPPER},
    {"exclusiveMinimum", SHAPE_BOOLEAN, .dropped = DRAFT_6},
    {"exclusiveMaximum", SHAPE_BOOLEAN, .dropped = DRAFT_6},
    {"multipleOf", SHAPE_POSITIVE, check_multiple},
    {"minLength", SHAPE_COUNT, check_size, .variant = SIZE_OF(VALUE_STRING)},
    {"maxLength", SHAPE_COUNT, check_size, .variant = SIZE_OF(VALUE_STRING) | BOUND_UPPER},
    {"minItems", SHAPE_COUNT, check_size, .variant = SIZE_OF(VALUE_LIST)},
    {"maxItems", SHAPE_COUNT, check_size, .variant = SIZE_OF(VALUE_LIST) | BOUND_UPPER},
    {"minProperties", SHAPE_COUNT, check_size, .variant = SIZE_OF(VALUE_MAP)},
    {"maxProperties", SHAPE_COUNT, check_size, .variant = SIZE_OF(VALUE_MAP) | BOUND_UPPER},
    {"pattern", SHAPE_PATTERN, check_pattern},
    {"format", SHAPE_STRING, check_format},
    {0},
};
