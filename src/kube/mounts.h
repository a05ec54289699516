// Where the containers of a workload see which volume.
#pragma once

#include "kube/object.h"

typedef struct Mount {
    Text container;
    Text path;
    Text sub_path;
    Text claim;     // its name, or a StatefulSet's template for it; empty for any other volume
    bool ephemeral; // an emptyDir
    const Value *node;
} Mount;

typedef VECTOR(Mount) Mounts;

// Init containers are left out: they come and go with what a version has to prepare.
Mounts mounts_of(Arena *arena, const Object *workload);
