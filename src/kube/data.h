// Which objects hold data that their deletion would destroy.
#pragma once

#include "kube/snapshot.h"

// These hold data themselves.
#define DATA_KINDS "PersistentVolumeClaim PersistentVolume Namespace " KIND_DEFINITION

// Whatever owns one of these takes it along.
#define DATA_HOLDERS "PersistentVolumeClaim Machine.cluster.x-k8s.io Machine.machine.openshift.io"

typedef struct DataOwners {
    const Snapshot *snapshot;
    Table by_identity; // from the uid of each owner, at any remove, to the Objects that it holds
    ObjectIds unread;  // owners whose own owners are not known yet
} DataOwners;

// The snapshot may be NULL.
DataOwners data_owners(Arena *arena, const Snapshot *snapshot);

// Whether objects of this kind are known to own claims or machines at times.
bool data_may_be_owned_by(ObjectId id);

// What deleting the object would destroy, such as "its volume"; empty where that is nothing.
Text data_at_stake(Arena *arena, const DataOwners *owners, const Object *object);
