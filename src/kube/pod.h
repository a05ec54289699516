// Where pods are described.
#pragma once

#include "kube/object.h"

// The map with `metadata` and `spec` that the object's pods are made from (a Pod itself), or NULL.
Value *pod_template(const Object *object);
Value *pod_spec(const Object *object);

// Init containers, then containers.
Values pod_containers(Arena *arena, const Value *spec);
