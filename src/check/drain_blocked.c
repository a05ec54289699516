#include "check/ledger.h"

#include "kube/budget.h"
#include "kube/pod.h"

#define RULE "drain-blocked"

typedef struct Survey {
    Future *future;
    Table floors;  // each workload's autoscaler
    Table covered; // each workload's first budget
    Findings *findings;
} Survey;

static void index_autoscalers(Survey *survey) {
    Objects scalers =
        future_planned_list(survey->future, "HorizontalPodAutoscaler.autoscaling ScaledObject.keda.sh");
    for (size_t index = 0; index < scalers.count; index++) {
        const Value *target = value_at(scalers.items[index]->value, "spec.scaleTargetRef");
        ObjectId id = {TEXT("apps"), text_or(value_text_at(target, "kind"), TEXT("Deployment")),
                       scalers.items[index]->id.namespace, value_text_at(target, "name")};
        object_table_put(&survey->floors, id, scalers.items[index]);
    }
}

static int64_t fewest_replicas(Survey *survey, const Object *workload) {
    const Object *scaler = object_table_get(&survey->floors, workload->id);
    if (scaler) {
        int64_t least = value_integer_at(scaler->value, "spec.minReplicas",
                                         value_integer_at(scaler->value, "spec.minReplicaCount", 1));
        return least > 0 && least <= INT32_MAX ? least : 1;
    }
    const Change *change = future_change(survey->future, workload->id);
    return change && change->wanted ? change_replicas(change) : pod_replicas(workload);
}

static Objects covered_workloads(Survey *survey, const Object *budget) {
    Future *future = survey->future;
    const Value *labels = value_at(budget->value, "spec.selector.matchLabels");
    Objects candidates = value_member_count(labels)
                             ? future_workloads(future, budget->id.namespace, labels)
                             : future_planned_list(future, "Deployment.apps StatefulSet.apps");
    Objects covered = {0};
    for (size_t index = 0; index < candidates.count; index++) {
        Object *workload = candidates.items[index];
        if (!workload->hook && !object_is(workload, "DaemonSet.apps Job.batch CronJob.batch") &&
            budget_selects(budget, workload->id.namespace,
                           value_at(pod_template(workload), "metadata.labels"))) {
            VECTOR_PUSH(future->arena, &covered, workload);
        }
    }
    return covered;
}

// `plan` speaks only of what the upgrade brings about.
static bool is_news(Survey *survey, const Object *budget, const Object *workload) {
    const Change *change = future_change(survey->future, workload->id);
    const Object *scaler = object_table_get(&survey->floors, workload->id);
    return !survey->future->facts->cluster || future_writes(survey->future, budget->id) ||
           (scaler && future_writes(survey->future, scaler->id)) || (change && change_rescales(change));
}

static void check_overlap(Survey *survey, const Object *budget, const Objects *covered) {
    for (size_t index = 0; index < covered->count; index++) {
        const Object *workload = covered->items[index];
        const Object *first = object_table_get(&survey->covered, workload->id);
        if (first && (is_news(survey, first, workload) || is_news(survey, budget, workload))) {
            Finding *finding = findings_add_about(
                survey->findings, RULE, SEVERITY_WARNING, workload, NULL,
                "has its pods under two budgets, %.*s and %.*s, so no drain can evict them",
                TEXT_ARG(first->id.name), TEXT_ARG(budget->id.name));
            finding_set_fix(finding, "narrow a selector, or remove one of the budgets");
            return;
        }
        object_table_put(&survey->covered, workload->id, (Object *)budget);
    }
}

static void check_budget(Survey *survey, const Object *budget) {
    Objects covered = covered_workloads(survey, budget);
    check_overlap(survey, budget, &covered);
    int64_t replicas = 0;
    int64_t replicas_now = 0;
    bool is_new = false;
    for (size_t index = 0; index < covered.count; index++) {
        const Object *live = snapshot_get(survey->future->facts->cluster, covered.items[index]->id);
        replicas += fewest_replicas(survey, covered.items[index]);
        replicas_now += live ? pod_replicas(live) : 0;
        is_new = is_new || is_news(survey, budget, covered.items[index]);
    }
    // The budget may cover pods of others as well.
    const Object *live = snapshot_get(survey->future->facts->cluster, budget->id);
    int64_t others = live ? value_integer_at(live->value, "status.expectedPods", 0) - replicas_now : 0;
    replicas += others > 0 ? others : 0;
    if (!is_new || !budget_is_closed(budget, replicas)) {
        return;
    }
    const Value *limit = value_at(budget->value, "spec.maxUnavailable");
    Finding *finding = findings_add_about(
        survey->findings, RULE, SEVERITY_WARNING, budget,
        limit ? limit : value_at(budget->value, "spec.minAvailable"),
        "lets none of the %lld pod%s of %s be evicted, so it will block every drain of their nodes",
        (long long)replicas, text_plural((size_t)replicas),
        object_id_describe(survey->future->arena, covered.items[0]->id).data);
    finding_set_fix(finding, "set maxUnavailable: 1%s",
                    limit ? "" : " in place of minAvailable, or add a replica");
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Survey survey = {future_new(scratch, facts), {.arena = scratch}, {.arena = scratch}, findings};
    Objects budgets =
        future_list(survey.future, OBJECT_ID("policy", "PodDisruptionBudget", TEXT(""), TEXT("")));
    if (!budgets.count || facts->operation == OPERATION_STATUS) {
        return;
    }
    index_autoscalers(&survey);
    for (size_t index = 0; index < budgets.count; index++) {
        ObjectId id = budgets.items[index]->id;
        // Another release of the graph speaks for its own.
        if (release_find(facts->new_release, id) || !future_planned(survey.future, id)) {
            check_budget(&survey, budgets.items[index]);
        }
    }
}

const Rule drain_blocked_rule = {
    .id = RULE,
    .summary = "A disruption budget, or a pod, will keep a node from being drained.",
    .explanation =
        "A budget with maxUnavailable: 0, or whose minAvailable (a percentage rounds up) reaches the replicas or the "
        "autoscaler's minimum, allows no eviction. Nor can a pod under two budgets be evicted. That does not hinder the "
        "release's own rollout, so it is a warning here; the next node upgrade will hang on it, and `nodes check` "
        "makes it an error. DaemonSets are not evicted, and are passed over.",
    .example = "minAvailable: 1 for a Deployment with one replica.",
    .remedy =
        "Add a replica, or set maxUnavailable: 1. Where unhealthy pods hold a budget closed, repair them, or set "
        "unhealthyPodEvictionPolicy: AlwaysAllow.",
    .check = check,
};
