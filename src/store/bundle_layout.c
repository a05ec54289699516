#include "store/bundle_layout.h"

#include "kube/api_versions.h"

#define PREVIOUS_LOG "-previous.log"

// Every other built-in kind goes by its plural.
static const struct {
    const char *resource;
    const char *name;
} irregular_names[] = {
    {"customresourcedefinitions", "custom-resource-definitions"},
    {"ingressclasses", "ingress-classes"},
    {"ingresses", "ingress"},
    {"networkpolicies", "network-policy"},
    {"persistentvolumeclaims", "pvcs"},
    {"persistentvolumes", "pvs"},
    {"poddisruptionbudgets", "pod-disruption-budgets"},
    {"resourcequotas", "resource-quota"},
    {"storageclasses", "storage-classes"},
};

// A name from the cluster must not lead out of the folder that the bundle is unpacked into.
static const char *segment(Arena *arena, Text name) {
    return text_among(name, ". ..") ? "_" : text_replace(arena, name, TEXT("/"), TEXT("_")).data;
}

Text bundle_list_path(Arena *arena, const ApiKind *kind, Text namespace) {
    Text name = kind->resource;
    for (size_t index = 0; index < COUNT_OF(irregular_names); index++) {
        name = text_is(kind->resource, irregular_names[index].resource) ? text_of(irregular_names[index].name)
                                                                        : name;
    }
    bool is_custom = !api_group_is_built_in(kind->group);
    return text_format(arena, "%s%s%s%s.json", is_custom ? BUNDLE_CUSTOM : BUNDLE_RESOURCES,
                       segment(arena, is_custom ? api_kind_definition_id(arena, kind).name : name),
                       namespace.length ? "/" : "", segment(arena, namespace));
}

const ApiKind *bundle_list_kind(const Discovery *discovery, Text path, Text *namespace) {
    Text name = text_without_prefix(text_without_prefix(path, TEXT(BUNDLE_CUSTOM)), TEXT(BUNDLE_RESOURCES));
    if (name.length == path.length || !text_ends_with(name, TEXT(".json"))) {
        return NULL;
    }
    text_cut(text_without_suffix(name, TEXT(".json")), TEXT("/"), &name, namespace);
    for (size_t index = 0; index < COUNT_OF(irregular_names); index++) {
        name = text_is(name, irregular_names[index].name) ? text_of(irregular_names[index].resource) : name;
    }
    const ApiKind *kind = discovery_lookup(discovery, name);
    return kind && kind->namespaced == (namespace->length > 0) ? kind : NULL;
}

Text bundle_log_path(Arena *arena, LogId id) {
    return text_format(arena, BUNDLE_LOGS "%s/%s/%s%s", segment(arena, id.namespace), segment(arena, id.pod),
                       segment(arena, id.container), id.previous ? PREVIOUS_LOG : ".log");
}

// A log collector of troubleshoot.sh writes <collector>/<pod>/<container>.log, which is a link to this.
bool bundle_log_id(Text path, LogId *id) {
    Text rest = text_without_prefix(path, TEXT(BUNDLE_LOGS));
    if (rest.length == path.length || !text_ends_with(rest, TEXT(".log")) ||
        !text_next(&rest, '/', &id->namespace) || !text_next(&rest, '/', &id->pod)) {
        return false;
    }
    id->previous = text_ends_with(rest, TEXT(PREVIOUS_LOG));
    id->container = text_without_suffix(rest, id->previous ? TEXT(PREVIOUS_LOG) : TEXT(".log"));
    return true;
}

Value *discovery_to_value(Arena *arena, const Discovery *discovery) {
    Value *lists = value_new_list(arena);
    Value *list = NULL;
    for (size_t index = 0; index < discovery->kinds.count; index++) {
        const ApiKind *kind = discovery->kinds.items[index];
        if (!text_equal(value_text_at(list, "groupVersion"), kind->api_version)) {
            list = value_new_map(arena);
            value_set_text(arena, list, "groupVersion", kind->api_version);
            value_set(arena, list, "resources", value_new_list(arena));
            value_push(arena, lists, list);
        }
        Value *entry = value_new_map(arena);
        Value *verbs = value_new_list(arena);
        if (kind->listable) {
            value_push(arena, verbs, value_new_string(arena, TEXT("list")));
        }
        value_set_text(arena, entry, "name", kind->resource);
        value_set_text(arena, entry, "kind", kind->kind);
        value_set(arena, entry, "namespaced", value_new_boolean(arena, kind->namespaced));
        value_set(arena, entry, "verbs", verbs);
        value_set(arena, entry, "shortNames", value_new_texts(arena, &kind->short_names));
        value_push(arena, value_at(list, "resources"), entry);
    }
    return lists;
}

Discovery *discovery_from_value(Arena *arena, const Value *value) {
    Discovery *discovery = discovery_new(arena);
    for (size_t list = 0; list < value_length(value); list++) {
        Text api_version = value_text_at(value->items[list], "groupVersion");
        const Value *entries = value_at(value->items[list], "resources");
        for (size_t index = 0; index < value_length(entries); index++) {
            const Value *entry = entries->items[index];
            ApiKind kind = {.group = api_version_group(api_version),
                            .version = api_version_version(api_version),
                            .api_version = api_version,
                            .kind = value_text_at(entry, "kind"),
                            .resource = value_text_at(entry, "name"),
                            .short_names = value_texts(arena, value_at(entry, "shortNames")),
                            .namespaced = value_true_at(entry, "namespaced"),
                            .listable = value_has_text(value_at(entry, "verbs"), TEXT("list"))};
            if (!text_contains(kind.resource, TEXT("/"))) {
                discovery_add(discovery, kind);
            }
        }
    }
    return discovery;
}
