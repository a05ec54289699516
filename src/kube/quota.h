// What objects count for in a ResourceQuota, and what a LimitRange does to a pod.
#pragma once

#include "kube/object.h"

// A copy of a pod's spec with the defaults of its namespace's LimitRanges.
Value *limit_ranges_apply(Arena *arena, const Value *spec, const Objects *ranges);

// How a pod with its defaults breaks a LimitRange's minimum or maximum for containers; empty if it does not.
Text limit_range_breach(Arena *arena, const Value *spec, const Object *range);

// Whether the quota's scopes take in a pod with this spec. False for a scope that is not known.
bool quota_covers_pod(const Object *quota, const Value *spec);

// What one pod counts for under a key of `spec.hard`, such as "requests.cpu" or "pods".
long double quota_pod_usage(Text key, const Value *spec);

// A container that does not state what the key counts, for which the quota refuses the pod; or NULL.
const Value *quota_unstated(Arena *arena, Text key, const Value *spec);

// What the object itself counts for, with the claims that a StatefulSet makes. `resource` is its plural.
long double quota_object_usage(Text key, const Object *object, Text resource);
