#include "expect.h"
#include "fuzz.h"

#include "kube/quantity.h"

#include <math.h>

static void equal_amounts_are_equal_however_written(void **state) {
    const Value *pairs =
        parse_yaml(*state, "[[1Gi, 1024Mi], [0.1, 100m], [1k, '1e3'], [1E, '1E18'], [1.5Ki, 1536],"
                           " ['+1', 1000000u], [.5Mi, 512Ki], [0, 0Gi]]");
    for (size_t index = 0; index < value_length(pairs); index++) {
        const Value *pair = value_item(pairs, index);
        assert_true(quantity_equal(value_item(pair, 0), value_item(pair, 1)));
    }
    assert_false(quantity_equal(parse_yaml(*state, "1G"), parse_yaml(*state, "1Gi")));
    assert_false(quantity_equal(parse_yaml(*state, "1Ti"), parse_yaml(*state, "1099511627777")));
}

static void refuses_what_is_no_quantity(void **state) {
    const Value *refused =
        parse_yaml(*state, "['', 1GB, 1K, 1gi, 1 Gi, 1.2.3, '0x10', 1e, '1e99999', true, [1]]");
    for (size_t index = 0; index < value_length(refused); index++) {
        long double amount = 0;
        assert_false(quantity_parse(value_item(refused, index), &amount));
    }
}

static void writes_for_people(void **state) {
    assert_text(quantity_format(*state, 1536.0L * 1024 * 1024, true), "1.5Gi");
    assert_text(quantity_format(*state, 512, true), "512");
    assert_text(quantity_format(*state, 0.25L, false), "250m");
    assert_text(quantity_format(*state, 4, false), "4");
}

static void quantity(Arena *arena, Text input) {
    const Value *value = value_new_string(arena, input);
    long double amount = 0;
    if (quantity_parse(value, &amount)) {
        assert_true(isfinite(amount) && quantity_equal(value, value));
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {"500m", "-1.5Gi", "12e3", "0E-2"};
    FUZZ(samples, quantity);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(equal_amounts_are_equal_however_written),
        TEST(refuses_what_is_no_quantity),
        TEST(writes_for_people),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
