#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/rollout_flags.h"

static bool plan_removal(const Invocation *invocation, Plan *plan, Text namespace, Error *error) {
    History *history = histories_find(plan->histories, invocation->arguments.items[0], namespace, error);
    if (history && !history->records.count && flag_on(invocation, "ignore-not-found")) {
        return true;
    }
    history = history ? cli_find_release(invocation, plan->histories, namespace, error) : NULL;
    return history && plan_uninstall(plan, history, error);
}

static ExitStatus run(const Invocation *invocation) {
    return cli_deploy(invocation, plan_removal, false);
}

const Command uninstall_command = {
    .name = "uninstall",
    .usage = "NAME",
    .summary = "delete a release's objects and its history",
    .description =
        "Deletes custom resources before their operators and workloads before what they use. It stops\n"
        "at claims, volumes, CRDs and namespaces until you say whether to keep or delete them.",
    .examples = "refit uninstall shop\n"
                "refit uninstall db --keep-data\n"
                "refit uninstall db --allow data-loss",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&uninstall_flags, &planning_flags, &running_flags, &verdict_flags, &hook_flags, &cluster_flags,
               &output_flags},
    .run = run,
};
