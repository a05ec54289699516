#include "expect.h"
#include "fuzz.h"

#include "base/file.h"
#include "base/semver_range.h"
#include "check/rule.h"
#include "net/grpc.h"
#include "source/olm/install.h"
#include "source/olm/route.h"

static RangeAnswer test_range(const char *range, const char *text) {
    Semver version;
    assert_true(semver_parse(text_of(text), &version));
    return semver_range_test(text_of(range), &version);
}

static void ranges_are_read_as_olm_reads_them(void **state) {
    (void)state;
    static const struct {
        const char *range;
        const char *version;
        RangeAnswer answer;
    } cases[] = {
        {">=1.0.0 <2.0.0", "1.5.0", RANGE_INCLUDES},
        {">=1.0.0 <2.0.0", "2.0.0", RANGE_EXCLUDES},
        {">=1.0.0 <2.0.0", "2.0.0-rc.1", RANGE_INCLUDES},
        {">= 1.0.0  < 2.0.0", "1.0.0", RANGE_INCLUDES},
        {"<1.0.0 || >=3.0.0", "3.1.0", RANGE_INCLUDES},
        {"<1.0.0 || >=3.0.0", "2.0.0", RANGE_EXCLUDES},
        {"1.2.x", "1.2.9", RANGE_INCLUDES},
        {">1.2.x", "1.2.9", RANGE_EXCLUDES},
        {"<=1.x", "1.9.0", RANGE_INCLUDES},
        {">=4.3.x <4.5.0", "4.3.0", RANGE_INCLUDES},
        {">1.0.0 !1.2.0", "1.2.0", RANGE_EXCLUDES},
        {"<3.15.1", "3.15.1+build", RANGE_EXCLUDES},
        {"^1.0.0", "1.0.0", RANGE_INVALID},
        {">=1.0", "1.0.0", RANGE_INVALID},
        {">=1.0.0, <2.0.0", "1.0.0", RANGE_INVALID},
        {"", "1.0.0", RANGE_INVALID},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        if (test_range(cases[index].range, cases[index].version) != cases[index].answer) {
            fail_msg("\"%s\" with %s", cases[index].range, cases[index].version);
        }
    }
}

static void read_fields(Arena *arena, Text input) {
    Text content;
    for (Text rest = input; protobuf_next(&rest, 1, &content);) {
        assert_true(content.length < input.length);
    }
    assert_true(text_equal(protobuf_text(protobuf_encode(arena, 300, input), 300), input));
}

static void protocol_buffers_survive_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {"\x0a\x03hub\x10\x96\x01\x1d"
                                          "1234\x21"
                                          "12345678\x0a\x01z"};
    FUZZ(samples, read_fields);
}

static void find_route(Arena *arena, Text input) {
    Error error;
    Text folder;
    assert_true(file_temporary_folder(arena, &folder, &error));
    assert_true(file_write(path_join(arena, folder, TEXT("index.yaml")), input, &error));
    Catalog *catalog = catalog_open(arena, &(SourceRequest){.path = folder}, &error);
    Package package;
    if (catalog && catalog_package(catalog, TEXT("a"), &package, &error)) {
        Findings findings = {.arena = arena};
        Route route =
            route_find(arena, &package, TEXT("s"), route_start(arena, &package, TEXT("1.0.0")), &findings);
        bool arrives =
            route.head && (route.hops.count ? route.hops.items[route.hops.count - 1].entry == route.head
                                            : text_equal(route.start->name, route.head->bundle->name));
        assert_true(arrives || findings_count(&findings, SEVERITY_ERROR));
    }
}

static void a_route_arrives_or_is_an_error(void **state) {
    (void)state;
    static const char *const samples[] = {
        "schema: olm.channel\npackage: a\nname: s\nentries:\n- {name: a.v2.0.0, skipRange: '>=1.x <2.0.0 || 0.1.0'}\n"
        "- {name: a.v3.0.0, replaces: a.v2.0.0, skips: [a.v1.0.0]}\n---\n"
        "schema: olm.bundle\npackage: a\nname: a.v2.0.0\nproperties: [{type: olm.package, value: {version: 2.0.0}}]\n",
        "{\"schema\": \"olm.channel\", \"package\": \"a\", \"name\": \"s\", \"entries\": [{\"name\": \"b\\\"}\", "
        "\"replaces\": \"a.v1.0.0\"}]}\n{\"schema\": \"olm.bundle\", \"package\": \"a\", \"name\": \"b\\\"}\", "
        "\"properties\": [{\"type\": \"olm.package\", \"value\": {\"version\": \"2.0.0+1\"}}]}",
    };
    FUZZ(samples, find_route);
}

static void install(Arena *arena, Text input) {
    Findings findings = {.arena = arena};
    Error error;
    OperatorBundle bundle = bundle_new(arena, TEXT("bundle"));
    bundle_add_text(&bundle, TEXT("all.yaml"), input, &findings);
    bundle_finish(&bundle, &findings);
    Release *release = bundle_install(&bundle, &(SourceRequest){0}, &findings, &error);
    assert_true(!release || release->bundle || findings_count(&findings, SEVERITY_ERROR));
    if (release) {
        release_resolve(release, NULL);
        rules_find(TEXT("operator-stuck"))
            ->check(&(Facts){.deployer = DEPLOYER_OLM, .old_release = release, .new_release = release},
                    &findings);
    }
}

static void bundles_survive_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        "apiVersion: v1\nkind: ClusterServiceVersion\nmetadata: {name: a.v1, annotations: {olm.skipRange: <1.0.0}}\n"
        "spec:\n  installModes: [{type: AllNamespaces, supported: true}]\n"
        "  webhookdefinitions: [{type: ConversionWebhook, deploymentName: d, conversionCRDs: [c]}, {deploymentName: d}]\n"
        "  apiservicedefinitions: {owned: [{deploymentName: d, group: g, version: v}]}\n"
        "  install:\n    spec:\n      permissions: [{serviceAccountName: s, rules: [{}]}]\n"
        "      deployments: [{name: d, spec: {template: {spec: {volumes: [], containers: [{volumeMounts: []}]}}}}]\n"
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: c}\n",
    };
    FUZZ(samples, install);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(ranges_are_read_as_olm_reads_them),
        TEST(protocol_buffers_survive_fuzzing),
        TEST(a_route_arrives_or_is_an_error),
        TEST(bundles_survive_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
