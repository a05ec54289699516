#include "expect.h"
#include "fuzz.h"

#include "base/limits.h"
#include "value/json.h"

static Value *parse(Arena *arena, const char *json) {
    Error error;
    Value *value = json_parse(arena, text_of(json), &error);
    if (!value) {
        fail_msg("%s: %s", json, error.message);
    }
    return value;
}

static void writes_what_it_read_as_go_would(void **state) {
    static const char *const cases[][2] = {
        {" { \"a\" : [ 1 , true , null ] , \"b\" : { } } ", "{\"a\":[1,true,null],\"b\":{}}"},
        {"{\"a\":1,\"b\":2,\"a\":3}", "{\"a\":3,\"b\":2}"},
        {"[9223372036854775807,-9223372036854775808]", "[9223372036854775807,-9223372036854775808]"},
        {"[1.0,1E3,0.1,1e21,1e-7,1.5e300]", "[1,1000,0.1,1e+21,1e-7,1.5e+300]"},
        {"\"\\u00e9\\ud83d\\ude00\\/\"", "\"\xC3\xA9\xF0\x9F\x98\x80/\""},
        {"\"\\ud83d.\"", "\"\xEF\xBF\xBD.\""},
        {"\"\\u0000\\u001b\\n\\u2028\"", "\"\\u0000\\u001b\\n\\u2028\""},
        {"\"\xFF\"", "\"\\ufffd\""},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_json(parse(*state, cases[index][0]), cases[index][1]);
    }
}

static void refuses_what_is_not_json(void **state) {
    static const char *const cases[] = {
        "",      "[1,]", "{\"a\":1,}", "{a:1}",   "{\"a\" 1}", "01",     "1.",    "-",  "+1",  "1e",
        "1e999", "tru",  "\"a",        "\"\\x\"", "\"\\u12\"", "\"\n\"", "[1] 2", "[1", "'a'", "\"a\\"};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Error error;
        assert_null(json_parse(*state, text_of(cases[index]), &error));
        assert_contains(error.message, "invalid JSON");
    }
}

static void knows_places_and_repeated_keys(void **state) {
    SourceFile *file =
        source_file_new(*state, TEXT("a.json"), TEXT("\xEF\xBB\xBF{\"a\": 1,\r\n  \"a\": 2}\n[]\n\n{]"));
    Values documents = {0};
    RepeatedKeys repeated = {0};
    Error error;
    assert_false(json_parse_file(*state, file, &documents, &repeated, &error));
    assert_int_equal(error.location.line, 5);
    assert_int_equal(documents.count, 2);
    assert_int_equal(value_at(documents.items[0], "a")->column, 3);
    assert_int_equal(repeated.count, 1);
    assert_int_equal(repeated.items[0].first.line, 1);
    assert_int_equal(repeated.items[0].second.line, 2);
}

static void limits_nesting(void **state) {
    for (size_t depth = LIMIT_NESTING; depth <= LIMIT_NESTING + 1; depth++) {
        Buffer json = {.arena = *state};
        buffer_add_repeated(&json, '[', depth);
        buffer_add_repeated(&json, ']', depth);
        Error error;
        assert_int_equal(json_parse(*state, buffer_text(&json), &error) != NULL, depth == LIMIT_NESTING);
    }
}

static void follows_the_style(void **state) {
    Buffer output = {.arena = *state};
    json_write(&output, parse(*state, "{\"b\":[\"<&>\"],\"a\":[]}"),
               (JsonStyle){.indent = 2, .sort_keys = true, .escape_html = true});
    assert_text(buffer_text(&output), "{\n  \"a\": [],\n  \"b\": [\n    \"\\u003c\\u0026\\u003e\"\n  ]\n}");
}

// The first writing may replace stray bytes, and with them merge keys; after that nothing may change.
static void json_round_trip(Arena *arena, Text input) {
    Error error;
    const Value *value = json_parse(arena, input, &error);
    if (value) {
        const Value *clean = parse(arena, json_text(arena, value).data);
        Text written = json_text(arena, clean);
        assert_json(parse(arena, written.data), written.data);
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        "{\"kind\": \"List\", \"items\": [{\"a\": null, \"b\": true}, [], {}, false]}",
        "[0, -1, 2.5, 1e-7, 1E+21, 9223372036854775807, 5e-324]",
        "\"\\u00e9\\ud83d\\ude00\\n\\\"\\\\ \xC3\xA9\"",
    };
    FUZZ(samples, json_round_trip);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(writes_what_it_read_as_go_would),
        TEST(refuses_what_is_not_json),
        TEST(knows_places_and_repeated_keys),
        TEST(limits_nesting),
        TEST(follows_the_style),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
