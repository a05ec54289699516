// A control plane is upgraded, and healthy, before its workers start.
#include "rollout/order.h"

#include "kube/pool.h"

static bool serves(const Plan *plan, const Object *control_plane, const Object *workers) {
    ObjectId id = OBJECT_ID(CLUSTER_API, "Cluster", workers->id.namespace, pool_cluster_name(workers));
    const Task *planned = plan_find(plan, id);
    const Object *cluster =
        planned && planned->change.wanted ? planned->change.wanted : snapshot_get(plan->cluster, id);
    return cluster ? object_id_equal(cluster_control_plane(cluster), control_plane->id)
                   : text_equal(control_plane->id.namespace, id.namespace);
}

void order_by_machines(const Ordering *ordering) {
    Tasks planes = {0};
    for (size_t index = 0; index < ordering->tasks.count; index++) {
        Task *task = ordering->tasks.items[index];

        // A new control plane is not ready before it has a network, which may need workers.
        if (is_control_plane(task->change.id) && task->change.live && task->change.wanted) {
            VECTOR_PUSH(ordering->scratch, &planes, task);
        }
    }
    for (size_t index = 0; planes.count && index < ordering->tasks.count; index++) {
        Task *task = ordering->tasks.items[index];
        for (size_t plane = 0;
             task->last && task->change.wanted && object_is(task->change.wanted, KIND_MACHINE_DEPLOYMENT) &&
             plane < planes.count;
             plane++) {
            if (serves(ordering->part->plan, planes.items[plane]->change.wanted, task->change.wanted)) {
                steps_link(ordering->steps, order_done(ordering, planes.items[plane]), task->first,
                           BOND_REFERENCE);
            }
        }
    }
}
