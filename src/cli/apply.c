#include "cli/chart_flags.h"
#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/image_flags.h"
#include "cli/rollout_flags.h"
#include "cli/source_flags.h"

static bool plan_source(const Invocation *invocation, Plan *plan, Text namespace, Error *error) {
    SourceRequest request;
    if (!cli_source_request(invocation, invocation->arguments.items[1], &request, error)) {
        return false;
    }
    request.name = invocation->arguments.items[0];
    request.namespace = namespace;
    request.api = plan->api;
    request.discovery = plan->discovery;
    request.histories = plan->histories;
    request.probe = true;
    const History *history = histories_find(plan->histories, request.name, namespace, error);
    if (!history) {
        return false;
    }
    request.previous = history->previous;
    request.revision = history->records.count ? history_last(history)->revision + 1 : 1;
    Releases graph = {0};
    return source_load(plan->arena, &request, &graph, &plan->findings, error) &&
           plan_apply(plan, &graph, error);
}

static ExitStatus run_plan(const Invocation *invocation) {
    return cli_deploy(invocation, plan_source, true);
}

static ExitStatus run_apply(const Invocation *invocation) {
    return cli_deploy(invocation, plan_source, false);
}

// A plan takes every flag of the apply that it stands for.
#define GROUPS                                                                                               \
    {                                                                                                        \
        &planning_flags, &applying_flags, &running_flags, &verdict_flags, &image_flags, &mirror_flags,       \
            &chart_flags, &platform_flags, &kots_flags, &bundle_flags, &cluster_flags, &output_flags         \
    }

const Command plan_command = {
    .name = "plan",
    .usage = "NAME SOURCE",
    .summary = "show what an apply would change, and what would break",
    .description = "Compares the source with the cluster, field by field, and runs every check, including a\n"
                   "server-side dry run of each changed object. It writes nothing.",
    .examples = "refit plan shop manifests/ -n shop\n"
                "refit plan db ./chart -f values.yaml -o json\n"
                "refit plan db ./chart -o html >plan.html",
    .least_arguments = 2,
    .most_arguments = 2,
    .groups = GROUPS,
    .run = run_plan,
};

const Command apply_command = {
    .name = "apply",
    .usage = "NAME SOURCE",
    .summary = "install or upgrade a release, and wait until it runs",
    .description =
        "Plans, and stops on any error. Then it writes in the order that the objects need, waits until\n"
        "the new version runs, deletes what has left the release, and records the revision.",
    .examples = "refit apply shop manifests/ -n shop --create-namespace\n"
                "refit apply db ./chart -f values.yaml --rollback-on-failure\n"
                "kustomize build . | refit apply shop -",
    .least_arguments = 2,
    .most_arguments = 2,
    .groups = GROUPS,
    .run = run_apply,
};
