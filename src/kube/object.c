#include "kube/object.h"

#include "base/buffer.h"

Object *object_new(Arena *arena, Value *value) {
    Object *object = ARENA_NEW(arena, Object);
    const Value *metadata = value_at(value, "metadata");
    object->value = value;
    object->api_version = value_text_at(value, "apiVersion");
    object->id = (ObjectId){api_version_group(object->api_version), value_text_at(value, "kind"),
                            value_text_at(metadata, "namespace"), value_text_at(metadata, "name")};
    return object;
}

Text api_version_group(Text api_version) {
    Text group;
    Text version;
    return text_cut(api_version, TEXT("/"), &group, &version) ? group : TEXT("");
}

Text api_version_version(Text api_version) {
    Text group;
    Text version;
    return text_cut(api_version, TEXT("/"), &group, &version) ? version : api_version;
}

Text object_id_lasting_group(ObjectId id) {
    if (!text_equal(id.group, TEXT("extensions"))) {
        return id.group;
    }
    if (text_among(id.kind, "Deployment DaemonSet ReplicaSet")) {
        return TEXT("apps");
    }
    if (text_among(id.kind, "Ingress NetworkPolicy")) {
        return TEXT("networking.k8s.io");
    }
    return text_is(id.kind, "PodSecurityPolicy") ? TEXT("policy") : id.group;
}

bool object_id_equal(ObjectId left, ObjectId right) {
    return text_equal(left.name, right.name) && text_equal(left.kind, right.kind) &&
           text_equal(left.namespace, right.namespace) &&
           text_equal(object_id_lasting_group(left), object_id_lasting_group(right));
}

static size_t key_length(ObjectId id) {
    return object_id_lasting_group(id).length + id.kind.length + id.namespace.length + id.name.length + 4;
}

static Text write_key(char *key, ObjectId id) {
    const Text parts[] = {object_id_lasting_group(id), id.kind, id.namespace, id.name};
    size_t length = 0;
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        memcpy(key + length, text_data(parts[index]), parts[index].length);
        length += parts[index].length;
        key[length++] = '/';
    }
    return (Text){key, length};
}

Text object_id_key(Arena *arena, ObjectId id) {
    return write_key(arena_allocate(arena, key_length(id) + 1, 1), id);
}

ObjectId object_id_from_key(Text key) {
    ObjectId id = {0};
    text_next(&key, '/', &id.group);
    text_next(&key, '/', &id.kind);
    text_next(&key, '/', &id.namespace);
    id.name = text_without_suffix(key, TEXT("/"));
    return id;
}

ObjectId object_id_copy(Arena *arena, ObjectId id) {
    return (ObjectId){text_copy(arena, id.group), text_copy(arena, id.kind), text_copy(arena, id.namespace),
                      text_copy(arena, id.name)};
}

void *object_table_get(const Table *table, ObjectId id) {
    char key[512];
    if (key_length(id) <= sizeof(key)) {
        return table_get(table, write_key(key, id));
    }
    SCRATCH(scratch);
    return table_get(table, object_id_key(scratch, id));
}

void object_table_put(Table *table, ObjectId id, void *value) {
    table_put(table, object_id_key(table->arena, id), value);
}

Text object_id_describe(Arena *arena, ObjectId id) {
    return text_format(arena, "%.*s %.*s%s%.*s", TEXT_ARG(id.kind), TEXT_ARG(id.namespace),
                       id.namespace.length ? "/" : "", TEXT_ARG(id.name));
}

Text object_id_argument(Arena *arena, ObjectId id) {
    Text kind = text_lower(arena, id.kind);
    return text_shell_word(arena, text_format(arena, "%.*s/%.*s", TEXT_ARG(kind), TEXT_ARG(id.name)));
}

static const struct {
    const char *name;
    const char *kind;
} short_names[] = {
    {"cj", "CronJob"},
    {"cm", "ConfigMap"},
    {"crd", "CustomResourceDefinition"},
    {"deploy", "Deployment"},
    {"ds", "DaemonSet"},
    {"hpa", "HorizontalPodAutoscaler"},
    {"ing", "Ingress"},
    {"ns", "Namespace"},
    {"pdb", "PodDisruptionBudget"},
    {"po", "Pod"},
    {"pv", "PersistentVolume"},
    {"pvc", "PersistentVolumeClaim"},
    {"rs", "ReplicaSet"},
    {"sa", "ServiceAccount"},
    {"sc", "StorageClass"},
    {"sts", "StatefulSet"},
    {"svc", "Service"},
};

static bool names_kind(Text word, Text kind) {
    for (size_t index = 0; index < COUNT_OF(short_names); index++) {
        if (text_is(word, short_names[index].name) && text_is(kind, short_names[index].kind)) {
            return true;
        }
    }
    return text_equal_fold(word, kind) || text_equal_fold(text_without_suffix(word, TEXT("s")), kind) ||
           text_equal_fold(text_without_suffix(word, TEXT("es")), kind) ||
           text_equal_fold(text_without_suffix(word, TEXT("ies")), text_without_suffix(kind, TEXT("y")));
}

bool object_id_matches(ObjectId id, Text argument) {
    Text kind;
    Text rest;
    Text group;
    Text namespace;
    Text name;
    text_cut(argument, TEXT("/"), &kind, &rest);
    if (text_cut(kind, TEXT("."), &kind, &group) && !text_equal(group, id.group)) {
        return false;
    }
    bool qualified = text_cut(rest, TEXT("/"), &namespace, &name) && text_equal(namespace, id.namespace);
    return text_equal(qualified ? name : rest, id.name) && names_kind(kind, id.kind);
}

bool object_id_is(ObjectId id, const char *kinds) {
    for (const char *rest = kinds; (rest = words_after(kinds, rest, id.kind));) {
        Text ending = {rest, (size_t)(strchrnul(rest, ' ') - rest)};
        if ((!ending.length || *rest == '.') &&
            text_equal(text_from(ending, 1), object_id_lasting_group(id))) {
            return true;
        }
    }
    return false;
}

Text object_label(const Value *value, const char *key) {
    return value_text(value_get(value_at(value, "metadata.labels"), text_of(key)));
}

Text object_annotation(const Value *value, const char *key) {
    return value_text(value_get(value_at(value, "metadata.annotations"), text_of(key)));
}

const Value *object_condition(const Value *value, const char *type) {
    return value_find_item(value_at(value, "status.conditions"), "type", text_of(type));
}

bool object_condition_holds(const Value *value, const char *type) {
    return text_is(value_text_at(object_condition(value, type), "status"), "True");
}

const Value *object_controller(const Value *value) {
    const Value *owners = value_at(value, "metadata.ownerReferences");
    for (size_t index = 0; index < value_length(owners); index++) {
        if (value_true_at(owners->items[index], "controller")) {
            return owners->items[index];
        }
    }
    return value_item(owners, 0);
}
