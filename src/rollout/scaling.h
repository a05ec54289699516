// Leaves the replica count of an autoscaled workload to its autoscaler.
#pragma once

#include "rollout/plan.h"

typedef struct Scalers Scalers;

// The autoscalers that will exist once the plan is carried out, and those that it deletes.
Scalers *scaling_find(Arena *arena, const Plan *plan);

// Makes the task's body keep the live count, where an autoscaler sets that.
void scaling_leave_count(const Scalers *scalers, Task *task);

// A count that an autoscaler has left behind is nobody's to defend.
FieldDrifts scaling_without_drift(FieldDrifts drifts);
