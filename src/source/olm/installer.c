#include "source/olm/installer.h"

Value *installer_shape(const Installer *installer, const char *literal) {
    Error impossible;
    Text json = text_replace(installer->arena, text_of(literal), TEXT("'"), TEXT("\""));
    return json_parse(installer->arena, json, &impossible);
}

Value *installer_add(Installer *installer, const char *api_version, const char *kind, Text namespace,
                     Text name, const Value *origin) {
    Arena *arena = installer->arena;
    Value *value = value_new_map(arena);
    value_place(value, value_location(origin));
    value_set_text(arena, value, "apiVersion", text_of(api_version));
    value_set_text(arena, value, "kind", text_of(kind));
    Value *metadata = value_ensure_map(arena, value, "metadata");
    value_set_text(arena, metadata, "name", name);
    if (namespace.length) {
        value_set_text(arena, metadata, "namespace", namespace);
    }
    Object *object = object_new(arena, value);
    Object *manifest = release_find(installer->release, object->id);
    if (manifest) {
        *manifest = *object;
    } else {
        VECTOR_PUSH(arena, &installer->release->objects, object);
        object_table_put(&installer->release->index, object->id, object);
    }
    return value;
}

void installer_copy(const Installer *installer, Value *to, const Value *from, const char *keys) {
    Text rest = text_of(keys);
    Text key;
    while (text_next(&rest, ' ', &key)) {
        if (!value_is(value_get(from, key), VALUE_NULL)) {
            value_put(installer->arena, to, key, value_copy(installer->arena, value_get(from, key)));
        }
    }
}

void installer_grant(Installer *installer, Grant grant, const Value *origin) {
    Arena *arena = installer->arena;
    const char *kind = grant.namespace.length ? "RoleBinding" : "ClusterRoleBinding";
    Value *binding =
        installer_add(installer, "rbac.authorization.k8s.io/v1", kind, grant.namespace, grant.name, origin);
    Value *role = installer_shape(installer, "{'apiGroup': 'rbac.authorization.k8s.io'}");
    value_set_text(arena, role, "kind", text_of(grant.role_kind));
    value_set_text(arena, role, "name", grant.role);
    value_set(arena, binding, "roleRef", role);
    Value *subjects = installer_shape(installer, "[{'kind': 'ServiceAccount'}]");
    value_set_text(arena, subjects->items[0], "name", grant.account);
    value_set_text(arena, subjects->items[0], "namespace", installer->release->namespace);
    value_set(arena, binding, "subjects", subjects);
}
