// A Kubernetes object, from a release or from the cluster.
#pragma once

#include "base/table.h"
#include "value/value.h"

// Never includes the API version. `group` is empty for the core group, `namespace` for cluster-scoped kinds.
typedef struct ObjectId {
    Text group;
    Text kind;
    Text namespace;
    Text name;
} ObjectId;

typedef VECTOR(ObjectId) ObjectIds;

// For literals: OBJECT_ID("apps", "Deployment", namespace, name).
#define OBJECT_ID(group, kind, namespace, name) ((ObjectId){TEXT(group), TEXT(kind), namespace, name})

#define KIND_WEBHOOKS                                                                                        \
    "ValidatingWebhookConfiguration.admissionregistration.k8s.io "                                           \
    "MutatingWebhookConfiguration.admissionregistration.k8s.io"
#define KIND_DEFINITION "CustomResourceDefinition.apiextensions.k8s.io"

typedef enum ObjectRole {
    ROLE_MAIN,
    ROLE_HOOK,       // runs at an event; not pruned
    ROLE_DEFINITION, // from a chart's crds/: upgraded, but never deleted or rolled back
} ObjectRole;

typedef struct Hook Hook;

typedef struct Object {
    ObjectId id;
    Text api_version;
    Value *value; // as it was read: `id.namespace` may be filled in where the value has none
    ObjectRole role;
    const Hook *hook; // for ROLE_HOOK
} Object;

typedef VECTOR(Object *) Objects;

// Takes the identity from the value, whatever is missing there.
Object *object_new(Arena *arena, Value *value);

// "apps" for "apps/v1", and empty for "v1".
Text api_version_group(Text api_version);
Text api_version_version(Text api_version);

// Its group today: some kinds moved out of `extensions`, and stayed the same objects.
Text object_id_lasting_group(ObjectId id);

static inline ObjectId object_id_of_namespace(Text name) {
    return OBJECT_ID("", "Namespace", TEXT(""), name);
}

bool object_id_equal(ObjectId left, ObjectId right);

// A key for tables.
Text object_id_key(Arena *arena, ObjectId id);
ObjectId object_id_from_key(Text key);

// A copy that owns its text.
ObjectId object_id_copy(Arena *arena, ObjectId id);

// Tables keyed by identity.
void *object_table_get(const Table *table, ObjectId id);
void object_table_put(Table *table, ObjectId id, void *value);

// "Deployment hub/hub-operator".
Text object_id_describe(Arena *arena, ObjectId id);

// "deployment/hub-operator", as a shell word for --allow, --recreate and kubectl.
Text object_id_argument(Arena *arena, ObjectId id);

// Whether a user's KIND/NAME or KIND/NAMESPACE/NAME means this object. The kind may be in any case, plural,
// a usual short name, or followed by its group.
bool object_id_matches(ObjectId id, Text argument);

// Whether its kind is one of `kinds`, each written as Kind or Kind.group and separated by spaces:
// object_is(object, "Service Deployment.apps"). A Kind alone is in the core group. NULL is none of them.
bool object_id_is(ObjectId id, const char *kinds);

static inline bool object_is(const Object *object, const char *kinds) {
    return object && object_id_is(object->id, kinds);
}

// The value may be NULL.
Text object_label(const Value *value, const char *key);
Text object_annotation(const Value *value, const char *key);

// The entry of status.conditions with this type, or NULL.
const Value *object_condition(const Value *value, const char *type);
bool object_condition_holds(const Value *value, const char *type);

// The entry of metadata.ownerReferences that controls the object, or else the first, or NULL.
const Value *object_controller(const Value *value);
