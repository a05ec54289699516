#include "expect.h"
#include "explain/log_lines.h"
#include "fuzz.h"

static const struct {
    const char *log;
    const char *headline;
} cases[] = {
    {"INFO go\nTraceback (most recent call last):\n  File \"a.py\", line 1\n    raise Missing()\n"
     "MissingSetting: mounter is required\nINFO not ready\nINFO not ready\n",
     "MissingSetting: mounter is required"},
    {"Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'a'\n\nDuring handling of the above exception, "
     "another exception occurred:\n\nTraceback (most recent call last):\n  File \"b.py\"\napp.Stop: no a\n",
     "app.Stop: no a"},
    {"panic: nil map\n\ngoroutine 1 [running]:\nmain.fail(...)\n\t/src/errors.go:3\npanic({0x1, 0x2})\n"
     "\t/go/panic.go:7\nexit status 2\n",
     "panic: nil map"},
    {"fatal error: all goroutines are asleep - deadlock!\n\ngoroutine 1:\n",
     "fatal error: all goroutines are asleep - deadlock!"},
    {"12:00 ERROR 1 --- [main] Application run failed\norg.x.BeanException: no bean\n\tat a.B.c(B.java:1)\n"
     "Caused by: a.FirstException: one\n\tat a.Error.c(B.java:1)\nCaused by: a.RootException: two\n\t... 9 more\n",
     "Caused by: a.RootException: two"},
    {"thread 'main' panicked at src/main.rs:2:5:\nconfig is empty\nnote: run with `RUST_BACKTRACE=1`\n",
     "thread 'main' panicked at src/main.rs:2:5: config is empty"},
    {"node:internal/loader:1\n  throw err;\n  ^\n\nError: Cannot find module 'pg'\n    at f (a.js:1)\n"
     "Node.js v20.1.0\n",
     "Error: Cannot find module 'pg'"},
    {"I0104 10:00:00.1 1 a.go:1] error count is 0\nF0104 10:00:00.2 1 a.go:2] no lease\n"
     "E0104 10:00:00.3 1 a.go:3] flush\n",
     "F0104 10:00:00.2 1 a.go:2] no lease"},
    {"{\"level\":\"error\",\"msg\":\"open\",\"error\":\"denied\"}\n{\"level\":\"info\",\"msg\":\"error budget\"}\n",
     "open: denied"},
    {"{\"level\":60,\"msg\":\"no port\"}\n{\"level\":30,\"msg\":\"bye\"}\n", "no port"},
    {"{\"severity\":\"CRITICAL\",\"message\":\"disk is gone\"}\nbye\n", "disk is gone"},
    {"time=1 level=error msg=\"bad flag\"\ntime=2 level=info msg=\"failed over\"\n",
     "time=1 level=error msg=\"bad flag\""},
    {"2025/03/01 10:00:00 [emerg] 1#1: unknown directive \"x\"\nbye\n",
     "2025/03/01 10:00:00 [emerg] 1#1: unknown directive \"x\""},
    {"\x1b[31mERROR\x1b[0m no schema\r\nINFO done\r\n", "ERROR no schema"},
    {"ERROR licence has expired\nFATAL exiting\n", "ERROR licence has expired"},
    {"starting\ncat: can't open '/etc/app.conf': No such file or directory\nbye\n",
     "cat: can't open '/etc/app.conf': No such file or directory"},
    {"FATAL: port 80 is taken, exiting\n", "FATAL: port 80 is taken, exiting"},
    {"WARN retry 1 failed\nFATAL: the disk is full, shutting down\n",
     "FATAL: the disk is full, shutting down"},
    {"cache file not found, making one\nFATAL: bad schema, exiting\n", "FATAL: bad schema, exiting"},
    {"10:00 Traceback (most recent call last):\n10:00   File \"a.py\", line 1\n10:00     f()\n10:00 Missing: mounter\n10:01 bye\n",
     "Missing: mounter"},
    {"Traceback (most recent call last):\n  File \"a.py\"\nImportError: flask\nTraceback (most recent call last):\n  File \"b.py\"\nHaltServer: Worker failed to boot.\n",
     "ImportError: flask"},
    {"{\"log\":{\"level\":\"error\"},\"message\":\"start\",\"stack_trace\":\"a.Outer: x\\n\\tat a.B\\nCaused by: a.Inner: y\"}\n",
     "start: Caused by: a.Inner: y"},
    {"Error: unknown flag: --fast\nUsage:\n  app [flags]\n\nFlags:\n  --threshold (default FATAL)\n",
     "Error: unknown flag: --fast"},
    {"Error: listen EACCES\n    at f (a.js:1) {\n  error: undefined,\n}\n", "Error: listen EACCES"},
    {"Error: cannot load\n\nCaused by:\n    no such file\n", "Error: cannot load Caused by: no such file"},
    {"*****\nAPPLICATION FAILED TO START\n*****\n\nDescription:\n\nPort 80 is in use.\n\nAction:\n",
     "APPLICATION FAILED TO START Description: Port 80 is in use."},
    {"Unhandled exception. A.Outer: x\n ---> A.Inner: y\n   at A.B()\n", "---> A.Inner: y"},
    {"ERROR column exists\nERROR closing: context canceled\n", "ERROR column exists"},
    {"one\ntwo\n\n", "two"},
    {"", ""},
};

static void picks_the_line_that_says_why(void **state) {
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_text(log_gist(*state, text_of(cases[index].log)).headline, cases[index].headline);
    }
}

static void finds_a_phrase_only_near_the_end(void **state) {
    (void)state;
    assert_text(log_last_with(TEXT("a denied\nb denied\nc\n"), TEXT("denied"), 2), "b denied");
    assert_text(log_last_with(TEXT("a denied\nb\n"), TEXT("denied"), 2), "a denied");
    assert_text(log_last_with(TEXT("a denied\nb\nc\n"), TEXT("denied"), 2), "");
}

static void check_gist(Arena *arena, Text input) {
    assert_in_range(log_gist(arena, input).lines.count, 0, 8);
}

static void survives_any_log(void **state) {
    (void)state;
    const char *samples[COUNT_OF(cases)];
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        samples[index] = cases[index].log;
    }
    FUZZ(samples, check_gist);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(picks_the_line_that_says_why),
        TEST(finds_a_phrase_only_near_the_end),
        TEST(survives_any_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
