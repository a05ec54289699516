#include "check/ledger.h"

#include "kube/placement.h"
#include "kube/pod.h"

#define RULE "unschedulable"

// Taints and cordons come and go, so only labels and size are held against a node.
static void check_change(const Change *change, const Objects *nodes, Findings *findings) {
    SCRATCH(scratch);
    const Object *nearest = NULL;
    Obstacle least = {0};
    for (size_t index = 0; index < nodes->count; index++) {
        Obstacle obstacle = placement_obstacle(scratch, pod_template(change->wanted), change->id.namespace,
                                               nodes->items[index], NULL);
        if (obstacle.kind != OBSTACLE_SELECTOR && obstacle.kind != OBSTACLE_SIZE) {
            return;
        }
        if (!nearest || obstacle.kind > least.kind ||
            (obstacle.kind == least.kind && obstacle.shortfall < least.shortfall)) {
            nearest = nodes->items[index];
            least = obstacle;
        }
    }
    if (nearest) {
        Finding *finding =
            findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, pod_spec(change->wanted),
                               "fits on no node that there is now: %.*s %.*s", TEXT_ARG(nearest->id.name),
                               TEXT_ARG(least.detail));
        finding_set_fix(finding, "%s, or add such a node",
                        least.kind == OBSTACLE_SIZE ? "lower the requests" : "correct the selector");
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    ObjectId scope = OBJECT_ID("", "Node", TEXT(""), TEXT(""));
    Objects nodes = snapshot_list(scratch, facts->cluster, scope);
    bool are_all = nodes.count && snapshot_presence(facts->cluster, scope) == PRESENCE_ABSENT;
    for (size_t index = 0; are_all && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (facts_will_write(facts, change) && change_starts_pods(change) &&
            !findings_fault(findings, change->id) && !object_is(change->wanted, "DaemonSet.apps") &&
            (change_replicas(change) || object_is(change->wanted, "Job.batch"))) {
            check_change(change, &nodes, findings);
        }
    }
}

const Rule unschedulable_rule = {
    .id = RULE,
    .summary = "no node fits a pod",
    .explanation = "The finding names the node that comes nearest, the constraint that it fails (a "
                   "selector, a taint, a host port, anti-affinity or a resource) and by how much. `apply` "
                   "shows it at once and waits until `--timeout`, since an autoscaler may add a node. "
                   "`plan` warns beforehand where no node has the labels or the size that a new pod needs.",
    .example = "resources:\n"
               "  requests: {cpu: 64} # the largest node has 8\n",
    .remedy = "Lower the requests, correct the selector or tolerations, or add a node.",
    .check = check,
};
