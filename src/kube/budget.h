// PodDisruptionBudgets, and what else holds up the drain of a node.
#pragma once

#include "kube/snapshot.h"

// Whether the budget covers pods with these labels in that namespace.
bool budget_selects(const Object *budget, Text namespace, const Value *labels);

// Whether it allows no eviction even when all of `replicas` pods are healthy.
bool budget_is_closed(const Object *budget, int64_t replicas);

// Whether a drain evicts the pod: it passes over what has ended, mirror pods and those of DaemonSets.
bool drain_evicts(const Object *pod);

// The budgets of the snapshot that cover the pod.
Objects budgets_of_pod(Arena *arena, const Snapshot *snapshot, const Object *pod);

// Whether the budget, by its status, refuses to let this pod be evicted now.
bool budget_holds_pod(const Object *budget, const Object *pod);
