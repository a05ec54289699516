#include "expect.h"

#include "value/yaml.h"

Value *parse_yaml(Arena *arena, const char *yaml) {
    Error error;
    Value *value = yaml_parse_first(arena, source_file_new(arena, TEXT("test.yaml"), text_of(yaml)), &error);
    if (!value) {
        fail_msg("%s in: %s", error.message, yaml);
    }
    return value;
}

int expect_set_up(void **state) {
    *state = arena_new();
    return 0;
}

int expect_tear_down(void **state) {
    arena_free(*state);
    return 0;
}

void expect_text(Text text, Text expected, const char *file, int line) {
    if (!text_equal(text, expected)) {
        print_error("     got: %.*s\nexpected: %.*s\n", TEXT_ARG(text), TEXT_ARG(expected));
        _fail(file, line);
    }
}

void expect_contains(const char *string, const char *part, const char *file, int line) {
    if (!strstr(string, part)) {
        print_error("\"%s\" lacks \"%s\"\n", string, part);
        _fail(file, line);
    }
}

void expect_json(const Value *value, const char *expected, const char *file, int line) {
    SCRATCH(scratch);
    expect_text(json_text(scratch, value), text_of(expected), file, line);
}
