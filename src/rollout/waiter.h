// Carries out the steps that wait, shows how they stand, and names the cause where one fails.
// For rollout/run.c.
#pragma once

#include "rollout/run.h"

Waiter *waiter_new(Arena *arena, Run *run, const Steps *steps);

// Takes what a write or a deletion has answered. NULL says that the object is gone.
void waiter_offer(Waiter *waiter, const Task *task, const Value *value);

void waiter_start(Waiter *waiter, Step *step);
bool waiter_is_idle(const Waiter *waiter);

// Looks at the clock and the diagnosis. May poll.
void waiter_turn(Waiter *waiter);

// After a failed wait, adds its causes to the run's findings. May poll.
void waiter_finish(Waiter *waiter);
