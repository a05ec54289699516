#include "kube/release.h"

#include "kube/api_versions.h"
#include "value/yaml.h"

Release *release_new(Arena *arena, Text name, Text namespace, ReleaseFormat format) {
    Release *release = ARENA_NEW(arena, Release);
    *release = (Release){.arena = arena,
                         .name = name,
                         .namespace = namespace,
                         .format = format,
                         .index = {.arena = arena},
                         .definitions = {.arena = arena}};
    return release;
}

static Finding *add_fault(Release *release, Findings *findings, Location location, const char *message) {
    Finding *finding = findings_add(findings, "syntax", SEVERITY_ERROR, "%s", message);
    finding->location = location;
    release->incomplete = true;
    return finding;
}

static bool has_text(Release *release, const Value *document, const char *path, Findings *findings) {
    const Value *field = value_at(document, path);
    if (value_text(field).length) {
        return true;
    }
    Location location = value_location(field ? field : document);
    if (!value_is_empty(field)) {
        Text message =
            text_format(release->arena, "%s must be a string, but is %s", path, value_kind_name(field));
        finding_set_fix(add_fault(release, findings, location, message.data), "put the value in quotes");
        return false;
    }
    Text message = text_format(release->arena, "the document is not a Kubernetes object: it has no %s", path);
    Finding *finding = add_fault(release, findings, location, message.data);
    if (text_is(text_of(path), "metadata.name") && value_at(document, "metadata.generateName")) {
        finding->message = TEXT("the object has only a generateName, so a later upgrade could not find it");
        finding_set_fix(finding, "give it a metadata.name");
    } else {
        finding_set_fix(finding, "add %s, or move the document out of the release", path);
    }
    return false;
}

static bool is_list(const Value *document) {
    const Value *items = value_at(document, "items");
    return text_ends_with(value_text_at(document, "kind"), TEXT("List")) &&
           (value_is(items, VALUE_LIST) || !value_at(document, "metadata.name"));
}

// The items of a typed list, such as a ConfigMapList, may leave their type to the list.
static void inherit_type(Arena *arena, const Value *list, Value *item) {
    Text kind = text_without_suffix(value_text_at(list, "kind"), TEXT("List"));
    if (kind.length && value_is(item, VALUE_MAP) && !value_at(item, "kind") &&
        !value_at(item, "apiVersion")) {
        value_set_text(arena, item, "apiVersion", value_text_at(list, "apiVersion"));
        value_set_text(arena, item, "kind", kind);
    }
}

static void add_list(Release *release, const Value *list, Findings *findings) {
    const Value *items = value_is(list, VALUE_LIST) ? list : value_at(list, "items");
    if (!value_is(items, VALUE_LIST) &&
        (!value_is(items, VALUE_NULL) || (!items && value_member_count(list) > 3))) {
        add_fault(release, findings, value_location(items ? items : list), "a List needs a list under items");
    }
    for (size_t index = 0; index < value_length(items); index++) {
        inherit_type(release->arena, list, items->items[index]);
        release_add_document(release, items->items[index], findings);
    }
}

// Helm lets the server name a hook.
static bool is_generated_hook(const Release *release, const Value *document) {
    return release->format == RELEASE_CHART && object_annotation(document, "helm.sh/hook").length &&
           value_text_at(document, "metadata.generateName").length;
}

void release_add_document(Release *release, Value *document, Findings *findings) {
    if (value_is(document, VALUE_NULL) || (value_is(document, VALUE_MAP) && !document->count)) {
        return;
    }
    if (value_is(document, VALUE_LIST) || is_list(document)) {
        add_list(release, document, findings);
    } else if (!value_is(document, VALUE_MAP)) {
        Text message = text_format(release->arena, "the document is %s, not a Kubernetes object",
                                   value_kind_name(document));
        add_fault(release, findings, value_location(document), message.data);
    } else if (has_text(release, document, "kind", findings) &&
               has_text(release, document, "apiVersion", findings) &&
               (is_generated_hook(release, document) ||
                has_text(release, document, "metadata.name", findings))) {
        VECTOR_PUSH(release->arena, &release->objects, object_new(release->arena, document));
    }
}

bool release_report_repeated(const RepeatedKeys *keys, Findings *findings) {
    bool loses_object = false;
    for (size_t index = 0; index < keys->count; index++) {
        const RepeatedKey *repeated = &keys->items[index];
        // Two kinds in one map are two objects with no "---" between them, and the first would be lost.
        bool merged = text_is(repeated->key, "kind") && repeated->second.column == 1;
        Finding *finding = findings_add(findings, "syntax", merged ? SEVERITY_ERROR : SEVERITY_WARNING,
                                        "the key %.*s stands twice in one map, and only the last counts",
                                        TEXT_ARG(repeated->key));
        finding->location = location_resolve(repeated->second);
        finding->related = location_resolve(repeated->first);
        finding->related_label = TEXT("this one is ignored");
        finding_set_fix(finding,
                        merged ? "put a line with --- between the two objects" : "remove one of them");
        loses_object = loses_object || merged;
    }
    return loses_object;
}

