#include "expect.h"
#include "fuzz.h"

#include "kube/image_reference.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void normalises_as_a_container_runtime_does(void **state) {
    static const char *const cases[][2] = {
        {"shop", DOCKER_HUB "/library/shop:latest"},
        {"team/shop:1.0", DOCKER_HUB "/team/shop:1.0"},
        {"localhost/shop", "localhost/shop:latest"},
        {"mirror:5000/a/b/shop:1.0", "mirror:5000/a/b/shop:1.0"},
        {"Registry.Example/shop:1.0", "registry.example/shop:1.0"},
        {"Mirror/shop:1.0", "Mirror/shop:1.0"},
        {"[::1]:5000/shop:1.0", "[::1]:5000/shop:1.0"},
        {"registry.example/shop@" DIGEST, "registry.example/shop@" DIGEST},
        {"registry.example/shop:1.0@" DIGEST, "registry.example/shop:1.0@" DIGEST},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ImageReference reference;
        assert_true(image_parse(*state, text_of(cases[index][0]), &reference));
        assert_text(image_format(*state, &reference), cases[index][1]);
    }
}

static void refuses_what_a_container_runtime_refuses(void **state) {
    static const char *const cases[] = {
        "",       "Shop",     "shop:",          "shop:-1",           "a//b",
        "a/../b", "shop 1.0", "shop@sha256:12", "https://host/shop", "shop:1:2"};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ImageReference reference;
        assert_false(image_parse(*state, text_of(cases[index]), &reference));
    }
}

// Each part goes into a URL as it is.
static void image_reference(Arena *arena, Text input) {
    ImageReference reference;
    image_written_name(input);
    if (!image_parse(arena, input, &reference)) {
        return;
    }
    Text full = image_format(arena, &reference);
    for (size_t index = 0; index < full.length; index++) {
        assert_true(full.data[index] > ' ' && !strchr("?#%\\", full.data[index]));
    }
    assert_false(text_contains(reference.repository, TEXT("..")));
    ImageReference again;
    if (image_parse(arena, full, &again)) {
        assert_text(image_format(arena, &again), full.data);
    }
}

static void survives_any_text(void **state) {
    (void)state;
    static const char *const samples[] = {"shop", "a.b:5000/c_d/e--f:v1.2_3", "[::1]:80/shop",
                                          ("localhost/shop:1@" DIGEST)};
    FUZZ(samples, image_reference);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(normalises_as_a_container_runtime_does),
                                       TEST(refuses_what_a_container_runtime_refuses),
                                       TEST(survives_any_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
