#include "expect.h"
#include "fuzz.h"

#include "base/codec.h"
#include "store/record_secrets.h"

static Record *record_holding(Arena *arena, Text data) {
    Release *release = release_new(arena, TEXT("app"), TEXT("shop"), RELEASE_MANIFESTS);
    Value *document = parse_yaml(arena, "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}}");
    value_set_text(arena, value_ensure_map(arena, document, "data"), "key", data);
    release_add_document(release, document, &(Findings){.arena = arena});
    release_resolve(release, NULL);
    Record *record = record_new(arena, release, 3, 0);
    record_set_status(arena, record, "deployed", TEXT("done"));
    return record;
}

static void comes_back_whole_at_any_size(void **state) {
    static const size_t sizes[] = {10, 1500000};
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        Text data = base64_encode(*state, random_bytes(*state, sizes[index]));
        Values parts = {0};
        Record *read =
            record_from_secret(*state, record_to_secret(*state, record_holding(*state, data), &parts));
        assert_int_equal(parts.count, 2 * index);
        Error error;
        assert_true(record_decode(*state, read, &parts, &error));
        const Release *release = record_release(*state, read, NULL, &error);
        assert_true(text_equal(value_text_at(release->objects.items[0]->value, "data.key"), data));
        assert_int_equal(read->revision, 3);
        if (parts.count) {
            parts.count--;
            assert_false(record_decode(*state, read, &parts, &error));
            assert_contains(error.message, "one of its parts is missing");
        }
    }
}

// Anyone who may write a Secret can put anything there.
static void release_record(Arena *arena, Text input) {
    Values parts = {0};
    Value *secret = parse_yaml(arena, "metadata: {name: sh.helm.release.v1.app.v1, namespace: shop,"
                                      " labels: {owner: helm, name: app, version: '1', status: deployed}}");
    value_set_text(arena, value_ensure_map(arena, secret, "data"), "release",
                   base64_encode(arena, base64_encode(arena, input)));
    Record *record = record_from_secret(arena, secret);
    Error error;
    assert_non_null(record);
    if (!record_decode(arena, record, &parts, &error)) {
        assert_contains(error.message, "cannot be read");
        return;
    }
    record->notes = value_at(record->payload, "notes");
    record_findings(record, &(Findings){.arena = arena});
    record_members(arena, record);
    record_chart(arena, record);
    record_time(record);
    record_release(arena, record, NULL, &error);
    assert_true(record_same_content(record, record));
    record_set_status(arena, record, "failed", TEXT("why"));
    assert_text(record_description(record), "why");
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        "{\"info\":{\"last_deployed\":\"2001-09-09T01:46:40Z\",\"status\":\"deployed\"},\"config\":{\"a\":[1]},"
        "\"chart\":{\"metadata\":{\"name\":\"app\",\"version\":\"1.0.0\"}},"
        "\"manifest\":\"---\\napiVersion: v1\\nkind: List\\nitems: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]\"}",
        "{\"hooks\":[{\"name\":\"b\",\"kind\":\"Job\",\"events\":[\"pre-install\"],\"weight\":1,\"last_run\":{},"
        "\"manifest\":\"{apiVersion: batch/v1, kind: Job, metadata: {name: b, annotations: {helm.sh/hook: test}}}\"}]}",
        "{\"members\":[{\"name\":\"c\",\"revision\":2,\"needs\":[\"d\"]}],\"notes\":{\"findings\":[{\"rule\":\"drift\","
        "\"severity\":\"error\",\"object\":{\"kind\":\"Pod\"},\"source\":{\"file\":\"e\",\"line\":1},\"chain\":[{}]}]}}",
    };
    FUZZ(samples, release_record);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(comes_back_whole_at_any_size),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
