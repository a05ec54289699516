// Where pods are described.
#pragma once

#include "kube/object.h"

// The map with `metadata` and `spec` that the object's pods are made from (a Pod itself), or NULL.
Value *pod_template(const Object *object);
Value *pod_spec(const Object *object);

// Each of a pod spec's volumes, or containers of both sorts, by its name.
Table pod_volumes_by_name(Arena *arena, const Value *spec);
Table pod_containers_by_name(Arena *arena, const Value *spec);

// Init containers, then containers.
Values pod_containers(Arena *arena, const Value *spec);

// How many pods a workload keeps running: 1 for a DaemonSet that has no status, and 0 for what runs to its
// end.
int64_t pod_replicas(const Object *workload);

// A number, or a percentage of `total`, as in maxSurge or minAvailable. `fallback` may be a percentage too.
int64_t pod_count_of(const Value *amount, const char *fallback, int64_t total, bool round_up);

// The ServiceAccount that the object's pods run as.
ObjectId pod_account(const Object *workload);

// Whether a container's command, arguments or environment hold this text.
bool container_mentions(const Value *container, Text word);
