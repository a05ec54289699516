#include "source/olm/installer.h"

// OLM names roles by a hash of the version. These names stay, so that an upgrade shows what it grants anew.
static Value *role_rules(Installer *installer, Text namespace, Text account, const Value *origin) {
    Arena *arena = installer->arena;
    const Release *release = installer->release;
    const char *kind = namespace.length ? "Role" : "ClusterRole";
    Text name = text_format(arena, "%.*s:%.*s:%.*s", TEXT_ARG(release->bundle->package),
                            TEXT_ARG(release->namespace), TEXT_ARG(account));
    ObjectId id = {TEXT("rbac.authorization.k8s.io"), text_of(kind), namespace, name};
    const Object *known = release_find(release, id);
    Value *rules = value_at(known ? known->value : NULL, "rules");
    if (!value_is(rules, VALUE_LIST)) {
        rules = value_new_list(arena);
        Value *role = installer_add(installer, "rbac.authorization.k8s.io/v1", kind, namespace, name, origin);
        value_set(arena, role, "rules", rules);
        installer_grant(installer, (Grant){namespace, name, kind, name, account}, origin);
    }
    return rules;
}

static void permit(Installer *installer, Text namespace, const Value *permission) {
    Text account = text_or(value_text_at(permission, "serviceAccountName"), TEXT("default"));
    Text home = installer->release->namespace;
    if (!text_is(account, "default") &&
        !release_find(installer->release, OBJECT_ID("", "ServiceAccount", home, account))) {
        installer_add(installer, "v1", "ServiceAccount", home, account, permission);
    }
    const Value *given = value_at(permission, "rules");
    Value *rules = role_rules(installer, namespace, account, permission);
    for (size_t index = 0; index < value_length(given); index++) {
        value_push(installer->arena, rules, given->items[index]);
    }
}

// An operator has its `permissions` in its own namespace and wherever it watches.
static void permit_where_watched(Installer *installer, const Value *permission) {
    Text home = installer->release->namespace;
    permit(installer, installer->watched.length ? home : TEXT(""), permission);
    Text rest = installer->watched;
    Text namespace;
    while (text_next(&rest, ',', &namespace)) {
        if (!text_equal(namespace, home)) {
            permit(installer, namespace, permission);
        }
    }
    if (!installer->watched.length) {
        Value *more = installer_shape(
            installer,
            "{'rules': [{'apiGroups': [''], 'resources': ['namespaces'], 'verbs': ['get', 'list', 'watch']}]}");
        installer_copy(installer, more, permission, "serviceAccountName");
        permit(installer, TEXT(""), more);
    }
}

void install_permissions(Installer *installer) {
    const Value *local = value_at(installer->csv, "spec.install.spec.permissions");
    for (size_t index = 0; index < value_length(local); index++) {
        permit_where_watched(installer, local->items[index]);
    }
    const Value *global = value_at(installer->csv, "spec.install.spec.clusterPermissions");
    for (size_t index = 0; index < value_length(global); index++) {
        permit(installer, TEXT(""), global->items[index]);
    }
}
