#include "kube/quantity.h"

#include <math.h>
#include <stdlib.h>

typedef struct Suffix {
    const char *name;
    long double factor;
} Suffix;

static const Suffix decimal_suffixes[] = {{"n", 1e-9L}, {"u", 1e-6L}, {"m", 1e-3L}, {"", 1},
                                          {"k", 1e3L},  {"M", 1e6L},  {"G", 1e9L},  {"T", 1e12L},
                                          {"P", 1e15L}, {"E", 1e18L}};
static const Suffix binary_suffixes[] = {{"Ki", 0x1p10L}, {"Mi", 0x1p20L}, {"Gi", 0x1p30L},
                                         {"Ti", 0x1p40L}, {"Pi", 0x1p50L}, {"Ei", 0x1p60L}};

static long double factor_in(const Suffix *suffixes, size_t count, Text name) {
    for (size_t index = 0; index < count; index++) {
        if (text_is(name, suffixes[index].name)) {
            return suffixes[index].factor;
        }
    }
    return 0;
}

// 0 where it is no suffix.
static long double suffix_factor(Text suffix) {
    int64_t exponent = 0;
    if (text_among(text_slice(suffix, 0, 1), "e E") && text_to_integer(text_from(suffix, 1), &exponent)) {
        return powl(10, (long double)exponent);
    }
    return factor_in(decimal_suffixes, COUNT_OF(decimal_suffixes), suffix) +
           factor_in(binary_suffixes, COUNT_OF(binary_suffixes), suffix);
}

bool quantity_parse(const Value *value, long double *amount) {
    if (value_is(value, VALUE_INTEGER) || value_is(value, VALUE_FLOAT)) {
        *amount = value->kind == VALUE_INTEGER ? (long double)value->integer : (long double)value->number;
        return true;
    }
    Text text = text_trim(value_text(value));
    char number[64] = {0};
    memcpy(number, text.data, text.length < sizeof(number) ? text.length : sizeof(number) - 1);
    size_t sign = number[0] == '-' || number[0] == '+';
    size_t length = sign + strspn(number + sign, "0123456789.");
    number[length] = '\0';
    char *end = NULL;
    long double parsed = strtold(number, &end);
    long double factor = suffix_factor(text_from(text, length));
    if (end == number || *end || factor == 0 || !isfinite(parsed * factor)) {
        return false;
    }
    *amount = parsed * factor;
    return true;
}

bool quantity_equal(const Value *left, const Value *right) {
    long double first = 0;
    long double second = 0;
    // 0.1 and 100m round differently.
    return quantity_parse(left, &first) && quantity_parse(right, &second) &&
           fabsl(first - second) <= fabsl(first) * 1e-15L;
}

Text quantity_format(Arena *arena, long double amount, bool binary) {
    Suffix chosen = {"", 1};
    for (size_t index = 0; binary && index < COUNT_OF(binary_suffixes); index++) {
        chosen = fabsl(amount) >= binary_suffixes[index].factor ? binary_suffixes[index] : chosen;
    }
    if (!binary && fabsl(amount - roundl(amount)) > 1e-6L) {
        chosen = (Suffix){"m", 1e-3L};
    }
    return text_format(arena, "%.15Lg%s", roundl(amount / chosen.factor * 100) / 100, chosen.name);
}
