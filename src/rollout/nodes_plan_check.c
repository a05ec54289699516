#include "rollout/nodes.h"

#include "check/rule.h"
#include "kube/marks.h"
#include "kube/pod.h"
#include "rollout/nodes_check.h"

#define RULE "node-rollout"

static void check_by_rule(NodesPlan *plan) {
    Release *release = release_new(plan->arena, plan->fleet->name, plan->fleet->namespace, RELEASE_MANIFESTS);
    for (size_t index = 0; index < plan->changes.count; index++) {
        plan->changes.items[index]->release = release;
        VECTOR_PUSH(plan->arena, &release->objects, (Object *)plan->changes.items[index]->wanted);
    }
    release_resolve(release, plan->discovery);
    Facts facts = {.operation = OPERATION_UPGRADE,
                   .deployer = DEPLOYER_REFIT,
                   .new_release = release,
                   .changes = plan->changes,
                   .cluster = plan->cluster};
    rules_find(TEXT(RULE))->check(&facts, &plan->findings);
}

static void check_obstacles(NodesPlan *plan) {
    const Fleet *fleet = plan->fleet;
    for (size_t index = 0; index < plan->legs.count; index++) {
        const Leg *leg = &plan->legs.items[index];
        const Object *paused = cluster_api_is_paused(fleet->cluster) ? fleet->cluster : leg->object;
        bool is_by_hand = text_is(
            value_text_at(value_at(leg->object->value, pool_strategy_path(leg->object)), "type"), "OnDelete");
        if ((leg->patch || leg->replaced.count) && (cluster_api_is_paused(paused) || is_by_hand) &&
            !findings_fault(&plan->findings, paused->id)) {
            Finding *finding = findings_add_about(
                &plan->findings, RULE, SEVERITY_ERROR, paused, NULL, "%s, so no machine would be replaced",
                cluster_api_is_paused(paused) ? "is paused" : "has the strategy OnDelete");
            finding_set_fix(finding, "%s",
                            cluster_api_is_paused(paused)
                                ? "clear its spec.paused, or the annotation " CLUSTER_API "/paused"
                                : "give --max-surge, which makes it a rolling update");
        }
        if (leg->patch && marks_owner(leg->object->value).name.length) {
            findings_add_about(&plan->findings, RULE, SEVERITY_NOTE, leg->object, NULL,
                               "belongs to a release, whose next upgrade would take it back")
                ->fix = TEXT("give the release the new version, template and strategy too");
        }
    }
    Objects others = snapshot_list(plan->arena, plan->cluster,
                                   OBJECT_ID(CLUSTER_API, "MachinePool", fleet->namespace, TEXT("")));
    for (size_t index = 0;
         !pool_version(fleet->cluster).length && !plan->options->pool.length && index < others.count;
         index++) {
        if (text_equal(pool_cluster_name(others.items[index]), fleet->name) &&
            !versions_agree(pool_version(others.items[index]), plan->options->version)) {
            findings_add_about(&plan->findings, RULE, SEVERITY_WARNING, others.items[index], NULL,
                               "stays at %.*s: refit does not upgrade MachinePools",
                               TEXT_ARG(pool_version(others.items[index])))
                ->fix = TEXT("change its version once the control plane has the new one");
        }
    }
}

static void check_with_server(NodesPlan *plan, const Task *task) {
    if (!task || findings_fault(&plan->findings, task->change.id)) {
        return;
    }
    ApiResponse answer = api_call(plan->api, plan->arena, task_check_request(plan->arena, task, TEXT("")));
    if (!task_check_passed(task, &answer)) {
        Finding *finding =
            findings_add_about(&plan->findings, "server-refused", SEVERITY_ERROR, task->change.wanted, NULL,
                               "is refused: %.*s", TEXT_ARG(answer.message));
        finding_set_fix(
            finding, "%s",
            task->patches
                ? "check your rights, and that Cluster API's controllers run: they also serve its webhooks"
                : "check the paths and values of --template-set");
    }
}

static const Leg *leg_of(const NodesPlan *plan, const Pool *pool) {
    for (size_t index = 0; index < plan->legs.count; index++) {
        if (!is_pool(plan->legs.items[index].object->id) ||
            object_id_equal(plan->legs.items[index].object->id, pool->object->id)) {
            return &plan->legs.items[index];
        }
    }
    return NULL;
}

static int64_t surge_of(const NodesPlan *plan, const Pool *pool, const Leg *leg) {
    const Object *object = is_pool(leg->object->id) ? leg->object : pool->object;
    int64_t surge = pool_max_surge(object);
    if (!is_pool(leg->object->id) && !is_control_plane(object->id) && plan->options->max_surge) {
        surge = pod_count_of(plan->options->max_surge, "1", pool_replicas(object), true);
    }
    return surge < pool_replicas(object) ? surge : pool_replicas(object);
}

// The control plane's extra machine is gone before the workers have theirs.
static Texts count_machines(NodesPlan *plan) {
    Texts nodes = {0};
    int64_t present = 0;
    int64_t extra[2] = {0};
    for (size_t index = 0; index < plan->fleet->pools.count; index++) {
        const Pool *pool = plan->fleet->pools.items[index];
        const Leg *leg = leg_of(plan, pool);
        plan->most_machines += pool_replicas(pool->object);
        present += (int64_t)pool->machines.count;
        extra[is_control_plane(pool->object->id)] +=
            leg && (leg->patch || leg->replaced.count) ? surge_of(plan, pool, leg) : 0;
        for (size_t item = 0; leg && item < pool->machines.count; item++) {
            if (texts_contain(&leg->replaced, pool->machines.items[item].object->id.name)) {
                VECTOR_PUSH(plan->arena, &nodes, pool->machines.items[item].node);
            }
        }
    }
    plan->most_machines += extra[0] > extra[1] ? extra[0] : extra[1];
    plan->most_machines = present > plan->most_machines ? present : plan->most_machines;
    return nodes;
}

void nodes_plan_check(NodesPlan *plan) {
    Texts nodes = count_machines(plan);
    check_by_rule(plan);
    check_obstacles(plan);
    for (size_t index = 0; index < plan->legs.count; index++) {
        check_with_server(plan, plan->legs.items[index].template);
        check_with_server(plan, plan->legs.items[index].patch);
    }
    if (plan->changes.count) {
        nodes_check_workload(plan->reader, plan->fleet, plan->options->version, &nodes, &plan->findings);
    }
}
