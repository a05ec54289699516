#include "expect.h"
#include "fuzz.h"
#include "source/helm/settings.h"
#include "value/json.h"

static bool read_name(Arena *arena, Text path, Text *content, Error *error) {
    *content = text_format(arena, "<%.*s>", TEXT_ARG(path));
    return !text_is(path, "missing") || error_set(error, "no such file");
}

static Value *apply(Arena *arena, SettingForm form, Text setting, Error *error) {
    Value *values = value_new_map(arena);
    return settings_apply(arena, values, setting, form, read_name, error) ? values : NULL;
}

static void reads_each_form(void **state) {
    static const struct {
        SettingForm form;
        const char *setting;
        const char *expected;
    } cases[] = {
        {SETTING_TYPED, "a=1,b=01,c=True,d=null,e=1.5",
         "{\"a\":1,\"b\":\"01\",\"c\":true,\"d\":null,\"e\":\"1.5\"}"},
        {SETTING_TYPED, "a.b[1].c={x,2}", "{\"a\":{\"b\":[null,{\"c\":[\"x\",2]}]}}"},
        {SETTING_TYPED, "a\\.b=c\\,d,e=", "{\"a.b\":\"c,d\",\"e\":\"\"}"},
        {SETTING_STRING, "a=1,b={true}", "{\"a\":\"1\",\"b\":[\"true\"]}"},
        {SETTING_JSON, "a={\"b\":\"},\"},c=[1]", "{\"a\":{\"b\":\"},\"},\"c\":[1]}"},
        {SETTING_JSON, " {\"a\":{\"b\":1}}", "{\"a\":{\"b\":1}}"},
        {SETTING_FILE, "a=one,b=two", "{\"a\":\"<one>\",\"b\":\"<two>\"}"},
        {SETTING_LITERAL, "a.b=1,c=\\{", "{\"a\":{\"b\":\"1,c=\\\\{\"}}"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Error error;
        assert_json(apply(*state, cases[index].form, text_of(cases[index].setting), &error),
                    cases[index].expected);
    }
}

static void errors_never_quote_a_value(void **state) {
    Error error;
    assert_null(apply(*state, SETTING_TYPED, TEXT("password=hunter,two"), &error));
    assert_contains(error.message, "--set: a key has no value");
    assert_null(strstr(error.message, "two"));
    assert_null(apply(*state, SETTING_JSON, TEXT("password=hunter"), &error));
    assert_null(strstr(error.message, "hunter"));
    assert_null(apply(*state, SETTING_FILE, TEXT("a=missing"), &error));
    assert_contains(error.message, "no such file");
}

static void refuses_keys_nested_past_the_limit(void **state) {
    static const char *const steps[] = {".a", "[0]", "[0].a"};
    for (size_t index = 0; index < COUNT_OF(steps); index++) {
        Buffer setting = {.arena = *state};
        buffer_add_string(&setting, "a");
        for (int depth = 0; depth < 10000; depth++) {
            buffer_add_string(&setting, steps[index]);
        }
        buffer_add_string(&setting, "=1");
        Error error;
        assert_null(apply(*state, SETTING_TYPED, buffer_text(&setting), &error));
        assert_contains(error.message, "nested too deeply");
    }
}

// Whatever is accepted is a whole tree, and gives the same tree every time.
static void check_setting(Arena *arena, Text input) {
    SettingForm form = (SettingForm)fuzz_below(SETTING_FORM_COUNT);
    Error error;
    const Value *values = apply(arena, form, input, &error);
    if (values) {
        assert_non_null(json_parse(arena, json_text(arena, values), &error));
        assert_true(value_equal(values, apply(arena, form, input, &error)));
    } else {
        assert_contains(error.message, "--set");
    }
}

static void survives_any_setting(void **state) {
    (void)state;
    static const char *const samples[] = {
        "a.b[0][1].c=1,a.d={x,null,\\}},e\\.f=", "a={\"b\":[1,\"\\\"\"]},c[2]=null, d= 1.5",
        "{\"a\":{\"b\":1}}", "a[1]=x,a[1].b=y,a[0][0]=z"};
    FUZZ(samples, check_setting);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(reads_each_form), TEST(errors_never_quote_a_value),
                                       TEST(refuses_keys_nested_past_the_limit), TEST(survives_any_setting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
