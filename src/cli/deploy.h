// What plan, apply, rollback and uninstall share: wait for the lock, plan, show, ask, run and report.
#pragma once

#include "cli/common.h"
#include "rollout/plan.h"

// Completes a new plan for the release that the command names. It is called again whenever another run has
// come between. A plan that it leaves with no parts has nothing to do.
typedef bool Planner(const Invocation *invocation, Plan *plan, Text namespace, Error *error);

// With `only_plans`, as with --dry-run, nothing is written and no lock is awaited.
ExitStatus cli_deploy(const Invocation *invocation, Planner *planner, bool only_plans);

// The release that the first argument names. Fails where there is none.
History *cli_find_release(const Invocation *invocation, Histories *histories, Text namespace, Error *error);

// For commands that have no chart flags.
extern const FlagGroup hook_flags;
