#include "check/surge.h"

#include "check/ledger.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "value/path.h"

bool surge_is_needed(const Change *change) {
    if (change->action != ACTION_UPDATE || !object_is(change->wanted, "Deployment.apps DaemonSet.apps") ||
        !change_starts_pods(change) || value_true_at(change->wanted->value, "spec.paused")) {
        return false;
    }
    const Object *before = change_before(change);
    const Value *spec =
        value_at(change->accepted && change->result ? change->result : change->wanted->value, "spec");
    if (object_is(change->wanted, "DaemonSet.apps")) {
        return !text_is(value_text_at(spec, "updateStrategy.type"), "OnDelete") &&
               pod_count_of(value_at(spec, "updateStrategy.rollingUpdate.maxSurge"), "0", 1, true) > 0;
    }
    int64_t replicas = change_replicas(change);
    const Value *rolling = value_at(spec, "strategy.rollingUpdate");
    bool has_status = before && value_at(before->value, "status.observedGeneration");
    return before && replicas > 0 && pod_replicas(before) > 0 &&
           !text_is(value_text_at(spec, "strategy.type"), "Recreate") &&
           !(has_status && !value_at(before->value, "status.replicas")) &&
           pod_count_of(value_at(rolling, "maxUnavailable"), "25%", replicas, false) == 0 &&
           pod_count_of(value_at(rolling, "maxSurge"), "25%", replicas, true) > 0;
}

bool surge_is_under_way(const Change *change) {
    const Value *status =
        object_is(change->live, "Deployment.apps") ? value_at(change->live->value, "status") : NULL;
    return value_integer_at(status, "updatedReplicas", 0) < value_integer_at(status, "replicas", 0);
}

bool surge_is_undone(const Snapshot *cluster, const Change *change) {
    if (!surge_is_under_way(change)) {
        return false;
    }
    SCRATCH(scratch);
    Objects sets =
        snapshot_list(scratch, cluster, OBJECT_ID("apps", "ReplicaSet", change->id.namespace, TEXT("")));
    for (size_t index = 0; index < sets.count; index++) {
        Value *template = value_copy(scratch, pod_template(sets.items[index]));
        value_remove(value_at(template, "metadata.labels"), TEXT("pod-template-hash"));
        if (value_integer_at(sets.items[index]->value, "status.replicas", 0) > 0 &&
            value_equal(template, value_at(change->result, "spec.template"))) {
            return true;
        }
    }
    // Where they cannot be read, a way back is not barred.
    return !sets.count;
}

const Value *surge_anti_affinity(const Value *pod) {
    return value_at(pod, "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution");
}

bool surge_competes(const Change *change, bool *exclusive) {
    SCRATCH(scratch);
    const Value *pod = pod_template(change->wanted);
    const Value *spec = value_at(pod, "spec");
    const char *ports =
        value_true_at(spec, "hostNetwork") ? "containers[*].ports[*]" : "containers[*].ports[*].hostPort";
    *exclusive = value_select(scratch, spec, ports).count || value_length(surge_anti_affinity(pod)) ||
                 value_length(surge_anti_affinity(pod_template(change_before(change))));
    return *exclusive || pod_resource_names(scratch, spec).count;
}

static Text domain_of(const Object *node, const Value *term) {
    return node ? value_text(
                      value_get(value_at(node->value, "metadata.labels"), value_text_at(term, "topologyKey")))
                : TEXT("");
}

// Whether a term of `owner` keeps it from `other`, when one is on each node.
static bool repels(const Object *owner, const Object *other, const Object *first, const Object *second) {
    const Value *terms = surge_anti_affinity(owner->value);
    for (size_t index = 0; index < value_length(terms); index++) {
        const Value *term = terms->items[index];
        Text domain = domain_of(first, term);
        if (domain.length && text_equal(domain, domain_of(second, term)) &&
            affinity_term_matches(term, owner->value, owner->id.namespace, other)) {
            return true;
        }
    }
    return false;
}

