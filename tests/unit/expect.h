// cmocka, with assertions for Text and trees. A test gets an arena as `*state`:
//
//     const struct CMUnitTest tests[] = {TEST(reads_numbers)};
#pragma once

#include "value/value.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define TEST(function) cmocka_unit_test_setup_teardown(function, expect_set_up, expect_tear_down)

#define assert_text(text, expected) expect_text((text), text_of(expected), __FILE__, __LINE__)
#define assert_contains(string, part) expect_contains((string), (part), __FILE__, __LINE__)

// Compares with compact JSON, in the order of insertion.
#define assert_json(value, expected) expect_json((value), (expected), __FILE__, __LINE__)

// The first document of YAML that must be valid.
Value *parse_yaml(Arena *arena, const char *yaml);

int expect_set_up(void **state);
int expect_tear_down(void **state);
void expect_text(Text text, Text expected, const char *file, int line);
void expect_contains(const char *string, const char *part, const char *file, int line);
void expect_json(const Value *value, const char *expected, const char *file, int line);
