#include "expect.h"
#include "fuzz.h"
#include "kube/credential.h"
#include "kube/redact.h"

// Each "hunter2" and "hunter 2" must go, and all else stay.
static const char *const texts[] = {
    "DB_PASSWORD=hunter2 user=app",
    "password: hunter2\nport: 5432",
    "{\"apiKey\": \"hunter 2\", \"name\": \"app\"}",
    "msg=\"{\\\"client_secret\\\":\\\"hunter2\\\"}\" ok",
    ":token => 'hunter 2'",
    "GET /a?access_token=hunter2&page=2",
    "redis://:hunter2@cache:6379/0 and https://example.com:8443/a@b",
    "app:hunter2@tcp(db:3306)/app",
    "mysql --password hunter2 --host db",
    "cannot get token: connection refused",
    "secret \"login\" not found; secretName: login; TOKEN_FILE=/run/token; existingSecret: login",
    "automountServiceAccountToken: false, password=$(PASSWORD), PWD=/app, proxy_pass=upstream",
    "password: required",
    "JWT_KEY=hunter2 DB_PASSWORD_READER=hunter2 PUBLIC_KEY=open PASSWORD_FILE=/run/a",
    "password: |\n  hunter2\ntoken: >-\n  hunter2\nport: 1",
    "<dbPassword>hunter2</dbPassword><user>app</user>",
    "requirepass hunter2\nCREATE USER app IDENTIFIED BY 'hunter2';",
    "curl -u app:hunter2 https://a; run --user 1000:1000",
};

static void hides_credentials_and_nothing_else(void **state) {
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        Text text = text_of(texts[index]);
        Text expected = text_replace(*state, text, TEXT("hunter2"), TEXT(REDACTED));
        expected = text_replace(*state, expected, TEXT("hunter 2"), TEXT(REDACTED));
        assert_text(credentials_hide(*state, text), expected.data);
    }
}

static void hides_by_shape(void **state) {
    assert_text(credentials_hide(*state, TEXT("password: swordfish  # for now")),
                "password: " REDACTED "  # for now");
    assert_text(credentials_hide(*state, TEXT("release H4sIAAAAAAAC/+xWS2/bOBC+51cQ")), "release " REDACTED);
    assert_text(credentials_hide(*state, TEXT("Authorization: Basic YTpodW50ZXIy.")),
                "Authorization: Basic " REDACTED);
    assert_text(credentials_hide(*state, TEXT("a eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln b")),
                "a " REDACTED " b");
    assert_text(credentials_hide(*state, TEXT("a\n-----BEGIN EC PRIVATE KEY-----\nkey\ncut off")),
                "a\n" REDACTED);
}

static void knows_the_password_inside_a_secret(void **state) {
    Redactor *redactor = redactor_new(*state);
    redactor_add(redactor, TEXT("postgres://app:open+sesame@db/app"));
    assert_text(redact_text(*state, redactor, TEXT("tried open+sesame and open%2Bsesame at db")),
                "tried " REDACTED " and " REDACTED " at db");
}

static void knows_the_password_of_a_registry_login(void **state) {
    Redactor *redactor = redactor_new(*state);
    redactor_add(redactor, TEXT("{\"auths\":{\"a\":{\"auth\":\"YTpodW50ZXIy\"}}}"));
    assert_text(redact_text(*state, redactor, TEXT("tried hunter2")), "tried " REDACTED);
}

static void hides_settings_that_are_wrapped(void **state) {
    Text text =
        TEXT("{\"password\":{\"value\":\"hunter2\"},\"apiKeys\":[\"hunter2\"],\"extraSecrets\":[\"tls\"],"
             "\"httpHeaders\":[{\"name\":\"Authorization\",\"value\":\"hunter2\"}]}");
    Error error;
    const Value *hidden = redact_thoroughly(*state, NULL, json_parse(*state, text, &error));
    assert_text(json_text(*state, hidden), text_replace(*state, text, TEXT("hunter2"), TEXT(REDACTED)).data);
}

static void check_hiding(Arena *arena, Text input) {
    Texts found = credentials_find(arena, input);
    for (size_t index = 0; index < found.count; index++) {
        assert_true(found.items[index].data + found.items[index].length <= input.data + input.length);
    }
    assert_true(!found.count || text_contains(credentials_hide(arena, input), TEXT(REDACTED)));
}

static void survives_any_text(void **state) {
    (void)state;
    FUZZ(texts, check_hiding);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(hides_credentials_and_nothing_else), TEST(hides_by_shape),
        TEST(knows_the_password_inside_a_secret), TEST(knows_the_password_of_a_registry_login),
        TEST(hides_settings_that_are_wrapped),    TEST(survives_any_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
