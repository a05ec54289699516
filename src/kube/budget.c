#include "kube/budget.h"

#include "kube/placement.h"
#include "kube/pod.h"
#include "kube/selector.h"

bool budget_selects(const Object *budget, Text namespace, const Value *labels) {
    const Value *selector = value_at(budget->value, "spec.selector");
    // An empty selector meant no pod before policy/v1, and means every pod since.
    bool selects_none = value_is(selector, VALUE_NULL) ||
                        (value_is_empty(selector) && !text_is(budget->api_version, "policy/v1"));
    return !selects_none && text_equal(budget->id.namespace, namespace) && selector_matches(selector, labels);
}

bool budget_is_closed(const Object *budget, int64_t replicas) {
    const Value *unavailable = value_at(budget->value, "spec.maxUnavailable");
    if (!value_is(unavailable, VALUE_NULL)) {
        return replicas > 0 && pod_count_of(unavailable, "1", replicas, true) <= 0;
    }
    return replicas > 0 &&
           pod_count_of(value_at(budget->value, "spec.minAvailable"), "0", replicas, true) >= replicas;
}

bool drain_evicts(const Object *pod) {
    return pod_is_active(pod) && value_text_at(pod->value, "spec.nodeName").length &&
           !object_annotation(pod->value, "kubernetes.io/config.mirror").length &&
           !value_find_item(value_at(pod->value, "metadata.ownerReferences"), "kind", TEXT("DaemonSet"));
}

Objects budgets_of_pod(Arena *arena, const Snapshot *snapshot, const Object *pod) {
    Objects all = snapshot_list(arena, snapshot,
                                OBJECT_ID("policy", "PodDisruptionBudget", pod->id.namespace, TEXT("")));
    Objects found = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (budget_selects(all.items[index], pod->id.namespace, value_at(pod->value, "metadata.labels"))) {
            VECTOR_PUSH(arena, &found, all.items[index]);
        }
    }
    return found;
}

bool budget_holds_pod(const Object *budget, const Object *pod) {
    const Value *status = value_at(budget->value, "status");
    if (value_integer_at(status, "disruptionsAllowed", 0) > 0 ||
        value_at(pod->value, "metadata.deletionTimestamp")) {
        return false;
    }
    if (!object_condition(pod->value, "Ready") || object_condition_holds(pod->value, "Ready")) {
        return true;
    }
    // A pod that is not ready may go while the others meet the budget, and a pending one always.
    int64_t desired = value_integer_at(status, "desiredHealthy", 0);
    return !text_is(value_text_at(budget->value, "spec.unhealthyPodEvictionPolicy"), "AlwaysAllow") &&
           !text_is(value_text_at(pod->value, "status.phase"), "Pending") &&
           value_integer_at(status, "currentHealthy", 0) < desired;
}
