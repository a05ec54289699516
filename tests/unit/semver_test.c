// tests/e2e/test_templates.py compares many more constraints with Helm.
#include "expect.h"
#include "fuzz.h"

#include "base/semver.h"

static Semver parse(const char *text) {
    Semver version;
    assert_true(semver_parse(text_of(text), &version));
    return version;
}

static void orders_versions_as_the_specification_does(void **state) {
    (void)state;
    static const char *const rising[] = {
        "0.9.10",       "1.0.0-2",       "1.0.0-10", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-alpha.beta",
        "1.0.0-beta.2", "1.0.0-beta.11", "v1",       "1.2",         "1.10.0+a"};
    for (size_t left = 0; left < COUNT_OF(rising); left++) {
        for (size_t right = 0; right < COUNT_OF(rising); right++) {
            Semver first = parse(rising[left]);
            Semver second = parse(rising[right]);
            int order = semver_compare(&first, &second);
            assert_int_equal((order > 0) - (order < 0), (left > right) - (left < right));
        }
    }
}

static void is_lenient_only_where_asked(void **state) {
    static const char *const loose[] = {"v1.2.0", "1.2", "01.2.0"};
    static const char *const invalid[] = {"",           "v",      "1.2.3.4", "1.2.3-",
                                          "1.2.3-a..b", "1.2.3+", " 1.2.3",  "18446744073709551616.0.0"};
    Semver version;
    for (size_t index = 0; index < COUNT_OF(loose); index++) {
        assert_false(semver_parse_strict(text_of(loose[index]), &version));
        version = parse(loose[index]);
        assert_text(semver_format(*state, &version), "1.2.0");
    }
    for (size_t index = 0; index < COUNT_OF(invalid); index++) {
        assert_false(semver_parse(text_of(invalid[index]), &version));
    }
}

static void lets_a_prerelease_pass_only_where_one_is_named(void **state) {
    Error error;
    Semver version = parse("v1.31.2-gke.100");
    assert_false(semver_satisfies(&version, semver_constraint_parse(*state, TEXT(">=1.20"), &error)));
    assert_true(semver_satisfies(&version, semver_constraint_parse(*state, TEXT(">=1.20-0"), &error)));
}

static void check_text(Arena *arena, Text input) {
    Error error;
    Semver version = parse("1.2.3-a");
    const SemverConstraint *constraint = semver_constraint_parse(arena, input, &error);
    if (constraint) {
        semver_satisfies(&version, constraint);
    }
    if (semver_parse(input, &version)) {
        Semver again;
        assert_true(semver_parse(semver_format(arena, &version), &again));
        assert_int_equal(semver_compare(&version, &again), 0);
    }
}

static void survives_any_text(void **state) {
    (void)state;
    static const char *const samples[] = {"v1.2.3-rc.1+build.5", "1.2", ">=1.2, <2 || ~3.1.x || 4 - 5",
                                          "^0.0.3-0 != 1.*"};
    FUZZ(samples, check_text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(orders_versions_as_the_specification_does), TEST(is_lenient_only_where_asked),
        TEST(lets_a_prerelease_pass_only_where_one_is_named), TEST(survives_any_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
