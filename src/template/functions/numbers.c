// Sprig's conversions, integer arithmetic, rounding and sequences.
#include "template/call.h"

#include "template/format.h"
#include "template/functions/cast.h"
#include "template/literal.h"

#include <math.h>

static int64_t integer_at(const TemplateCall *call, size_t index) {
    return cast_to_integer(call->arguments[index]);
}

static double float_at(const TemplateCall *call, size_t index) {
    return cast_to_float(call->arguments[index]);
}

// The variant is the flavor.
static Value *run_to_integer(TemplateCall *call) {
    return new_integer(call->arena, integer_at(call, 0), (unsigned)call_variant(call));
}

static Value *run_to_float(TemplateCall *call) {
    return value_new_float(call->arena, float_at(call, 0));
}

// Sprig ignores the error of Go's Atoi, which on overflow gives the nearest int.
static Value *run_atoi(TemplateCall *call) {
    Text text = call_text(call, 0);
    int64_t integer = 0;
    if (!literal_integer(text, 10, &integer)) {
        bool negative = text_starts_with(text, TEXT("-"));
        Text digits = text_from(text, negative || text_starts_with(text, TEXT("+")));
        bool overflows =
            digits.length && strspn(text_string(call->arena, digits), "0123456789") == digits.length;
        integer = overflows ? (negative ? INT64_MIN : INT64_MAX) : 0;
    }
    return template_new_int(call->arena, integer);
}

static Value *run_from_octal(TemplateCall *call) {
    int64_t integer = 0;
    literal_integer(call_to_text(call, call->arguments[0]), 8, &integer);
    return value_new_integer(call->arena, integer);
}

// Overflow wraps around.
static int64_t combine(int64_t left, char operation, int64_t right) {
    switch (operation) {
    case '+':
        return (int64_t)((uint64_t)left + (uint64_t)right);
    case '-':
        return (int64_t)((uint64_t)left - (uint64_t)right);
    case '*':
        return (int64_t)((uint64_t)left * (uint64_t)right);
    case '/':
        return right == -1 ? combine(0, '-', left) : left / right;
    case '%':
        return right == -1 ? 0 : left % right;
    default:
        return (right > left) == (operation == '>') ? right : left;
    }
}

static Value *run_arithmetic(TemplateCall *call) {
    char operation = (char)call_variant(call);
    int64_t result = call->count ? integer_at(call, 0) : 0;
    for (size_t index = 1; index < call->count; index++) {
        int64_t operand = integer_at(call, index);
        if (!operand && (operation == '/' || operation == '%')) {
            return template_fail(call, "%s divides by zero", call->function->name);
        }
        result = combine(result, operation, operand);
    }
    return value_new_integer(call->arena, result);
}

static Value *run_increment(TemplateCall *call) {
    return value_new_integer(call->arena, combine(integer_at(call, 0), '+', 1));
}

static Value *run_extreme(TemplateCall *call) {
    double result = float_at(call, 0);
    for (size_t index = 1; index < call->count; index++) {
        double other = float_at(call, index);
        result =
            isnan(other) || (call_variant(call) == '>' ? other > result : other < result) ? other : result;
    }
    return value_new_float(call->arena, result);
}

static Value *run_whole(TemplateCall *call) {
    return value_new_float(call->arena, (call_variant(call) == '>' ? ceil : floor)(float_at(call, 0)));
}

static Value *run_round(TemplateCall *call) {
    double threshold = call->count > 2 ? call->arguments[2]->number : 0.5;
    double scale = pow(10, (double)call_integer(call, 1));
    double scaled = float_at(call, 0) * scale;
    return value_new_float(call->arena, (scaled - trunc(scaled) >= threshold ? ceil : floor)(scaled) / scale);
}

static Value *count_until(TemplateCall *call, int64_t start, int64_t stop, int64_t step) {
    bool rising = step > 0;
    uint64_t distance = (uint64_t)(rising ? combine(stop, '-', start) : combine(start, '-', stop));
    uint64_t stride = (uint64_t)(rising ? step : combine(0, '-', step));
    bool reachable = step && (rising ? start < stop : start > stop);
    size_t count = reachable ? (distance - 1) / stride + 1 : 0;
    Value *list =
        template_afford(call, count, sizeof(Value)) ? call_new_list(call, count, FLAVOR_INTS) : NULL;
    for (size_t index = 0; list && index < count; index++, start = combine(start, '+', step)) {
        value_push(call->arena, list, template_new_int(call->arena, start));
    }
    return list;
}

static Value *run_until(TemplateCall *call) {
    return count_until(call, 0, call_integer(call, 0), call_integer(call, 0) < 0 ? -1 : 1);
}

static Value *run_until_step(TemplateCall *call) {
    return count_until(call, call_integer(call, 0), call_integer(call, 1), call_integer(call, 2));
}

// As the shell's seq: [FIRST [STEP]] LAST.
static Value *run_sequence(TemplateCall *call) {
    if (call->count == 0 || call->count > 3) {
        return call_finish(call);
    }
    int64_t first = call->count > 1 ? call_integer(call, 0) : 1;
    int64_t last = call_integer(call, call->count - 1);
    int64_t direction = last < first ? -1 : 1;
    const Value *list = count_until(call, first, combine(last, '+', direction),
                                    call->count == 3 ? call_integer(call, 1) : direction);
    if (list) {
        format_print_all(call->set, list->items, list->count);
    }
    return call_finish(call);
}

const TemplateFunction sprig_numbers[] = {
    {"int", "v", run_to_integer, FLAVOR_INT},
    {"int64", "v", run_to_integer, FLAVOR_PLAIN},
    {"float64", "v", run_to_float},
    {"atoi", "s", run_atoi},
    {"toDecimal", "v", run_from_octal},
    {"add1", "v", run_increment},
    {"add", "v*", run_arithmetic, '+'},
    {"sub", "vv", run_arithmetic, '-'},
    {"mul", "vv*", run_arithmetic, '*'},
    {"div", "vv", run_arithmetic, '/'},
    {"mod", "vv", run_arithmetic, '%'},
    {"max", "vv*", run_arithmetic, '>'},
    {"biggest", "vv*", run_arithmetic, '>'},
    {"min", "vv*", run_arithmetic, '<'},
    {"maxf", "vv*", run_extreme, '>'},
    {"minf", "vv*", run_extreme, '<'},
    {"ceil", "v", run_whole, '>'},
    {"floor", "v", run_whole, '<'},
    {"round", "vif*", run_round},
    {"until", "i", run_until},
    {"untilStep", "iii", run_until_step},
    {"seq", "i*", run_sequence},
    {0},
};
