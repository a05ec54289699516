#include "expect.h"
#include "fuzz.h"

#include "base/limits.h"
#include "value/yaml.h"
#include "value/yaml_write.h"

static const SourceFile *file_of(Arena *arena, Text content) {
    return source_file_new(arena, TEXT("test.yaml"), content);
}

static Error refusal(Arena *arena, Text yaml) {
    Values documents = {0};
    Error error = {0};
    assert_false(yaml_parse_file(arena, file_of(arena, yaml), &documents, NULL, &error));
    return error;
}

static void types_scalars_as_kubernetes_does(void **state) {
    static const char *const cases[][2] = {
        {"[y, N, on, Off, YES, True]", "[true,false,true,false,true,true]"},
        {"[tRUE, 'on', \"no\", nil]", "[\"tRUE\",\"on\",\"no\",\"nil\"]"},
        {"[~, null, NULL]", "[null,null,null]"},
        {"[0644, 0o17, 0x1F, 0b11, 1_000, +1, -0x10]", "[420,15,31,3,1000,1,-16]"},
        {"[1e3, .5, 1.10, 089, 1.]", "[1000,0.5,1.1,89,1]"},
        {"[2001-01-01, 1.2.3, 0x, 1e, -., 1e999]",
         "[\"2001-01-01\",\"1.2.3\",\"0x\",\"1e\",\"-.\",\"1e999\"]"},
        {"a: 1:30", "{\"a\":\"1:30\"}"},
        {"[-9223372036854775808, 9223372036854775808]", "[-9223372036854775808,9223372036854776000]"},
        {"[!!str 1, !!int '2', !!binary aGk=, !other 3]", "[\"1\",2,\"hi\",\"3\"]"},
        {"{1: a, on: b, 1.5: c}", "{\"1\":\"a\",\"true\":\"b\",\"1.5\":\"c\"}"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_json(parse_yaml(*state, cases[index][0]), cases[index][1]);
    }
    assert_string_equal(parse_yaml(*state, "0644")->spelling, "0644");
}

static void expands_aliases_and_merges(void **state) {
    Value *root =
        parse_yaml(*state, "a: &a {k: 1, l: {m: 2}}\nb: &b {k: 3, o: 4}\nc: {<<: [*a, *b], o: 5}\nd: *a");
    assert_true(value_equal(value_at(root, "c"), parse_yaml(*state, "{k: 1, l: {m: 2}, o: 5}")));
    value_remove(value_at(root, "d.l"), TEXT("m"));
    assert_json(value_at(root, "a.l"), "{\"m\":2}");
}

static void knows_places_and_repeated_keys(void **state) {
    Text yaml =
        TEXT("---\n# nothing\n---\na:\n  - b: 1\n    b: 2\n---\nbase: &base {c: 1}\n<<: *base\nc: 2\n");
    Values documents = {0};
    RepeatedKeys repeated = {0};
    Error error;
    assert_true(yaml_parse_file(*state, file_of(*state, yaml), &documents, &repeated, &error));
    assert_int_equal(documents.count, 2);
    Location location = value_location(value_at(value_item(value_at(documents.items[0], "a"), 0), "b"));
    assert_int_equal(location.line, 6);
    assert_int_equal(location.column, 5);
    assert_int_equal(repeated.count, 1);
    assert_int_equal(repeated.items[0].first.line, 5);
}

static void names_the_cause_and_line_of_a_fault(void **state) {
    static const struct {
        const char *yaml;
        uint32_t line;
        const char *cause;
    } cases[] = {
        {"a:\n\tb: 1\n", 2, "tab"},
        {"a: 1\nb: \"open\nc: 2\nd: 3\n", 2, "end of stream"},
        {"a: 1\nb: {{ .Values.b }}\n", 2, "unrendered template"},
        {"a: 1\nb: *missing\n", 2, "no anchor"},
        {"a: &a [*a]\n", 1, "no anchor"},
        {"a: 1\nb: caf\xE9\n", 2, "UTF-8"},
        {"```yaml\na: 1\n```\n", 1, "Markdown fence"},
        {"a:\xC2\xA0x\nb: 1\n", 2, "no-break space"},
        {"a: .inf\n", 1, "no JSON form"},
        {"~: 1\n", 1, "a key cannot be null"},
        {"<<: 1\n", 1, "<< takes a map"},
        {"a: !!int one\n", 1, "not a !!int"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Error error = refusal(*state, text_of(cases[index].yaml));
        assert_contains(error.message, cases[index].cause);
        assert_int_equal(error.location.line, cases[index].line);
    }
}

static void add_nested(Buffer *yaml, size_t depth, const char *inside) {
    buffer_add_repeated(yaml, '[', depth);
    buffer_add_string(yaml, inside);
    buffer_add_repeated(yaml, ']', depth);
}

static void limits_nesting_also_through_aliases(void **state) {
    Buffer yaml = {.arena = *state};
    buffer_add_string(&yaml, "a: &a ");
    add_nested(&yaml, LIMIT_NESTING - 1, "1");
    assert_non_null(parse_yaml(*state, buffer_text(&yaml).data));
    buffer_add_string(&yaml, "\nb: ");
    add_nested(&yaml, 1, "*a");
    Error error = refusal(*state, buffer_text(&yaml));
    assert_contains(error.message, "nested deeper");
}

static void limits_what_aliases_stand_for(void **state) {
    Buffer yaml = {.arena = *state};
    buffer_add_string(&yaml, "a0: &a0 [word, word]\n");
    for (int level = 0; level < 40; level++) {
        buffer_format(&yaml, "a%d: &a%d [*a%d, *a%d]\n", level + 1, level + 1, level, level);
    }
    Error error = refusal(*state, buffer_text(&yaml));
    assert_contains(error.message, "aliases expand");
}

// Whatever can be read is read the same after it was written.
static void yaml_round_trip(Arena *arena, Text input) {
    Values documents = {0};
    RepeatedKeys repeated = {0};
    Error error;
    yaml_parse_file(arena, file_of(arena, input), &documents, &repeated, &error);
    for (size_t index = 0; index < documents.count; index++) {
        // Through JSON, as on the way to a cluster: that replaces bytes that are not UTF-8.
        const Value *value = json_parse(arena, json_text(arena, documents.items[index]), &error);
        Buffer written = {.arena = arena};
        yaml_write(&written, value);
        const Value *again = parse_yaml(arena, buffer_text(&written).data);
        if (!value_equal(value, again)) {
            fail_msg("%s came back as %s", json_text(arena, value).data, json_text(arena, again).data);
        }
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        "a: [y, Off, ~, 0644, 0x1F, 0b11, 1_000, 1e3, .5, -0.25, 2001-01-01, 1:30, 'on', \"1\"]\n",
        "base: &base {a: 1, b: [2]}\nmerged:\n  <<: [*base, {c: 3}]\n  a: 4\n---\n- *base\n",
        "text: |+\n  one\n   two\n\nfolded: >-\n  three\n  four\n? key\n: \"\\u00e9\\t\\x00\"\n",
        "- !!binary aGk=\n- !!float 1\n- !!null ''\n- - {}\n  - []\n...\n%YAML 1.1\n---\nb: 1\r\n",
        "{\"a\": [1, 2.5, \"\\ud83d\\ude00\"]}\n{\"b\": null}",
    };
    FUZZ(samples, yaml_round_trip);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(types_scalars_as_kubernetes_does),
        TEST(expands_aliases_and_merges),
        TEST(knows_places_and_repeated_keys),
        TEST(names_the_cause_and_line_of_a_fault),
        TEST(limits_nesting_also_through_aliases),
        TEST(limits_what_aliases_stand_for),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
