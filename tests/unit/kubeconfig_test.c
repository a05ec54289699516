#include "expect.h"
#include "fuzz.h"

#include "base/file.h"
#include "net/kubeconfig.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CONTEXT "current-context: main\ncontexts: [{name: main, context: {cluster: one, user: me}}]\n"
#define CLUSTER(fields) "clusters: [{name: one, cluster: {" fields "}}]\n"
#define SERVER CLUSTER("server: 'https://one.test/'")
#define USER(fields) "users: [{name: me, user: {" fields "}}]\n"
// "-----BEGIN" in base64.
#define PEM "LS0tLS1CRUdJTg=="

static bool load(Arena *arena, Text content, ApiOptions options, Kubeconfig *config, Error *error) {
    int descriptor = memfd_create("kubeconfig", 0);
    assert_int_equal(write(descriptor, content.data, content.length), content.length);
    options.kubeconfig = text_format(arena, "/proc/self/fd/%d", descriptor);
    bool loaded = kubeconfig_load(arena, &options, config, error);
    close(descriptor);
    return loaded;
}

static Kubeconfig valid(Arena *arena, const char *content, ApiOptions options) {
    Kubeconfig config = {0};
    Error error;
    if (!load(arena, text_of(content), options, &config, &error)) {
        fail_msg("%s", error.message);
    }
    return config;
}

static void flags_win_over_the_file(void **state) {
    const char *content = CONTEXT SERVER USER("token: 0123, as: other, as-groups: [staff]");
    Kubeconfig config = valid(*state, content, (ApiOptions){0});
    assert_text(config.server, "https://one.test");
    assert_text(config.token, "0123");
    assert_text(text_join(*state, &config.impersonation, TEXT("|")),
                "Impersonate-User: other|Impersonate-Group: staff");
    config = valid(*state, content, (ApiOptions){.token = TEXT("given"), .namespace = TEXT("shop")});
    assert_text(config.token, "given");
    assert_text(config.namespace, "shop");
}

static void no_credentials_go_over_plain_http(void **state) {
    const char *content = CONTEXT CLUSTER("server: 'http://one.test'") USER("token: word");
    assert_text(valid(*state, content, (ApiOptions){0}).token, "");
}

static void the_first_file_to_define_a_name_wins(void **state) {
    Text folder;
    Error error;
    assert_true(file_temporary_folder(*state, &folder, &error));
    assert_true(file_write(path_join(*state, folder, TEXT("a")), TEXT(SERVER), &error));
    assert_true(file_write(path_join(*state, folder, TEXT("inner/b")),
                           TEXT(CONTEXT CLUSTER("server: 'https://two.test'") USER("tokenFile: token")),
                           &error));
    setenv("KUBECONFIG",
           text_format(*state, "%s/a::%s/gone:%s/inner/b", folder.data, folder.data, folder.data).data, 1);
    Kubeconfig config = {0};
    assert_true(kubeconfig_load(*state, &(ApiOptions){0}, &config, &error));
    assert_text(config.server, "https://one.test");
    assert_text(config.token_file, path_join(*state, folder, TEXT("inner/token")).data);
}

static void names_what_is_wrong(void **state) {
    static const char *const cases[][2] = {
        {CONTEXT SERVER "current-context: mian", "did you mean \"main\"?"},
        {CONTEXT, "no server for the cluster \"one\""},
        {CONTEXT CLUSTER("server: 'ftp://one.test'"), "not an http or https URL"},
        {CONTEXT CLUSTER("server: one.test, certificate-authority-data: '?'"), "is not base64"},
        {CONTEXT CLUSTER("server: one.test, certificate-authority-data: " PEM
                         ", insecure-skip-tls-verify: true"),
         "exclude each other"},
        {CONTEXT SERVER USER("client-certificate-data: " PEM), "has no key"},
        {CONTEXT SERVER USER("auth-provider: {name: gcp}"), "use an exec plugin"},
        {CONTEXT SERVER USER("as-groups: [staff]"), "needs a user"},
        {CONTEXT SERVER USER("as: \"a\\r\\nb\""), "control character"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Kubeconfig config;
        Error error;
        assert_false(load(*state, text_of(cases[index][0]), (ApiOptions){0}, &config, &error));
        assert_contains(error.message, cases[index][1]);
    }
}

// Loading runs no plugin and contacts nothing.
static void kubeconfig(Arena *arena, Text input) {
    Kubeconfig config;
    Error error;
    if (load(arena, input, (ApiOptions){0}, &config, &error)) {
        assert_true(config.server.length && config.namespace.length);
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        CONTEXT SERVER USER("token: word, username: a, password: b, as: c, as-user-extra: {d/e: [f]}"),
        CONTEXT CLUSTER("server: one.test, proxy-url: 'socks5://p.test', certificate-authority-data: " PEM)
            USER("client-certificate-data: " PEM ", client-key-data: " PEM),
        CONTEXT SERVER USER("exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [a],"
                            " env: [{name: B, value: c}], provideClusterInfo: true, interactiveMode: Never}"),
        CONTEXT SERVER USER("auth-provider: {name: oidc, config: {id-token: word}}"),
    };
    FUZZ(samples, kubeconfig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(flags_win_over_the_file),
        TEST(no_credentials_go_over_plain_http),
        TEST(the_first_file_to_define_a_name_wins),
        TEST(names_what_is_wrong),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
