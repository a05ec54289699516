// Deletes in tiers, so that whatever has to see an object go is still there when it does.
#include "rollout/order.h"

#include "kube/api_versions.h"
#include "kube/pod.h"

typedef enum Tier {
    TIER_RESOURCES, // custom ones, while their operator and its webhooks still run
    TIER_WEBHOOKS,  // before their backends, or they would refuse the deletions that follow
    TIER_WORKLOADS, // before the claims and accounts that their pods hold
    TIER_REST,
    TIER_DEFINITIONS,
    TIER_NAMESPACES,
    TIER_COUNT,
} Tier;

static Tier tier_of(const Task *task) {
    ObjectId id = task->change.id;
    if (object_id_is(id, KIND_WEBHOOKS " APIService.apiregistration.k8s.io")) {
        return TIER_WEBHOOKS;
    }
    if (object_id_is(id, KIND_DEFINITION)) {
        return TIER_DEFINITIONS;
    }
    if (object_id_is(id, "Namespace")) {
        return TIER_NAMESPACES;
    }
    if (!api_group_is_built_in(id.group)) {
        return TIER_RESOURCES;
    }
    return pod_spec(task->change.previous) ? TIER_WORKLOADS : TIER_REST;
}

static int64_t phase_of(const Task *task) {
    int64_t phase = 0;
    text_to_integer(object_annotation(task->change.previous->value, "kots.io/deletion-phase"), &phase);
    return phase;
}

static int compare_phases(const void *left, const void *right) {
    int64_t left_phase = phase_of(*(Task *const *)left);
    int64_t right_phase = phase_of(*(Task *const *)right);
    return (left_phase > right_phase) - (left_phase < right_phase);
}

Step *order_deletions(Part *part, Step *earlier) {
    Steps *steps = &part->plan->steps;
    SCRATCH(scratch);
    Tasks leaving = {0};
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (task->change.action == ACTION_DELETE && !task->leaves_first &&
            !plan_part_in(part->plan, task->change.id)) {
            VECTOR_PUSH(scratch, &leaving, task);
        }
    }
    VECTOR_SORT(&leaving, compare_phases);
    Step *gates[TIER_COUNT + 1] = {[TIER_COUNT] = earlier};
    for (size_t index = 0; index < leaving.count; index++) {
        const Task *task = leaving.items[index];
        if (!index || phase_of(task) != phase_of(leaving.items[index - 1])) {
            gates[0] = gates[TIER_COUNT];
            for (size_t tier = 0; tier < TIER_COUNT; tier++) {
                gates[tier + 1] = steps_append(steps, gates[tier], STEP_GATE, NULL);
            }
        }
        steps_link(steps, gates[tier_of(task)], task->first, BOND_NEED);
        steps_link(steps, task->last, gates[tier_of(task) + 1], BOND_NEED);
    }
    return gates[TIER_COUNT];
}
