#include "template/functions/cast.h"

#include "template/literal.h"
#include "template/types.h"

int64_t cast_truncate(double number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}

// "2.00" is an integer, but "2.5" is not.
static Text without_zero_fraction(Text text) {
    size_t end = text.length;
    while (end && text.data[end - 1] == '0') {
        end--;
    }
    return end && end < text.length && text.data[end - 1] == '.' ? text_slice(text, 0, end - 1) : text;
}

int64_t cast_to_integer(const Value *value) {
    int64_t integer = 0;
    switch (value->kind) {
    case VALUE_BOOLEAN:
        return value->boolean;
    case VALUE_INTEGER:
        return value->flavor == FLAVOR_DURATION ? 0 : value->integer;
    case VALUE_FLOAT:
        return cast_truncate(value->number);
    default:
        return is_string(value) && literal_integer(without_zero_fraction(value->text), 0, &integer) ? integer
                                                                                                    : 0;
    }
}

double cast_to_float(const Value *value) {
    double number = 0;
    if (is_string(value)) {
        return literal_float(value->text, &number) ? number : 0;
    }
    return value->kind == VALUE_FLOAT ? value->number : (double)cast_to_integer(value);
}
