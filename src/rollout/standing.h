// How a release stands, from a plan that plan_status has completed.
#pragma once

#include "rollout/plan.h"

// Adds the causes of whatever is not ready, and of a last revision that failed, to the plan's findings.
void standing_diagnose(Plan *plan);

// `release` (the head), `releases` (its members, if it has any) and `objects`, as `status -o json` has them.
Value *standing_value(Arena *arena, const Plan *plan);

// Whether every release is deployed, and every object is there and ready or held.
bool standing_is_good(const Plan *plan);
