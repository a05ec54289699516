#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/image_flags.h"
#include "cli/rollout_flags.h"

static bool plan_revision(const Invocation *invocation, Plan *plan, Text namespace, Error *error) {
    int64_t revision = 0;
    Text given = invocation->arguments.count > 1 ? invocation->arguments.items[1] : TEXT("0");
    if (!text_to_integer(given, &revision) || revision < 0) {
        return error_set(error, "a revision is a number, not \"%.*s\"", TEXT_ARG(given));
    }
    History *history = cli_find_release(invocation, plan->histories, namespace, error);
    return history && plan_rollback(plan, history, revision, error);
}

static ExitStatus run(const Invocation *invocation) {
    return cli_deploy(invocation, plan_revision, false);
}

const Command rollback_command = {
    .name = "rollback",
    .usage = "NAME [REVISION]",
    .summary = "return a release to an earlier revision",
    .description =
        "Applies an earlier revision as a new one, with the same plan and checks as apply. By default\n"
        "that is the last one that was deployed, passing over any that failed. A chart's crds/ stay.",
    .examples = "refit rollback shop\n"
                "refit rollback shop 3 --dry-run",
    .least_arguments = 1,
    .most_arguments = 2,
    .groups = {&planning_flags, &running_flags, &verdict_flags, &image_flags, &hook_flags, &cluster_flags,
               &output_flags},
    .run = run,
};
