// Carries out a plan, and records how it went.
#pragma once

#include "kube/progress.h"
#include "rollout/plan.h"

typedef struct Outcome {
    bool succeeded;
    Text reason;        // for a failure, where the findings do not say it all
    size_t first_cause; // the plan's findings from here on came from the run
} Outcome;

// The plan has passed. If it is `raced` afterwards, a new plan may succeed.
Outcome rollout_run(Plan *plan, Progress *progress);

// The part whose last revision another run may still be writing, or NULL.
const Part *rollout_locked_part(const Plan *plan);

// Polls until that revision has ended or its run is dead. False where the deadline, on the steady clock,
// comes first.
bool rollout_await_lock(const History *history, Milliseconds deadline, Progress *progress);
