// Whether a rolling update needs an extra pod before an old one may go, and where that pod could run.
#pragma once

#include "check/future.h"
#include "kube/placement.h"

bool surge_is_needed(const Change *change);

// Whether the live Deployment's last rollout has not finished.
bool surge_is_under_way(const Change *change);

// Whether the change goes back to a template that still has pods, so that no extra one is needed.
bool surge_is_undone(const Snapshot *cluster, const Change *change);

// Whether the pod could be kept off a node by the pods that are there: it has requests, host ports or
// anti-affinity. The last two make it `exclusive`.
bool surge_competes(const Change *change, bool *exclusive);

// The required anti-affinity terms of a pod or a template, or NULL.
const Value *surge_anti_affinity(const Value *pod);

typedef struct Berth {
    bool is_found;
    Objects unread;     // eligible nodes whose pods are not known
    size_t eligible;    // nodes that would take the pod if they were empty
    const Object *node; // the one that comes nearest, with its obstacle
    Obstacle obstacle;
} Berth;

// Looks for a node that takes the extra pod beside all that run now.
Berth surge_find_berth(Arena *arena, const Snapshot *cluster, const Change *change);
