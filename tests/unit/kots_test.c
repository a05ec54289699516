#include "expect.h"
#include "fuzz.h"

#include "base/file.h"
#include "source/kots/kots.h"

static void load(Arena *arena, Text input) {
    Error error;
    Text folder;
    assert_true(file_temporary_folder(arena, &folder, &error));
    assert_true(file_write(path_join(arena, folder, TEXT("release.yaml")), input, &error));
    Findings findings = {.arena = arena};
    Releases releases = {0};
    SourceRequest request = {.path = folder, .kube_version = TEXT("1.31.0"), .probe = true};
    if (kots_source.load(arena, &request, &releases, &findings, &error)) {
        const Release *head = releases.items[releases.count - 1];
        assert_true(head->objects.count || releases.count > 1 || findings_count(&findings, SEVERITY_ERROR));
    }
}

static void a_release_gives_objects_or_an_error(void **state) {
    (void)state;
    static const char *const samples[] = {
        "apiVersion: kots.io/v1beta1\nkind: Config\nspec:\n  groups:\n  - name: g\n    items:\n"
        "    - {name: a, default: 'repl{{ ConfigOption \"b\" }}', validation: {regex: {pattern: .}}}\n"
        "    - {name: b, type: password, value: '{{repl RandomString 4 }}', when: 'true', required: true}\n"
        "    - name: p\n      repeatable: true\n      valuesByGroup: {g: {x: '1'}}\n"
        "      templates: [{apiVersion: v1, kind: Service, name: s, yamlPath: 'spec.ports[0]'}]\n"
        "---\napiVersion: v1\nkind: Service\nmetadata: {name: s, annotations: {kots.io/when: 'repl{{ true }}'}}\n"
        "spec:\n  ports:\n  - {name: '[[repl .p ]]', port: 'repl{{ ConfigOption \"[[repl .p ]]\" }}'}\n",
        "apiVersion: kots.io/v1beta1\nkind: License\nspec: {licenseID: i, entitlements: {e: {value: 1}}}\n"
        "---\napiVersion: kots.io/v1beta1\nkind: Application\n"
        "spec: {statusInformers: [n/deployment/d], additionalNamespaces: ['repl{{ ImagePullSecretName }}']}\n"
        "---\napiVersion: troubleshoot.sh/v1beta2\nkind: Preflight\n"
        "spec: {analyzers: [{clusterVersion: {outcomes: [{fail: {when: < 1.32.0}}]}}]}\n",
        "apiVersion: kots.io/v1beta2\nkind: HelmChart\nspec:\n  chart:\n    name: c\n"
        "  values: {a: 'repl{{ ReplicatedImageName (HelmValue \".a\") }}'}\n"
        "---\napiVersion: troubleshoot.sh/v1beta3\nkind: Preflight\n",
    };
    FUZZ(samples, load);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_release_gives_objects_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
