#include "kube/data.h"

#include "kube/api_versions.h"
#include "kube/schema.h"

// Owner references may form a cycle.
enum {
    MOST_LEVELS = 8
};

bool data_may_be_owned_by(ObjectId id) {
    return !api_group_is_built_in(id.group) || object_id_is(id, "StatefulSet.apps");
}

static ObjectId owner_id(const Snapshot *snapshot, const Object *object, const Value *reference) {
    ObjectId id = object_id_from_value(reference);
    const ApiKind *kind = discovery_find(snapshot->discovery, id.group, TEXT(""), id.kind);
    id.namespace = kind && !kind->namespaced ? TEXT("") : object->id.namespace;
    return id;
}

static void credit_owners(Arena *arena, DataOwners *owners, Object *holder, const Object *object, int level) {
    const Value *references = value_at(object->value, "metadata.ownerReferences");
    for (size_t index = 0; level < MOST_LEVELS && index < value_length(references); index++) {
        Text identity = value_text_at(references->items[index], "uid");
        if (!table_get(&owners->by_identity, identity)) {
            table_put(&owners->by_identity, identity, ARENA_NEW(arena, Objects));
        }
        Objects *held = table_get(&owners->by_identity, identity);
        if (held->count && held->items[held->count - 1] == holder) {
            continue;
        }
        VECTOR_PUSH(arena, held, holder);
        ObjectId id = owner_id(owners->snapshot, object, references->items[index]);
        const Object *owner = snapshot_get(owners->snapshot, id);
        if (owner) {
            credit_owners(arena, owners, holder, owner, level + 1);
        } else if (snapshot_presence(owners->snapshot, id) == PRESENCE_UNREAD) {
            VECTOR_PUSH(arena, &owners->unread, id);
        }
    }
}

DataOwners data_owners(Arena *arena, const Snapshot *snapshot) {
    DataOwners owners = {snapshot, {.arena = arena}};
    Text rest = text_of(DATA_HOLDERS);
    for (Text word; text_next(&rest, ' ', &word);) {
        ObjectId scope = {0};
        text_cut(word, TEXT("."), &scope.kind, &scope.group);
        Objects holders = snapshot_list(arena, snapshot, scope);
        for (size_t index = 0; index < holders.count; index++) {
            credit_owners(arena, &owners, holders.items[index], holders.items[index], 0);
        }
    }
    return owners;
}

static Text claim_stake(Arena *arena, const Snapshot *snapshot, const Object *claim) {
    Text name = value_text_at(claim->value, "spec.volumeName");
    const Object *volume = snapshot_get(snapshot, OBJECT_ID("", "PersistentVolume", TEXT(""), name));
    if (!volume) {
        return TEXT("the data on its volume");
    }
    Text policy = value_text_at(volume->value, "spec.persistentVolumeReclaimPolicy");
    return text_format(arena, "%s the volume %.*s (reclaim policy %.*s)",
                       text_is(policy, "Retain") ? "its hold on" : "the data on", TEXT_ARG(name),
                       TEXT_ARG(policy));
}

static Text definition_stake(Arena *arena, const Snapshot *snapshot, const Object *definition) {
    ObjectId scope = definition_resources(definition->value);
    if (snapshot_presence(snapshot, scope) != PRESENCE_ABSENT) {
        return text_format(arena, "every %.*s in the cluster", TEXT_ARG(scope.kind));
    }
    return text_format(arena, "every %.*s in the cluster (%zu now)", TEXT_ARG(scope.kind),
                       snapshot_list(arena, snapshot, scope).count);
}

Text data_at_stake(Arena *arena, const DataOwners *owners, const Object *object) {
    const Value *value = object->value;
    if (object_is(object, "PersistentVolumeClaim")) {
        return claim_stake(arena, owners->snapshot, object);
    }
    if (object_is(object, KIND_DEFINITION)) {
        return definition_stake(arena, owners->snapshot, object);
    }
    if (object_is(object, DATA_KINDS)) {
        return object_is(object, "Namespace") ? TEXT("everything in it") : TEXT("the data on it");
    }
    const Objects *held = table_get(&owners->by_identity, value_text_at(value, "metadata.uid"));
    if (held) {
        Text first = object_id_describe(arena, held->items[0]->id);
        return held->count == 1 ? first : text_format(arena, "%s and %zu more", first.data, held->count - 1);
    }
    if (object_is(object, "StatefulSet.apps") && value_length(value_at(value, "spec.volumeClaimTemplates")) &&
        text_is(value_text_at(value, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted"), "Delete")) {
        return TEXT("its claims (whenDeleted is Delete)");
    }
    bool runs_machines =
        object_is(object, DATA_HOLDERS) ||
        (!owners->snapshot && object_is(object, "Cluster.cluster.x-k8s.io MachineDeployment.cluster.x-k8s.io "
                                                "KubeadmControlPlane.controlplane.cluster.x-k8s.io"));
    return runs_machines ? TEXT("its machines") : TEXT("");
}
