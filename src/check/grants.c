#include "check/grants.h"

#include "kube/rbac.h"

static void add_role(Arena *arena, Grants *grants, const Release *release, const Object *binding) {
    Text kind = value_text_at(binding->value, "roleRef.kind");
    ObjectId id = {TEXT(RBAC), kind, text_is(kind, "Role") ? binding->id.namespace : TEXT(""),
                   value_text_at(binding->value, "roleRef.name")};
    const Object *role = release_find(release, id);
    if (!role || value_at(role->value, "aggregationRule")) {
        VECTOR_PUSH(arena, &grants->unknown_roles, id.name);
    }
    const Value *rules = role ? value_at(role->value, "rules") : NULL;
    for (size_t index = 0; index < value_length(rules); index++) {
        VECTOR_PUSH(arena, &grants->known, (Grant){rules->items[index], binding->id.namespace, role});
    }
}

Table grants_of(Arena *arena, const Release *release) {
    Table accounts = {.arena = arena};
    for (size_t index = 0; release && index < release->objects.count; index++) {
        const Object *binding = release->objects.items[index];
        bool binds = !binding->hook && object_is(binding, "RoleBinding." RBAC " ClusterRoleBinding." RBAC);
        const Value *subjects = binds ? value_at(binding->value, "subjects") : NULL;
        for (size_t item = 0; item < value_length(subjects); item++) {
            const Value *subject = subjects->items[item];
            ObjectId id = {TEXT(""), value_text_at(subject, "kind"),
                           text_or(value_text_at(subject, "namespace"), binding->id.namespace),
                           value_text_at(subject, "name")};
            Grants *grants = object_table_get(&accounts, id);
            if (!grants) {
                grants = ARENA_NEW(arena, Grants);
                object_table_put(&accounts, id, grants);
            }
            add_role(arena, grants, release, binding);
        }
    }
    return accounts;
}

const Grant *grants_allow(const Grants *grants, Text verb, Text group, Text resource, Text namespace) {
    for (size_t index = 0; grants && index < grants->known.count; index++) {
        const Grant *grant = &grants->known.items[index];
        if ((!grant->namespace.length || text_equal(grant->namespace, namespace)) &&
            rbac_rule_allows(grant->rule, verb, group, resource)) {
            return grant;
        }
    }
    return NULL;
}
