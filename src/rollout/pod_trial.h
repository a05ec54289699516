// Dry runs of pods. Admission judges pods, so a workload's own dry run says nothing about them.
#pragma once

#include "check/future.h"
#include "net/api.h"

// Sends one for each changed template, and of many only for those that differ in what admission looks at.
// The answers go into the Changes, and live in `arena`.
void pod_trials_send(Arena *arena, Api *api, Future *future);

// The account that a pod is tried with while its own does not exist. The snapshot should know of it.
ObjectId pod_trial_account(Text namespace);
