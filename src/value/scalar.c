#include "value/scalar.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Anything longer is a string: no number that a person wrote comes near.
enum {
    LONGEST_NUMBER = 400
};

static const char DIGITS[] = "0123456789";

static bool set_float(Value *value, double number) {
    value->kind = VALUE_FLOAT;
    value->number = number;
    return true;
}

static bool resolve_word(Text plain, Value *value) {
    if (text_among(plain, "~ null Null NULL")) {
        value->kind = VALUE_NULL;
        return true;
    }
    bool truth = text_among(plain, "true y Y yes Yes YES True TRUE on On ON");
    if (truth || text_among(plain, "false n N no No NO False FALSE off Off OFF")) {
        value->kind = VALUE_BOOLEAN;
        value->boolean = truth;
        return true;
    }
    return false;
}

static int take_base(const char **digits) {
    if ((*digits)[0] != '0' || !(*digits)[1]) {
        return 10;
    }
    int marker = tolower((unsigned char)(*digits)[1]);
    if (marker != 'x' && marker != 'o' && marker != 'b') {
        return 8;
    }
    *digits += 2;
    return marker == 'x' ? 16 : (marker == 'o' ? 8 : 2);
}

// Go's ParseInt with base 0. What fits only an unsigned integer becomes a float, as it does in JSON.
static bool resolve_integer(const char *text, Value *value) {
    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    int base = take_base(&digits);
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")]) {
        return false;
    }
    char *end = NULL;
    errno = 0;
    unsigned long long size = strtoull(digits, &end, base);
    if (errno || *end) {
        return false;
    }
    if (size > (unsigned long long)INT64_MAX + negative) {
        return !negative && set_float(value, (double)size);
    }
    value->kind = VALUE_INTEGER;
    value->integer = (int64_t)(negative ? 0 - size : size);
    return true;
}

static bool resolve_float(const char *text, Value *value) {
    const char *cursor = text + (*text == '-' || *text == '+');
    size_t digits = strspn(cursor, DIGITS);
    cursor += digits;
    if (*cursor == '.') {
        size_t fraction = strspn(cursor + 1, DIGITS);
        digits += fraction;
        cursor += fraction + 1;
    }
    if (*cursor == 'e' || *cursor == 'E') {
        const char *exponent = cursor + 1 + (cursor[1] == '-' || cursor[1] == '+');
        size_t length = strspn(exponent, DIGITS);
        cursor = length ? exponent + length : cursor;
    }
    double number = digits && !*cursor ? strtod(text, NULL) : INFINITY;
    return isfinite(number) && set_float(value, number);
}

static bool resolve_number(Text plain, Value *value) {
    if (plain.length <= 5 && text_among(plain, ".inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF")) {
        return set_float(value, plain.data[0] == '-' ? -INFINITY : INFINITY);
    }
    if (plain.length == 4 && text_among(plain, ".nan .NaN .NAN")) {
        return set_float(value, NAN);
    }
    char text[LONGEST_NUMBER + 1];
    size_t length = 0;
    for (size_t index = 0; index < plain.length; index++) {
        if (plain.data[index] != '_' || plain.data[0] == '.') {
            text[length++] = plain.data[index];
        }
    }
    text[length] = '\0';
    return strlen(text) == length && (resolve_integer(text, value) || resolve_float(text, value));
}

void scalar_resolve(Text plain, Value *value) {
    value->text = (Text){0};
    if (!plain.length) {
        value->kind = VALUE_NULL;
        return;
    }
    char first = plain.data[0];
    bool numeric = (first >= '0' && first <= '9') || first == '-' || first == '+' || first == '.';
    if (numeric && plain.length <= LONGEST_NUMBER && resolve_number(plain, value)) {
        return;
    }
    if (plain.length <= 5 && strchr("yYnNtTfFoO~", first) && resolve_word(plain, value)) {
        return;
    }
    value->kind = VALUE_STRING;
    value->text = plain;
}

Digits scalar_shortest_digits(double number) {
    Digits result = {.digits = "0", .count = 1, .point = 1};
    char text[40];
    number = fabs(number);
    if (number == 0 || !isfinite(number)) {
        return result;
    }
    // Fifteen digits always survive a round trip, so a shorter spelling shows as trailing zeros. Numbers
    // below the normal range carry fewer.
    for (int precision = isnormal(number) ? 14 : 0; precision <= 16; precision++) {
        (void)snprintf(text, sizeof(text), "%.*e", precision, number);
        if (strtod(text, NULL) == number) {
            break;
        }
    }
    const char *cursor = text;
    for (result.count = 0; *cursor != 'e'; cursor++) {
        if (*cursor != '.') {
            result.digits[result.count++] = *cursor;
        }
    }
    while (result.count > 1 && result.digits[result.count - 1] == '0') {
        result.digits[--result.count] = '\0';
    }
    result.point = (int)strtol(cursor + 1, NULL, 10) + 1;
    return result;
}

void scalar_write_float(Buffer *buffer, double number, char format) {
    Digits digits = scalar_shortest_digits(number);
    buffer_add_string(buffer, signbit(number) ? "-" : "");
    if (format == 'e') {
        buffer_format(buffer, "%c%s%se%+03d", digits.digits[0], digits.count > 1 ? "." : "",
                      digits.digits + 1, digits.point - 1);
    } else if (digits.point <= 0) {
        buffer_add_string(buffer, "0.");
        buffer_add_repeated(buffer, '0', (size_t)-digits.point);
        buffer_add_string(buffer, digits.digits);
    } else if (digits.point >= digits.count) {
        buffer_add_string(buffer, digits.digits);
        buffer_add_repeated(buffer, '0', (size_t)(digits.point - digits.count));
    } else {
        buffer_format(buffer, "%.*s.%s", digits.point, digits.digits, digits.digits + digits.point);
    }
}
