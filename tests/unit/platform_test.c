#include "expect.h"
#include "fuzz.h"

#include "base/file.h"
#include "kube/platform.h"
#include "source/platform/assembly.h"
#include "source/platform/helmfile.h"
#include "source/platform/lock_file.h"
#include "value/yaml.h"

static Text saved(Arena *arena, Text content) {
    Text folder;
    Error error;
    assert_true(file_temporary_folder(arena, &folder, &error));
    Text path = path_join(arena, folder, TEXT("refit.yaml"));
    assert_true(file_write(path, content, &error));
    return path;
}

static int compare_with_step(const char *version, const char *step_text) {
    Semver parsed;
    PlatformStep step;
    assert_true(semver_parse(text_of(version), &parsed) && platform_step_parse(text_of(step_text), &step));
    int order = platform_step_compare(&parsed, &step);
    return (order > 0) - (order < 0);
}

static void a_step_spans_the_numbers_that_it_leaves_open(void **state) {
    (void)state;
    assert_int_equal(compare_with_step("1.17.9", "1.18"), -1);
    assert_int_equal(compare_with_step("1.18.9", "1.18.x"), 0);
    assert_int_equal(compare_with_step("2.7.1", "v2.x.x"), 0);
    assert_int_equal(compare_with_step("1.18.3", "1.18.2"), 1);
    assert_false(platform_step_parse(TEXT(">=1.18"), &(PlatformStep){0}));
}

static void finds_the_way_between_folders(void **state) {
    assert_text(path_between(*state, TEXT("/a/b"), TEXT("/a/./b/")), "");
    assert_text(path_between(*state, TEXT("/a/b/c"), TEXT("/a/d")), "../../d");
    assert_text(path_between(*state, TEXT("new"), TEXT(".")), "..");
}

// The file also serves as its site's. It stops before any source is looked for, so nothing is contacted.
static void definition(Arena *arena, Text input) {
    static bool (*const stages[])(Assembly *) = {definition_read, site_override, components_arrange,
                                                 choices_make, site_settle_values};
    Text path = saved(arena, input);
    Findings findings = {.arena = arena};
    Error error;
    Release *head = release_new(arena, TEXT(""), TEXT("default"), RELEASE_MANIFESTS);
    head->config = value_new_map(arena);
    head->remembered = value_new_map(arena);
    Assembly assembly = {arena,
                         &(SourceRequest){0},
                         &(PlatformOptions){0},
                         &(ChartOptions){.value_files = {&path, 1, 1}},
                         &findings,
                         &error,
                         path,
                         head,
                         .by_name = {.arena = arena}};
    for (size_t index = 0; index < COUNT_OF(stages) && !head->incomplete && stages[index](&assembly);
         index++) {
    }
    assert_true(!head->incomplete || findings_count(&findings, SEVERITY_ERROR));
}

static void lock(Arena *arena, Text input) {
    Error error;
    Text path = saved(arena, input);
    const Value *pins = lock_file_read(arena, path, &error);
    assert_true(!pins || (lock_file_write(path, pins, &error) && lock_file_read(arena, path, &error)));
}

static void helmfile(Arena *arena, Text input) {
    Conversion conversion = {0};
    Error error;
    Text path = saved(arena, input);
    if (helmfile_convert(arena, path, path_folder(path), &conversion, &error)) {
        const Value *result =
            yaml_parse_first(arena, source_file_new(arena, path, conversion.definition), &error);
        assert_true(value_member_count(value_at(result, "components")));
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const definitions[] = {
        "name: a\nmirrors: [a.test=b.test, {from: '*', to: c.test}]\ncomponents:\n  a: 1.10\n"
        "  b: {chart: b, needs: a, values: [{c: {d: 1}}], requires: {c.e: why}, optional: true, enabled: true}\n",
        "components:\n- {name: a, source: a, channel: 1.x, settings: [{name: b, example: 1}, c]}\n- {name: b, path: b}\n"
        "versions:\n- same: [a, b]\n- skew: {between: [a, cluster], max: 2}\n- steps: {a: [1.2]}\n"
        "- {component: b, steps: [2]}\n",
    };
    static const char *const locks[] = {
        "format: 1\ncomponents:\n  a: {source: a, version: 1.10, channel: 1.x}\n"};
    static const char *const helmfiles[] = {
        "repositories: [{name: r, url: r.test, oci: true}]\ntemplates: {t: {values: [{a: '{{`{{ .Release.Name }}`}}'}]}}\n"
        "---\nreleases:\n{{ if 1 }}\n- {name: a, chart: r/a, version: 1.2, inherit: [{template: t}], condition: a.on}\n"
        "- {name: b, chart: ./b, needs: [a], set: [{name: 'c[0]', values: [1]}, {name: d, value: '{{ env }}'}]}\n",
    };
    FUZZ(definitions, definition);
    FUZZ(locks, lock);
    FUZZ(helmfiles, helmfile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_step_spans_the_numbers_that_it_leaves_open),
        TEST(finds_the_way_between_folders),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
