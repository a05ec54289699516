#include "expect.h"
#include "fuzz.h"

#include "value/path.h"

static const char POD[] = "metadata: {labels: {app.kubernetes.io/name: web, app: other}}\n"
                          "spec:\n"
                          "  containers:\n"
                          "    - {name: one, env: [{name: A}, {name: B}]}\n"
                          "    - {name: two, ports: [{containerPort: 80}, {containerPort: 81}]}\n";

static void reads_what_is_missing_or_mistyped(void **state) {
    const Value *pod = parse_yaml(*state, POD);
    assert_null(value_at(pod, "spec.containers.name"));
    assert_null(value_at(NULL, "spec"));
    assert_null(value_item(pod, 0));
    assert_text(value_text_at(pod, "metadata"), "");
    assert_int_equal(value_integer_at(pod, "metadata.labels.app", 7), 7);
    assert_int_equal(value_integer(value_new_float(*state, 3), 7), 3);
    assert_int_equal(value_integer(value_new_float(*state, 3.5), 7), 7);
    assert_int_equal(value_integer(value_new_float(*state, 1e30), 7), 7);
}

static void compares_by_content(void **state) {
    static const struct {
        const char *pair;
        bool equal;
    } cases[] = {
        {"[{a: 1, b: 2}, {b: 2, a: 1.0}]", true},
        {"[[1, 2], [2, 1]]", false},
        {"[{a: null}, {}]", false},
        {"[{a: null}, {b: null}]", false},
        {"[1, '1']", false},
        {"[{}, []]", false},
        {"[9007199254740993, 9007199254740992.0]", false},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const Value *pair = parse_yaml(*state, cases[index].pair);
        assert_int_equal(value_equal(value_item(pair, 0), value_item(pair, 1)), cases[index].equal);
    }
}

// A map changes from a plain list to a hash table as it grows.
static void keeps_a_map_of_any_size_in_order(void **state) {
    Value *map = value_new_map(*state);
    for (int number = 0; number < 200; number++) {
        value_put(*state, map, text_format(*state, "%d", number), value_new_integer(*state, number));
    }
    Value *copy = value_copy(*state, map);
    for (int number = 0; number < 200; number += 2) {
        assert_true(value_remove(copy, text_format(*state, "%d", number)));
    }
    for (int number = 0; number < 200; number++) {
        const char *key = text_format(*state, "%d", number).data;
        assert_int_equal(value_integer_at(map, key, -1), number);
        assert_int_equal(value_integer_at(copy, key, -1), number % 2 ? number : -1);
    }
    assert_text(copy->members[99].key, "199");
}

static void a_detached_tree_outlives_its_source(void **state) {
    Arena *source = arena_new();
    const Value *kept = value_detach(*state, parse_yaml(source, "{key: [text, 0644]}"));
    arena_free(source);
    assert_json(kept, "{\"key\":[\"text\",420]}");
    assert_null(value_location(kept).file);
}

static void selects_by_pattern(void **state) {
    const Value *pod = parse_yaml(*state, POD);
    Values names = value_select(*state, pod, "spec.containers[*].env[*].name");
    assert_int_equal(names.count, 2);
    assert_text(value_text(names.items[1]), "B");
    assert_text(value_path_to(*state, pod, names.items[1]), "spec.containers[0].env[1].name");
    assert_int_equal(value_select(*state, pod, "metadata.labels.*").count, 2);
}

static void follows_a_path_as_far_as_it_exists(void **state) {
    static const char *const cases[][2] = {
        {"metadata.labels[app.kubernetes.io/name]", "metadata.labels[app.kubernetes.io/name]"},
        {".metadata.labels.app.kubernetes.io/name", "metadata.labels[app.kubernetes.io/name]"},
        {".spec.containers[name=\"two\"].ports[containerPort=81,protocol=\"TCP\"]",
         "spec.containers[1].ports[1]"},
        {"spec.containers[0].image", "spec.containers[0]"},
        {"spec.containers[-1]", "spec.containers"},
        {"status", ""},
    };
    const Value *pod = parse_yaml(*state, POD);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_text(value_path_to(*state, pod, value_nearest(pod, text_of(cases[index][0]))),
                    cases[index][1]);
    }
}

static void field_path(Arena *arena, Text input) {
    const Value *pod = parse_yaml(arena, POD);
    const Value *node = value_nearest(pod, input);
    assert_ptr_equal(value_nearest(pod, value_path_to(arena, pod, node)), node);
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        "metadata.labels[app.kubernetes.io/name]", "spec.containers[0].env[1]",
        ".spec.containers[name=\"two\"].ports[containerPort=81,protocol=\"TCP\"]"};
    FUZZ(samples, field_path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(reads_what_is_missing_or_mistyped),
        TEST(compares_by_content),
        TEST(keeps_a_map_of_any_size_in_order),
        TEST(a_detached_tree_outlives_its_source),
        TEST(selects_by_pattern),
        TEST(follows_a_path_as_far_as_it_exists),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
