// What an object names goes before it, and what every workload builds on goes before all workloads.
#include "rollout/order.h"

#include "kube/pod.h"
#include "kube/reference.h"

// A pod names none of these, and yet it crashes without its rights, or escapes its limits.
#define GROUNDWORK                                                                                           \
    "Role.rbac.authorization.k8s.io ClusterRole.rbac.authorization.k8s.io "                                  \
    "RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io "                    \
    "ResourceQuota LimitRange NetworkPolicy.networking.k8s.io"

static bool may_be_meant(const Reference *reference, const Task *candidate) {
    ObjectId id = candidate->change.id;
    ObjectId target = reference->target;
    return (!id.namespace.length || text_equal(id.namespace, target.namespace)) &&
           (target.kind.length ? text_equal(id.kind, target.kind) : !pod_spec(candidate->change.wanted)) &&
           (!target.group.length || text_equal(id.group, target.group));
}

static void link_references(const Ordering *ordering, Task *task) {
    SCRATCH(scratch);
    References references = references_of(scratch, task->change.wanted);
    for (size_t index = 0; index < references.count; index++) {
        const Reference *reference = &references.items[index];
        const Task *target = object_table_get(&ordering->part->index, reference->target);
        if (target && target->change.wanted && !task_is_hook(target)) {
            steps_link(ordering->steps, target->last, task->first, BOND_REFERENCE);
            continue;
        }
        const Tasks *named = reference->inferred ? table_get(&ordering->names, reference->target.name) : NULL;
        for (size_t position = 0; named && position < named->count; position++) {
            if (named->items[position] != task && may_be_meant(reference, named->items[position])) {
                steps_link(ordering->steps, named->items[position]->last, task->first,
                           reference->target.kind.length ? BOND_REFERENCE : BOND_GUESS);
            }
        }
    }
}

void order_by_references(const Ordering *ordering) {
    Step *groundwork = steps_add(ordering->steps, STEP_GATE, NULL);
    for (size_t index = 0; index < ordering->tasks.count; index++) {
        Task *task = ordering->tasks.items[index];
        const Change *change = &task->change;
        if (!task->last) {
            continue;
        }
        link_references(ordering, task);
        // A pod finds in its environment only the Services that exist when it starts.
        if (object_id_is(change->id, GROUNDWORK) ||
            (object_id_is(change->id, "Service") && change->action == ACTION_CREATE)) {
            steps_link(ordering->steps, task->last, groundwork, BOND_GUESS);
        } else if (pod_spec(change->wanted)) {
            steps_link(ordering->steps, groundwork, task->first, BOND_HABIT);
        }
    }
}
