#include "expect.h"
#include "fuzz.h"

#include "kube/redact.h"

static Redactor *knowing(Arena *arena, const char *fields) {
    Text yaml = text_format(arena, "{apiVersion: v1, kind: Secret, metadata: {name: one}, %s}", fields);
    Redactor *redactor = redactor_new(arena);
    redactor_add_object(redactor, object_new(arena, parse_yaml(arena, yaml.data)));
    return redactor;
}

static void hides_a_value_in_each_form(void **state) {
    static const char *const cases[][3] = {
        {"data: {key: aHVudGVyMjIy}", "xhunter222x aHVudGVyMjIy", "x" REDACTED "x " REDACTED},
        {"stringData: {key: \"hunter222\\n\"}", "got hunter222.", "got " REDACTED "."},
        {"stringData: {pin: 012345}", "pin 012345", "pin " REDACTED},
        {"data: {key: not-base64!}", "not-base64!", REDACTED},
        {"stringData: {key: \"BEGIN KEY\\nAAAABBBBCCCCDDDD\\nEND KEY\"}", "> AAAABBBBCCCCDDDD",
         "> " REDACTED},
        {"stringData: {a: abcdefgh, b: efghijkl}", "abcdefghijkl", REDACTED},
        {"stringData: {key: pass}", "passed pass", "passed " REDACTED},
        {"stringData: {username: postgres, flag: 'true'}", "postgres true", "postgres true"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_text(redact_text(*state, knowing(*state, cases[index][0]), text_of(cases[index][1])),
                    cases[index][2]);
    }
}

static void hides_values_in_a_copy_of_a_tree(void **state) {
    const Value *tree = parse_yaml(*state, "{env: [{value: 'db://hunter222@host'}], port: 1}");
    assert_json(redact_value(*state, knowing(*state, "stringData: {key: hunter222}"), tree),
                "{\"env\":[{\"value\":\"db://" REDACTED "@host\"}],\"port\":1}");
    assert_text(value_text_at(value_item(value_at(tree, "env"), 0), "value"), "db://hunter222@host");
}

static void redaction(Arena *arena, Text input) {
    size_t start = fuzz_below(input.length);
    Text secret = text_trim(text_slice(input, start, start + 8 + fuzz_below(40)));
    Redactor *redactor = redactor_new(arena);
    redactor_add(redactor, secret);
    redactor_add(redactor, text_from(input, fuzz_below(input.length)));
    Text hidden = redact_text(arena, redactor, input);
    assert_true(secret.length < 8 || text_contains(secret, TEXT("*")) || !text_contains(hidden, secret));
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        "login failed for user:hunter222@host\nAAAABBBBCCCCDDDDEEEE aaaaaaaaaaaa"};
    FUZZ(samples, redaction);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(hides_a_value_in_each_form),
        TEST(hides_values_in_a_copy_of_a_tree),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
