#include "kube/discovery.h"

Discovery *discovery_new(Arena *arena) {
    Discovery *discovery = ARENA_NEW(arena, Discovery);
    discovery->arena = arena;
    discovery->index.arena = arena;
    return discovery;
}

static Text kind_key(Arena *arena, Text group, Text version, Text kind) {
    return object_id_key(arena, (ObjectId){.kind = kind, .namespace = group, .name = version});
}

void discovery_add(Discovery *discovery, ApiKind kind) {
    if (discovery_find(discovery, kind.group, kind.version, kind.kind)) {
        return;
    }
    ApiKind *kept = ARENA_NEW(discovery->arena, ApiKind);
    *kept = kind;
    VECTOR_PUSH(discovery->arena, &discovery->kinds, kept);
    table_put(&discovery->index, kind_key(discovery->arena, kind.group, kind.version, kind.kind), kept);
    if (!discovery_find(discovery, kind.group, TEXT(""), kind.kind)) {
        table_put(&discovery->index, kind_key(discovery->arena, kind.group, TEXT(""), kind.kind), kept);
    }
}

const ApiKind *discovery_find(const Discovery *discovery, Text group, Text version, Text kind) {
    if (!discovery) {
        return NULL;
    }
    SCRATCH(scratch);
    return table_get(&discovery->index, kind_key(scratch, group, version, kind));
}

const ApiKind *discovery_lookup(const Discovery *discovery, Text name) {
    Text group;
    bool grouped = text_cut(name, TEXT("."), &name, &group);
    const ApiKind *found = NULL;
    for (size_t index = 0; discovery && index < discovery->kinds.count; index++) {
        const ApiKind *kind = discovery->kinds.items[index];
        bool named = text_equal_fold(name, kind->kind) || text_equal_fold(name, kind->resource) ||
                     texts_contain(&kind->short_names, name);
        // The core group wins, as in kubectl.
        if (named && (!grouped || text_equal(group, kind->group)) && (!found || !kind->group.length)) {
            found = kind;
        }
    }
    return found;
}

bool discovery_group_failed(const Discovery *discovery, Text group) {
    for (size_t index = 0; discovery && index < discovery->failed_api_versions.count; index++) {
        if (text_equal(api_version_group(discovery->failed_api_versions.items[index]), group)) {
            return true;
        }
    }
    return false;
}

ObjectId api_kind_definition_id(Arena *arena, const ApiKind *kind) {
    Text name = text_format(arena, "%.*s.%.*s", TEXT_ARG(kind->resource), TEXT_ARG(kind->group));
    return OBJECT_ID("apiextensions.k8s.io", "CustomResourceDefinition", TEXT(""), name);
}

ApiKind api_kind_of_definition(Arena *arena, const Value *definition, Text version) {
    Text group = value_text_at(definition, "spec.group");
    return (ApiKind){
        .group = group,
        .version = version,
        .api_version = text_format(arena, "%.*s/%.*s", TEXT_ARG(group), TEXT_ARG(version)),
        .kind = value_text_at(definition, "spec.names.kind"),
        .resource = value_text_at(definition, "spec.names.plural"),
        .short_names = value_texts(arena, value_at(definition, "spec.names.shortNames")),
        .namespaced = !text_is(value_text_at(definition, "spec.scope"), "Cluster"),
        .listable = true,
    };
}

Text kind_plural(Arena *arena, Text kind) {
    Text word = text_lower(arena, kind);
    Text ending = text_from(word, word.length < 2 ? 0 : word.length - 2);
    if (text_is(word, "endpoints")) {
        return word;
    }
    if (text_ends_with(word, TEXT("y")) && !text_among(ending, "ay ey oy uy")) {
        return text_format(arena, "%.*sies", TEXT_ARG(text_without_suffix(word, TEXT("y"))));
    }
    bool hisses =
        text_ends_with(word, TEXT("s")) || text_ends_with(word, TEXT("x")) || text_among(ending, "ch sh");
    return text_format(arena, "%s%s", word.data, hisses ? "es" : "s");
}

Text qualified_resource(Arena *arena, Text group, Text resource) {
    return text_format(arena, "%.*s%s%.*s", TEXT_ARG(resource), group.length ? "." : "", TEXT_ARG(group));
}