// Anti-affinity works both ways, and across a whole zone where that is its topology.
static Obstacle domain_obstacle(Arena *arena, const Snapshot *cluster, const Object *pod, const Object *node,
                                const Objects *pods) {
    for (size_t index = 0; index < pods->count; index++) {
        const Object *other = pods->items[index];
        if (!surge_anti_affinity(pod->value) && !surge_anti_affinity(other->value)) {
            continue;
        }
        const Object *host = snapshot_get(
            cluster, OBJECT_ID("", "Node", TEXT(""), value_text_at(other->value, "spec.nodeName")));
        if (repels(pod, other, node, host) || repels(other, pod, node, host)) {
            Text detail = text_format(arena, "is too near to %s, by required anti-affinity",
                                      object_id_describe(arena, other->id).data);
            return (Obstacle){OBSTACLE_ANTI_AFFINITY, detail, other, 0};
        }
    }
    return (Obstacle){.kind = OBSTACLE_NONE};
}

// Pods that are leaving, or have ended, free their place.
static Objects staying_pods(Arena *arena, const Objects *pods, Text node) {
    Objects staying = {0};
    for (size_t index = 0; index < pods->count; index++) {
        Object *pod = pods->items[index];
        if ((!node.length || text_equal(value_text_at(pod->value, "spec.nodeName"), node)) &&
            pod_is_active(pod) && !value_at(pod->value, "metadata.deletionTimestamp")) {
            VECTOR_PUSH(arena, &staying, pod);
        }
    }
    return staying;
}

// The extra pod of a rollout that failed is the first to go.
static Objects without_failed_surge(Arena *arena, const Objects *pods, const Change *change) {
    Objects others = {0};
    bool has_extra = surge_is_under_way(change);
    for (size_t index = 0; index < pods->count; index++) {
        Object *pod = pods->items[index];
        if (!has_extra || object_condition_holds(pod->value, "Ready") ||
            !text_equal(pod->id.namespace, change->id.namespace) ||
            !selector_matches(value_at(change->live->value, "spec.selector"),
                              value_at(pod->value, "metadata.labels"))) {
            VECTOR_PUSH(arena, &others, pod);
        }
    }
    return others;
}

Berth surge_find_berth(Arena *arena, const Snapshot *cluster, const Change *change) {
    Object pod = {.id = change->id, .value = pod_template(change->wanted)};
    Objects nodes = snapshot_list(arena, cluster, OBJECT_ID("", "Node", TEXT(""), TEXT("")));
    Objects known = snapshot_list(arena, cluster, OBJECT_ID("", "Pod", TEXT(""), TEXT("")));
    known = without_failed_surge(arena, &known, change);
    Objects pods = staying_pods(arena, &known, TEXT(""));
    Berth berth = {0};
    for (size_t index = 0; !berth.is_found && index < nodes.count; index++) {
        Object *node = nodes.items[index];
        Obstacle obstacle = placement_obstacle(arena, pod.value, pod.id.namespace, node, NULL);
        if (obstacle.kind == OBSTACLE_NONE) {
            berth.eligible++;
            Objects neighbours = staying_pods(arena, &pods, node->id.name);
            obstacle = domain_obstacle(arena, cluster, &pod, node, &pods);
            obstacle = obstacle.kind == OBSTACLE_NONE
                           ? placement_obstacle(arena, pod.value, pod.id.namespace, node, &neighbours)
                           : obstacle;
        }
        if (obstacle.kind != OBSTACLE_NONE) {
            if (!berth.node || obstacle.kind > berth.obstacle.kind) {
                berth.node = node;
                berth.obstacle = obstacle;
            }
        } else if (snapshot_presence(cluster, node_pods_scope(node->id.name)) == PRESENCE_ABSENT) {
            berth.is_found = true;
        } else {
            VECTOR_PUSH(arena, &berth.unread, node);
        }
    }
    return berth;
}
