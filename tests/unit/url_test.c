#include "expect.h"
#include "fuzz.h"

#include "net/proxy.h"

static Url parse(const char *text) {
    Url url = {0};
    assert_true(url_parse(text_of(text), &url));
    return url;
}

static void takes_a_url_apart(void **state) {
    Url url = parse("https://user:p@ss@[::1]:8443/a/b?c=d#e");
    assert_text(url.host, "::1");
    assert_int_equal(url.port, 8443);
    assert_text(url.path, "/a/b");
    assert_text(url.rest, "/a/b?c=d#e");
    assert_text(url_for_display(*state, TEXT("https://user:word@host.test/a?token=1")),
                "https://host.test/a");
    static const char *const refused[] = {"host.test",       "https://",     "https://a b",    "https://a:0",
                                          "https://a:65536", "https://[::1", "https://a/\r\nb"};
    for (size_t index = 0; index < COUNT_OF(refused); index++) {
        assert_false(url_parse(text_of(refused[index]), &url));
    }
}

static void an_origin_is_scheme_host_and_port(void **state) {
    (void)state;
    static const char *const others[] = {"http://host.test:443", "https://host.test:444",
                                         "https://host.test@other.test", "https://other.test#@host.test"};
    Url origin = parse("https://host.test/a");
    Url same = parse("HTTPS://Host.Test:443/b");
    assert_true(url_same_origin(&origin, &same));
    for (size_t index = 0; index < COUNT_OF(others); index++) {
        Url other = parse(others[index]);
        assert_false(url_same_origin(&origin, &other));
    }
}

static void no_proxy_is_read_as_go_reads_it(void **state) {
    (void)state;
    static const struct {
        const char *list;
        const char *url;
        bool bypassed;
    } cases[] = {
        {"*", "https://a.test", true},
        {"other.test, a.test", "https://b.A.test", true},
        {"a.test", "https://ba.test", false},
        {".a.test", "https://a.test", false},
        {"*.a.test", "https://b.a.test", true},
        {"a.test:6443", "https://a.test", false},
        {"192.0.2.0/25", "https://192.0.2.127", true},
        {"192.0.2.0/25", "https://192.0.2.128", false},
        {"2001:db8::/32", "https://[2001:db8::1]:6443", true},
        {"2001:db8::1", "https://[2001:db8:0::1]", true},
        {"2.1", "https://192.0.2.1", false},
        {",,", "https://a.test", false},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Url url = parse(cases[index].url);
        assert_int_equal(proxy_is_bypassed(text_of(cases[index].list), &url), cases[index].bypassed);
    }
}

static void a_proxy_gets_go_defaults(void **state) {
    assert_text(proxy_normalize(*state, TEXT("user:word@proxy.test")), "http://user:word@proxy.test:80");
    assert_text(proxy_normalize(*state, TEXT("socks5://[::1]")), "socks5h://[::1]:1080");
    assert_text(proxy_normalize(*state, TEXT("ftp://proxy.test")), "");
}

static void urls_and_proxies(Arena *arena, Text input) {
    Url url = parse("https://a.test:6443");
    (void)proxy_is_bypassed(input, &url);
    (void)proxy_normalize(arena, input);
    if (url_parse(input, &url)) {
        Url shown = parse(url_for_display(arena, input).data);
        assert_true(url_same_origin(&url, &shown));
        (void)proxy_is_bypassed(TEXT("192.0.2.0/24,.a.test,[::1]:80"), &url);
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {"https://user:word@[2001:db8::1]:8443/a?b#c", "socks5://192.0.2.1",
                                          "*.a.test,192.0.2.0/24,b.test:80"};
    FUZZ(samples, urls_and_proxies);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(takes_a_url_apart),
        TEST(an_origin_is_scheme_host_and_port),
        TEST(no_proxy_is_read_as_go_reads_it),
        TEST(a_proxy_gets_go_defaults),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
