#include "expect.h"

#include "kube/selector.h"

static const char LABELS[] = "{app: web, cores: '8', empty: ''}";

static void judges_each_operator(void **state) {
    static const struct {
        const char *expression;
        bool matches;
    } cases[] = {
        {"{key: app, operator: In, values: [db, web]}", true},
        {"{key: gone, operator: In, values: ['']}", false},
        {"{key: app, operator: NotIn, values: [web]}", false},
        {"{key: gone, operator: NotIn, values: [web]}", true},
        {"{key: empty, operator: Exists}", true},
        {"{key: empty, operator: DoesNotExist}", false},
        {"{key: cores, operator: Gt, values: ['7']}", true},
        {"{key: cores, operator: Lt, values: ['8']}", false},
        {"{key: app, operator: Lt, values: ['8']}", false},
        {"{key: app, operator: Equals, values: [web]}", false},
    };
    const Value *labels = parse_yaml(*state, LABELS);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_int_equal(selector_expression_matches(parse_yaml(*state, cases[index].expression), labels),
                         cases[index].matches);
    }
}

static void needs_every_term(void **state) {
    const Value *selector = parse_yaml(*state, "matchLabels: {app: web}\n"
                                               "matchExpressions:\n"
                                               "  - {key: tier, operator: DoesNotExist}\n"
                                               "  - {key: cores, operator: NotIn, values: ['1', '2']}\n");
    assert_true(selector_matches(selector, parse_yaml(*state, LABELS)));
    assert_false(selector_matches(selector, parse_yaml(*state, "{app: web, tier: front}")));
    assert_false(selector_matches(selector, NULL));
    assert_true(selector_matches(NULL, NULL));
    assert_false(selector_map_matches(parse_yaml(*state, "{gone: ''}"), parse_yaml(*state, LABELS)));
    assert_text(selector_format(*state, selector), "app=web,!tier,cores notin (1,2)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(judges_each_operator),
        TEST(needs_every_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
