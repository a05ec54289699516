#include "expect.h"
#include "fuzz.h"

#include "base/clock.h"
#include "base/codec.h"
#include "base/gzip.h"
#include "base/table.h"

static void cuts_and_searches(void **state) {
    Text before;
    Text after;
    assert_true(text_cut(TEXT("a=b=c"), TEXT("="), &before, &after));
    assert_text(before, "a");
    assert_text(after, "b=c");
    assert_false(text_cut((Text){0}, TEXT("="), &before, &after));
    assert_int_equal(text_find_last(TEXT("a/b/c"), TEXT("/")), 3);
    assert_text(text_slice(TEXT("abc"), 5, 9), "");
    assert_text(text_trim(TEXT(" \r\n a b\t")), "a b");
    assert_text(text_replace(*state, TEXT("aaa"), TEXT("aa"), TEXT("b")), "ba");
    assert_false(text_among(TEXT("on"), "one none"));
}

static void reads_whole_numbers_only(void **state) {
    (void)state;
    static const char *const refused[] = {"", "-", "1.0", " 1", "0x1", "9223372036854775808"};
    int64_t number = 0;
    assert_true(text_to_integer(TEXT("-9223372036854775808"), &number));
    for (size_t index = 0; index < COUNT_OF(refused); index++) {
        assert_false(text_to_integer(text_of(refused[index]), &number));
    }
    assert_true(number == INT64_MIN);
}

static void quotes_for_a_shell(void **state) {
    assert_text(text_shell_word(*state, TEXT("deployment/web-1.2")), "deployment/web-1.2");
    assert_text(text_shell_word(*state, TEXT("")), "''");
    assert_text(text_shell_word(*state, TEXT("it's $HOME")), "'it'\\''s $HOME'");
}

static void suggests_only_what_is_near(void **state) {
    Texts names = value_texts(*state, parse_yaml(*state, "[plan, apply, namespace]"));
    assert_text(texts_nearest(&names, TEXT("paln")), "plan");
    assert_text(texts_nearest(&names, TEXT("NameSpce")), "namespace");
    assert_text(texts_nearest(&names, TEXT("delete")), "");
}

static void a_table_keeps_the_order_of_insertion(void **state) {
    Table table = {.arena = *state};
    for (int number = 0; number < 2000; number++) {
        assert_int_equal(table_add(&table, text_format(*state, "%d", number % 1000)), number < 1000);
    }
    assert_int_equal(table.count, 1000);
    assert_text(table.entries[999].key, "999");
    assert_null(table_get(&table, TEXT("1000")));
}

static void reads_and_writes_times(void **state) {
    assert_int_equal(time_parse(TEXT("2001-09-09T01:46:40Z")), 1000000000000);
    assert_int_equal(time_parse(TEXT("2001-09-09T03:46:40.123456789+02:00")), 1000000000123);
    assert_int_equal(time_parse(TEXT("2001-09-09")), 0);
    assert_text(time_format(*state, 1000000000999), "2001-09-09T01:46:40Z");
}

static void reads_and_writes_durations(void **state) {
    static const char *const cases[][2] = {{"400ms", "0.4s"}, {"42", "42s"},  {"3m5s", "3m5s"},
                                           {"1.5h", "1h30m"}, {"120s", "2m"}, {"150h", "6d"}};
    static const char *const refused[] = {"",    "soon",   "-1s",  "1d",
                                          "1 s", "1.2.3s", "1e3s", "99999999999999h"};
    Milliseconds duration = 0;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_true(duration_parse(text_of(cases[index][0]), &duration));
        assert_text(duration_format(*state, duration), cases[index][1]);
    }
    for (size_t index = 0; index < COUNT_OF(refused); index++) {
        assert_false(duration_parse(text_of(refused[index]), &duration));
    }
}

static void decodes_base64_as_go_does(void **state) {
    static const char *const refused[] = {"aGk", "aG k=", "a===", "aGk=aGk=", "aG-_"};
    Text bytes;
    assert_true(base64_decode(*state, TEXT("aGVs\r\nbG8="), &bytes));
    assert_text(bytes, "hello");
    for (size_t index = 0; index < COUNT_OF(refused); index++) {
        assert_false(base64_decode(*state, text_of(refused[index]), &bytes));
    }
}

static void gives_the_standard_digests(void **state) {
    assert_text(sha1_hex(*state, TEXT("abc")), "a9993e364706816aba3e25717850c26c9cd0d89d");
    assert_text(text_slice(sha256_hex(*state, TEXT("abc")), 0, 16), "ba7816bf8f01cfea");
    assert_text(text_slice(sha512_hex(*state, TEXT("abc")), 0, 16), "ddaf35a193617aba");
}

static void refuses_gzip_that_is_cut_or_too_large(void **state) {
    Text compressed = gzip_compress(*state, TEXT("some text, some text"));
    Text bytes;
    Error error;
    for (size_t length = 0; length < compressed.length; length++) {
        assert_false(gzip_decompress(*state, text_slice(compressed, 0, length), &bytes, &error));
    }
    assert_false(gzip_decompress(*state, TEXT("\x1f\x8b\x08\xff\xff\xff\xff"), &bytes, &error));
    assert_contains(error.message, "limit");
}

static void times_and_codecs(Arena *arena, Text input) {
    Milliseconds duration = 0;
    assert_true(!duration_parse(input, &duration) || duration >= 0);
    (void)time_format(arena, time_parse(input));
    Text bytes;
    Error error;
    assert_true(!base64_decode(arena, input, &bytes) || bytes.length <= input.length);
    assert_true(base64_decode(arena, base64_encode(arena, input), &bytes));
    assert_true(gzip_decompress(arena, gzip_compress(arena, bytes), &bytes, &error));
    assert_true(text_equal(bytes, input));
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {"1h2.5m300ms", "2001-09-09T03:46:40.123+02:00", "aGVs\nbG8="};
    FUZZ(samples, times_and_codecs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(cuts_and_searches),
        TEST(reads_whole_numbers_only),
        TEST(quotes_for_a_shell),
        TEST(suggests_only_what_is_near),
        TEST(a_table_keeps_the_order_of_insertion),
        TEST(reads_and_writes_times),
        TEST(reads_and_writes_durations),
        TEST(decodes_base64_as_go_does),
        TEST(gives_the_standard_digests),
        TEST(refuses_gzip_that_is_cut_or_too_large),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
