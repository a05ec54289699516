#include "kube/api_versions.h"

#include "kube/schema_table.h"

int api_newest_minor(void) {
    return built_in_newest_minor();
}

static ApiState state_of(const BuiltInKind *kind, int minor) {
    minor = minor ? minor : api_newest_minor();
    if (kind->removed && minor >= kind->removed) {
        return API_REMOVED;
    }
    if (kind->served & built_in_minors(minor)) {
        return API_SERVED;
    }
    return kind->available & built_in_minors(minor) ? API_OPTIONAL : API_NOT_YET;
}

static Text group_of(const BuiltInKind *kind) {
    return api_version_group(built_in_word(kind->api_version));
}

static ApiKind api_kind_of(Arena *arena, const BuiltInKind *kind) {
    Text api_version = built_in_word(kind->api_version);
    ApiKind result = {
        .group = api_version_group(api_version),
        .version = api_version_version(api_version),
        .api_version = api_version,
        .kind = built_in_word(kind->kind),
        .resource = built_in_word(kind->resource),
        .namespaced = kind->namespaced,
        .listable = kind->listable,
    };
    Text rest = built_in_word(kind->short_names);
    Text name;
    while (text_next(&rest, '|', &name)) {
        VECTOR_PUSH(arena, &result.short_names, name);
    }
    return result;
}

Discovery *api_built_in_discovery(Arena *arena, int minor) {
    Discovery *discovery = discovery_new(arena);
    discovery->minor = minor ? minor : api_newest_minor();
    discovery->git_version = text_format(arena, "v1.%d.0", discovery->minor);
    for (size_t index = 0; index < built_in_kind_count(); index++) {
        const BuiltInKind *kind = built_in_kind_at(index);
        if (state_of(kind, minor) != API_SERVED) {
            continue;
        }
        discovery_add(discovery, api_kind_of(arena, kind));
        if (!texts_contain(&discovery->api_versions, built_in_word(kind->api_version))) {
            VECTOR_PUSH(arena, &discovery->api_versions, built_in_word(kind->api_version));
        }
    }
    return discovery;
}

bool api_built_in_scope(Text group, Text kind, bool *namespaced) {
    for (size_t index = 0; index < built_in_kind_count(); index++) {
        const BuiltInKind *known = built_in_kind_at(index);
        if (built_in_word_is(known->kind, kind) && text_equal(group_of(known), group)) {
            *namespaced = known->namespaced;
            return true;
        }
    }
    return false;
}

bool api_group_is_built_in(Text group) {
    // A CRD's group needs a dot.
    if (!text_contains(group, TEXT("."))) {
        return true;
    }
    for (size_t index = 0; text_ends_with(group, TEXT(".k8s.io")) && index < built_in_kind_count(); index++) {
        if (text_equal(group_of(built_in_kind_at(index)), group)) {
            return true;
        }
    }
    return false;
}

ApiLife api_life(Text api_version, Text kind, int minor) {
    const BuiltInKind *known = built_in_kind_find(api_version, kind);
    if (!known) {
        return (ApiLife){API_UNKNOWN};
    }
    return (ApiLife){
        .state = state_of(known, minor),
        .introduced = built_in_first_minor(known->available),
        .deprecated = known->deprecated,
        .removed = known->removed,
    };
}

Text api_successor(Text api_version, Text kind, int minor) {
    Text group = api_version_group(api_version);
    Text elsewhere = {0};
    for (size_t index = 0; index < built_in_kind_count(); index++) {
        const BuiltInKind *known = built_in_kind_at(index);
        if (!built_in_word_is(known->kind, kind) || state_of(known, minor) != API_SERVED) {
            continue;
        }
        if (text_equal(group_of(known), group) && !text_is(group, "extensions")) {
            return built_in_word(known->api_version);
        }
        if (!text_is(group_of(known), "extensions")) {
            elsewhere = text_or(elsewhere, built_in_word(known->api_version));
        }
    }
    return elsewhere;
}

Text api_nearest_kind(Text kind) {
    SCRATCH(scratch);
    Texts kinds = {0};
    for (size_t index = 0; index < built_in_kind_count(); index++) {
        VECTOR_PUSH(scratch, &kinds, built_in_word(built_in_kind_at(index)->kind));
    }
    return texts_contain(&kinds, kind) ? TEXT("") : texts_nearest(&kinds, kind);
}
