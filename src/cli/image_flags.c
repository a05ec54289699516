#include "cli/image_flags.h"

#include "kube/mirror.h"

#include <stdlib.h>

#define SKIP_VARIABLE "REFIT_SKIP_REGISTRIES"

const FlagGroup mirror_flags = {
    "Mirrors",
    (const Flag[]){
        {"mirror", 0, "FROM=TO", "pull the images below FROM (* is all) from TO; remembered until FROM="},
        {0},
    },
};

const FlagGroup image_flags = {
    "Images",
    (const Flag[]){
        {"registry", 0, "HOST", "every image has to come from this registry, or this path in it"},
        {"check-images", 0, NULL, "look new images up in their registries (the default with a cluster)"},
        {"no-image-check", 0, NULL, "contact no registry about images"},
        {"skip-registry", 0, "HOST", "do not ask this one, which only the nodes reach; also $" SKIP_VARIABLE},
        {"registry-timeout", 0, "DURATION",
         "how long a registry may take to first answer (default: under 2s)"},
        {0},
    },
};

bool cli_mirrors(const Invocation *invocation, const Value **mirrors, Error *error) {
    Texts rules = flag_texts(invocation, "mirror");
    Value *map = rules.count ? value_new_map(invocation->arena) : NULL;
    for (size_t index = 0; index < rules.count; index++) {
        if (!mirrors_add(invocation->arena, map, rules.items[index], error)) {
            return error_wrap(error, "--mirror");
        }
    }
    *mirrors = map;
    return true;
}

bool cli_registry_access(const Invocation *invocation, RegistryOptions *access, Error *error) {
    *access = (RegistryOptions){.registry_config = flag_text(invocation, "registry-config"),
                                .authority_file = flag_text(invocation, "ca-file"),
                                .insecure = flag_on(invocation, "insecure-skip-tls-verify"),
                                .plain_http = flag_on(invocation, "plain-http")};
    return flag_duration(invocation, "registry-timeout", &access->contact_timeout, error);
}

static bool add_places(Arena *arena, Text list, Texts *places, Error *error) {
    for (Text written; text_next(&list, ',', &written);) {
        Text place;
        if (!image_place_parse(arena, text_trim(written), &place, error)) {
            return false;
        }
        VECTOR_PUSH(arena, places, place);
    }
    return true;
}

bool cli_image_places(const Invocation *invocation, const char *flag, Texts *places, Error *error) {
    Texts lists = flag_texts(invocation, flag);
    return add_places(invocation->arena, text_join(invocation->arena, &lists, TEXT(",")), places, error) ||
           error_wrap(error, "--%s", flag);
}

bool cli_image_options(const Invocation *invocation, bool look_up, ImageOptions *options, Error *error) {
    Arena *arena = invocation->arena;
    look_up = flag_given(invocation, "check-images") ? flag_on(invocation, "check-images") : look_up;
    *options = (ImageOptions){.look_up = look_up && !flag_on(invocation, "no-image-check")};
    if (flag_given(invocation, "registry") &&
        !image_place_parse(arena, flag_text(invocation, "registry"), &options->registry, error)) {
        return error_wrap(error, "--registry");
    }
    if (!add_places(arena, text_of(getenv(SKIP_VARIABLE)), &options->skipped, error)) {
        return error_wrap(error, SKIP_VARIABLE);
    }
    return cli_image_places(invocation, "skip-registry", &options->skipped, error) &&
           cli_registry_access(invocation, &options->access, error);
}