void release_add_file(Release *release, const SourceFile *file, Findings *findings) {
    Values documents = {0};
    RepeatedKeys repeated = {0};
    Error error;
    if (!yaml_parse_file(release->arena, file, &documents, &repeated, &error)) {
        add_fault(release, findings, location_resolve(error.location), error.message);
    }
    release->incomplete = release_report_repeated(&repeated, findings) || release->incomplete;
    for (size_t index = 0; index < documents.count; index++) {
        release_add_document(release, documents.items[index], findings);
    }
}

const Object *release_find_definition(const Release *release, Text group, Text kind) {
    return release ? object_table_get(&release->definitions, (ObjectId){.group = group, .kind = kind}) : NULL;
}

static void index_definitions(Release *release) {
    for (size_t index = 0; index < release->objects.count; index++) {
        Object *object = release->objects.items[index];
        if (object_is(object, KIND_DEFINITION)) {
            ObjectId defined = {.group = value_text_at(object->value, "spec.group"),
                                .kind = value_text_at(object->value, "spec.names.kind")};
            object_table_put(&release->definitions, defined, object);
        }
    }
}

static bool is_namespaced(const Release *release, const Releases *graph, const Discovery *discovery,
                          ObjectId id) {
    const Object *definition = release_find_definition(release, id.group, id.kind);
    for (size_t index = 0; !definition && !api_group_is_built_in(id.group) && index < graph->count; index++) {
        definition = release_find_definition(graph->items[index], id.group, id.kind);
    }
    if (definition) {
        return !text_is(value_text_at(definition->value, "spec.scope"), "Cluster");
    }
    const ApiKind *served = discovery_find(discovery, id.group, TEXT(""), id.kind);
    if (served) {
        return served->namespaced;
    }
    bool namespaced = true;
    return !api_built_in_scope(id.group, id.kind, &namespaced) || namespaced;
}

// Says whether the object stays in the release.
static bool index_object(Release *release, Object *object) {
    const Object *first = object_table_get(&release->index, object->id);
    if (!first || (first->role != ROLE_MAIN && object->role == ROLE_MAIN)) {
        object_table_put(&release->index, object->id, object);
        return true;
    }
    if (object->role == ROLE_HOOK || first->role == ROLE_HOOK || object->role != first->role) {
        return true;
    }
    VECTOR_PUSH(release->arena, &release->duplicates, object);
    return false;
}

// Every rule looks at every object's kind, which is quick only while the text stays in the processor's cache.
static void share(Table *shared, Text *text) {
    const char *first = table_get(shared, *text);
    if (first) {
        text->data = first;
    } else {
        table_put(shared, *text, (char *)text->data);
    }
}

static void index_objects(Release *release, const Releases *graph, const Discovery *discovery) {
    release->index = (Table){.arena = release->arena};
    SCRATCH(scratch);
    Table shared = {.arena = scratch};
    size_t kept = 0;
    for (size_t index = 0; index < release->objects.count; index++) {
        Object *object = release->objects.items[index];
        share(&shared, &object->id.kind);
        share(&shared, &object->id.group);
        share(&shared, &object->api_version);
        Text namespace = text_or(value_text_at(object->value, "metadata.namespace"), release->namespace);
        object->id.namespace = is_namespaced(release, graph, discovery, object->id) ? namespace : TEXT("");
        if (index_object(release, object)) {
            release->objects.items[kept++] = object;
        }
    }
    release->objects.count = kept;
}

void releases_resolve(const Releases *graph, const Discovery *discovery) {
    for (size_t index = 0; index < graph->count; index++) {
        index_definitions(graph->items[index]);
    }
    for (size_t index = 0; index < graph->count; index++) {
        index_objects(graph->items[index], graph, discovery);
    }
}

void release_resolve(Release *release, const Discovery *discovery) {
    releases_resolve(&(Releases){&release, 1, 1}, discovery);
}

Text release_key(Arena *arena, Text namespace, Text name) {
    return text_format(arena, "%.*s/%.*s", TEXT_ARG(namespace), TEXT_ARG(name));
}

bool release_is_named(const Release *release, Text name) {
    Text namespace;
    Text own;
    return text_cut(name, TEXT("/"), &namespace, &own)
               ? text_equal(namespace, release->namespace) && text_equal(own, release->name)
               : text_equal(name, release->name);
}

Object *release_find(const Release *release, ObjectId id) {
    return release ? object_table_get(&release->index, id) : NULL;
}

Release *releases_find(const Releases *releases, Text name, Text namespace, ReleaseFormat format) {
    for (size_t index = 0; releases && index < releases->count; index++) {
        Release *release = releases->items[index];
        if (text_equal(release->name, name) && text_equal(release->namespace, namespace) &&
            release->format == format) {
            return release;
        }
    }
    return NULL;
}

const Value *release_wish(const Release *release, const char *name) {
    return release && release->format == RELEASE_MANIFESTS ? value_at(release->config, name) : NULL;
}

bool release_leads(const Release *release) {
    return value_true_at(release_wish(release, "leads"), "");
}
