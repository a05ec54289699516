// Sprig's addf and its relatives. They work in exact decimal, so that 0.1 + 0.2 is 0.3.
#include "template/call.h"

#include "base/codec.h"
#include "base/library.h"
#include "template/functions/cast.h"
#include "value/scalar.h"

#include <math.h>
#include <openssl/bn.h>
#include <stdlib.h>

// clang-format off
#define FUNCTIONS(X) \
    X(BN_CTX_new) X(BN_CTX_free) X(BN_CTX_start) X(BN_CTX_get) X(BN_dec2bn) X(BN_bn2dec) X(BN_add) X(BN_sub) \
    X(BN_mul) X(BN_div) X(BN_mul_word) X(BN_ucmp) X(BN_is_zero) X(BN_is_negative) X(BN_set_word) \
    X(BN_num_bits) X(CRYPTO_free)
// clang-format on
LIBRARY(crypto, LIBCRYPTO_FILE, FUNCTIONS)

enum {
    QUOTIENT_PLACES = 16
};

// digits × 10^exponent
typedef struct Decimal {
    BIGNUM *digits;
    int64_t exponent;
} Decimal;

static bool read_decimal(TemplateCall *call, double number, Decimal *decimal) {
    if (!isfinite(number)) {
        return template_fail(call, "%s needs finite numbers", call->function->name);
    }
    Digits digits = scalar_shortest_digits(number);
    Text text = text_format(call->arena, "%s0%.*s", number < 0 ? "-" : "", digits.count, digits.digits);
    crypto()->BN_dec2bn(&decimal->digits, text.data);
    decimal->exponent = digits.point - digits.count;
    return true;
}

static void lower_exponent(Decimal *decimal, int64_t exponent) {
    for (; decimal->exponent > exponent; decimal->exponent--) {
        crypto()->BN_mul_word(decimal->digits, 10);
    }
}

static void align(Decimal *left, Decimal *right) {
    lower_exponent(left, right->exponent);
    lower_exponent(right, left->exponent);
}

// Rounds half away from zero.
static void divide(Decimal *left, Decimal *right, BN_CTX *context) {
    BIGNUM *remainder = crypto()->BN_CTX_get(context);
    bool negative = crypto()->BN_is_negative(left->digits) != crypto()->BN_is_negative(right->digits);
    left->exponent += QUOTIENT_PLACES;
    align(left, right);
    crypto()->BN_div(left->digits, remainder, left->digits, right->digits, context);
    crypto()->BN_mul_word(remainder, 2);
    crypto()->BN_set_word(remainder, crypto()->BN_ucmp(remainder, right->digits) >= 0);
    (negative ? crypto()->BN_sub : crypto()->BN_add)(left->digits, left->digits, remainder);
    left->exponent = -QUOTIENT_PLACES;
}

static bool combine(TemplateCall *call, Decimal *left, Decimal *right, BN_CTX *context) {
    int operation = call_variant(call);
    size_t size = (size_t)crypto()->BN_num_bits(left->digits) + (size_t)llabs(left->exponent);
    if (!engine_spend(call->set, 8 + size * size / 1024)) {
        return false;
    }
    if (operation == '*') {
        crypto()->BN_mul(left->digits, left->digits, right->digits, context);
        left->exponent += right->exponent;
    } else if (operation != '/') {
        align(left, right);
        (operation == '-' ? crypto()->BN_sub : crypto()->BN_add)(left->digits, left->digits, right->digits);
    } else if (crypto()->BN_is_zero(right->digits)) {
        return template_fail(call, "divf divides by zero");
    } else {
        divide(left, right, context);
    }
    return true;
}

static Value *calculate(TemplateCall *call, Value *const *operands, size_t count) {
    BN_CTX *context = crypto()->BN_CTX_new();
    crypto()->BN_CTX_start(context);
    Decimal total = {crypto()->BN_CTX_get(context)};
    Decimal operand = {crypto()->BN_CTX_get(context)};
    bool done = read_decimal(call, count ? cast_to_float(operands[0]) : 0, &total);
    for (size_t index = 1; done && index < count; index++) {
        done = read_decimal(call, cast_to_float(operands[index]), &operand) &&
               combine(call, &total, &operand, context);
    }
    char *digits = crypto()->BN_bn2dec(total.digits);
    double result = strtod(text_format(call->arena, "%se%lld", digits, (long long)total.exponent).data, NULL);
    crypto()->CRYPTO_free(digits, NULL, 0);
    crypto()->BN_CTX_free(context);
    return done ? value_new_float(call->arena, result) : NULL;
}

static Value *run_arithmetic(TemplateCall *call) {
    return calculate(call, call->arguments, call->count);
}

static Value *run_increment(TemplateCall *call) {
    return calculate(call, (Value *[]){call->arguments[0], value_new_integer(call->arena, 1)}, 2);
}

const TemplateFunction sprig_decimals[] = {
    {"add1f", "v", run_increment, '+'},   {"addf", "v*", run_arithmetic, '+'},
    {"subf", "vv*", run_arithmetic, '-'}, {"mulf", "vv*", run_arithmetic, '*'},
    {"divf", "vv*", run_arithmetic, '/'}, {0},
};
