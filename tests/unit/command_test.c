#include "expect.h"

#include "cli/command.h"

static const FlagGroup flags = {
    "Flags",
    (const Flag[]){
        {"namespace", 'n', "NAME", "where", "ns"},
        {"yes", 0, NULL, "do not ask"},
        {"qps", 0, "N", .refusal = "there is no limit"},
        {0},
    },
};

static const Command command = {
    .name = "try", .usage = "NAME", .least_arguments = 1, .most_arguments = 2, .groups = {&flags}};

static bool parse(Invocation *invocation, const char *line, Error *error) {
    Texts words = {0};
    Text rest = text_of(line);
    Text word;
    while (text_next(&rest, ' ', &word)) {
        VECTOR_PUSH(invocation->arena, &words, word);
    }
    return invocation_parse(invocation, &words, error);
}

static void takes_flags_in_every_form_and_place(void **state) {
    Invocation invocation = {.arena = *state, .command = &command};
    Error error;
    assert_true(
        parse(&invocation, "-n a -nb -n=c - --namespace=d=e --ns -f --yes --yes=false -- --yes", &error));
    Texts given = flag_texts(&invocation, "namespace");
    assert_text(text_join(*state, &given, TEXT(" ")), "a b c d=e -f");
    assert_text(text_join(*state, &invocation.arguments, TEXT(" ")), "- --yes");
    assert_false(flag_on(&invocation, "yes"));
}

static void says_what_is_wrong_with_a_line(void **state) {
    static const char *const cases[][2] = {
        {"a --namespce b", "did you mean --namespace?"},
        {"a -x", "no flag -x; see refit try --help"},
        {"a -n", "--namespace needs a value"},
        {"a --yes=maybe", "does not take the value \"maybe\""},
        {"a --qps 5", "not supported: there is no limit"},
        {"--yes", "too few arguments; usage: refit try NAME"},
        {"a b c", "too many arguments"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Error error;
        assert_false(parse(&(Invocation){.arena = *state, .command = &command}, cases[index][0], &error));
        assert_contains(error.message, cases[index][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(takes_flags_in_every_form_and_place),
        TEST(says_what_is_wrong_with_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
