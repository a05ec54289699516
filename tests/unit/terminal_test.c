#include "expect.h"

#include "report/report.h"

static void control_characters_are_spelt_out(void **state) {
    Buffer output = {.arena = *state};
    report_print(&output, (ReportStyle){0}, COLOR_RED, "%s\n",
                 "\x1b[2J\r\xC2\x9B\x9B\xE2\x80\xAE\xC3\xA9\xE2\x80\xAC");
    assert_text(buffer_text(&output), "\\x1b[2J\\x0d\\x9b\xEF\xBF\xBD\\u202e\xC3\xA9\\u202c\n");
}

static void colour_ends_before_the_line_does(void **state) {
    Buffer output = {.arena = *state};
    report_print(&output, (ReportStyle){.color = true}, COLOR_RED, "error\n");
    assert_text(buffer_text(&output), "\x1b[31merror\x1b[0m\n");
}

static void a_table_aligns_by_characters(void **state) {
    ReportRows rows = {0};
    report_add_row(*state, &rows, (Text[]){TEXT("A"), TEXT("B")}, 2);
    report_add_row(*state, &rows, (Text[]){TEXT("caf\xC3\xA9"), TEXT("two\nlines")}, 2);
    Buffer output = {.arena = *state};
    report_table(&output, (ReportStyle){0}, &rows);
    assert_text(buffer_text(&output), "A     B\ncaf\xC3\xA9  two lines\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(control_characters_are_spelt_out),
        TEST(colour_ends_before_the_line_does),
        TEST(a_table_aligns_by_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
