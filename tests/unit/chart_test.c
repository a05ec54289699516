#include "base/archive.h"
#include "expect.h"
#include "fuzz.h"
#include "source/helm/coalesce.h"
#include "source/helm/dependencies.h"
#include "source/helm/manifest.h"
#include "source/helm/remote.h"
#include "source/helm/schema/schema.h"

#define HEAD "apiVersion: v2\nname: app\nversion: 1.0.0\n"

static Chart *load_entries(Arena *arena, ArchiveEntry *items, size_t count, Error *error) {
    Text bytes;
    size_t budget = LIMIT_CHART_BYTES;
    assert_true(archive_write(arena, &(ArchiveEntries){items, count, count}, &bytes, error));
    return chart_from_archive(arena, TEXT("app.tgz"), bytes, &budget, error);
}

static void refuses_a_file_outside_the_chart(void **state) {
    ArchiveEntry entries[] = {{TEXT("app/Chart.yaml"), TEXT(HEAD)}, {TEXT("app/../other"), TEXT("x")}};
    Error error;
    assert_non_null(load_entries(*state, entries, 1, &error));
    assert_null(load_entries(*state, entries, 2, &error));
    assert_contains(error.message, "outside the chart's folder");
}

static void refuses_an_archive_that_is_cut_or_too_large(void **state) {
    ArchiveEntry entry = {TEXT("app/Chart.yaml"), TEXT(HEAD)};
    Text bytes;
    Error error;
    assert_true(archive_write(*state, &(ArchiveEntries){&entry, 1, 1}, &bytes, &error));
    size_t budget = 100;
    assert_null(chart_from_archive(*state, TEXT("app.tgz"), bytes, &budget, &error));
    assert_contains(error.message, "past the limit");
    budget = LIMIT_CHART_BYTES;
    assert_null(
        chart_from_archive(*state, TEXT("app.tgz"), text_slice(bytes, 0, bytes.length / 2), &budget, &error));
    assert_contains(error.message, "cannot read the chart app.tgz");
}

static void chooses_versions_as_helm_does(void **state) {
    (void)state;
    Text items[] = {TEXT("1.2.0"), TEXT("latest"), TEXT("1.10.0+b"), TEXT("2.0.0-rc.1"), TEXT("1.10.0+c")};
    Texts versions = {items, COUNT_OF(items), COUNT_OF(items)};
    static const char *const cases[][2] = {
        {"", "1.10.0+b"}, {"~1.2", "1.2.0"}, {">0.0.0-0", "2.0.0-rc.1"}, {"1.10.0+c", "1.10.0+c"}};
    Error error;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const Text *chosen =
            remote_choose_version(&(RemoteChart){.version = text_of(cases[index][0])}, &versions, &error);
        assert_text(chosen ? *chosen : TEXT("none"), cases[index][1]);
    }
    assert_null(remote_choose_version(&(RemoteChart){.version = TEXT("2.x")}, &versions, &error));
    assert_contains(error.message, "its newest is 2.0.0-rc.1");
}

static void check_metadata(Arena *arena, Text input) {
    ArchiveEntry entries[] = {
        {TEXT("app/Chart.yaml"), input},
        {TEXT("app/charts/child/Chart.yaml"), TEXT("name: child\nversion: 1.0.0\n")},
        {TEXT("app/charts/child/values.yaml"), TEXT("exports: {a: {b: 1}}\nglobal: {c: {d: 1}}\n")}};
    Error error;
    const Chart *chart = load_entries(arena, entries, COUNT_OF(entries), &error);
    chart = chart ? dependencies_resolve(arena, chart, NULL, &error) : NULL;
    if (chart) {
        assert_true(chart_name(chart_from_record(arena, chart_to_record(arena, chart, true))).length);
        coalesce_chart(arena, chart, NULL, NULLS_DELETE, &error);
    }
}

static void survives_any_metadata(void **state) {
    (void)state;
    static const char *const samples[] = {
        HEAD "appVersion: 1.10\nmaintainers: [{name: a}]\nannotations: {a: b}\n",
        HEAD "dependencies:\n- {name: child, version: 1.x, alias: b, condition: 'a.b,c', tags: [t],\n"
             "   import-values: [a, {child: exports.a, parent: x.y}]}\n- {name: child, version: '*'}\n",
    };
    FUZZ(samples, check_metadata);
}

static void check_schema(Arena *arena, Text input) {
    Error error;
    Violations violations = {0};
    JsonSchema *schema =
        json_schema_load(arena, source_file_new(arena, TEXT("values.schema.json"), input), &error);
    if (schema && json_schema_validate(schema, parse_yaml(arena, "{a: [1, x, {b: null}], c: {a: 2.5}}"),
                                       &violations, &error)) {
        for (size_t index = 0; index < violations.count; index++) {
            assert_true(violations.items[index].message.length);
        }
    }
}

static void survives_any_schema(void **state) {
    (void)state;
    static const char *const samples[] = {
        "{\"properties\":{\"a\":{\"prefixItems\":[{\"minimum\":2}],\"contains\":{\"$ref\":\"#/$defs/b\"}}},"
        "\"$defs\":{\"b\":{\"type\":[\"string\"],\"pattern\":\"x\"}},\"unevaluatedProperties\":false}",
        "{\"$schema\":\"http://json-schema.org/draft-07/schema#\",\"$id\":\"http://a/b\",\"required\":[\"z\"],"
        "\"additionalProperties\":{\"anyOf\":[{\"$ref\":\"#\"},{\"items\":[{\"format\":\"uri\"}]}]},\"dependencies\":{\"a\":[\"d\"]}}",
    };
    FUZZ(samples, check_schema);
}

static void splits_documents_where_helm_does(void **state) {
    (void)state;
    Text rest = TEXT("\n---\na: 1\n\n--- # b\nb: ---\n---\n");
    Text document;
    assert_true(manifest_next(&rest, &document));
    assert_text(document, "a: 1");
    assert_true(manifest_next(&rest, &document));
    assert_text(document, "# b\nb: ---");
    assert_false(manifest_next(&rest, &document));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(refuses_a_file_outside_the_chart),
        TEST(refuses_an_archive_that_is_cut_or_too_large),
        TEST(chooses_versions_as_helm_does),
        TEST(survives_any_metadata),
        TEST(survives_any_schema),
        TEST(splits_documents_where_helm_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
