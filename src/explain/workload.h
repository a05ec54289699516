// What the explainers of objects that make pods share.
#pragma once

#include "explain/inquiry.h"

Objects workload_pods(Inquiry *inquiry, const Object *workload);

// Whether its controller has yet to see its newest spec.
bool workload_is_behind(const Object *workload);

// For a workload that lacks pods: whether its last try to create one, after all of `pods`, was refused.
bool workload_explain_creation(Inquiry *inquiry, const Object *workload, const Objects *pods);

// The last created, or NULL.
const Object *objects_newest(const Objects *objects);
