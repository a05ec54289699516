#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/placement.h"
#include "kube/selector.h"
#include "value/path.h"

// A scheduler that has said nothing after this long is not running.
#define SCHEDULER_SILENCE SECONDS(30)

// The pods of each such node have to be read.
#define MOST_NODES_WEIGHED 20

typedef struct Nearest {
    const Object *node;
    Obstacle obstacle;
} Nearest;

static bool is_nearer(Obstacle obstacle, const Nearest *nearest) {
    return !nearest->node || obstacle.kind > nearest->obstacle.kind ||
           (obstacle.kind == nearest->obstacle.kind && obstacle.shortfall < nearest->obstacle.shortfall);
}

// The node that comes closest to taking the pod.
static Nearest nearest_node(Inquiry *inquiry, const Object *pod) {
    Objects nodes = inquiry_list(inquiry, SCOPE("", "Node", TEXT("")));
    Nearest nearest = {0};
    size_t weighed = 0;
    for (size_t index = 0; index < nodes.count; index++) {
        const Object *node = nodes.items[index];
        Obstacle obstacle = placement_obstacle(inquiry->arena, pod->value, pod->id.namespace, node, NULL);
        if (obstacle.kind == OBSTACLE_NONE) {
            if (weighed++ >= MOST_NODES_WEIGHED) {
                continue;
            }
            Objects neighbours = {0};
            inquiry_node_pods(inquiry, node->id.name, &neighbours);
            obstacle = placement_obstacle(inquiry->arena, pod->value, pod->id.namespace, node, &neighbours);
        }
        if (is_nearer(obstacle, &nearest)) {
            nearest = (Nearest){node, obstacle};
        }
    }
    return nearest;
}

static const char *const remedies[] = {
    [OBSTACLE_SELECTOR] = "correct the nodeSelector or affinity, or label a node to match",
    [OBSTACLE_CORDON] = "uncordon a node (kubectl uncordon NAME), or add one",
    [OBSTACLE_TAINT] = "give the pod a toleration, or take the taint off a node",
    [OBSTACLE_SIZE] = "lower resources.requests, or add a larger node",
    [OBSTACLE_PORT] =
        "free the port or add a node; in a rolling update, set maxSurge: 0 and maxUnavailable: 1",
    [OBSTACLE_ANTI_AFFINITY] = ("add a node, make the anti-affinity preferred, or in a rolling update set "
                                "maxSurge: 0 and maxUnavailable: 1"),
    [OBSTACLE_ROOM] = "lower resources.requests, free room, or add a node",
    [OBSTACLE_NONE] = "relax the constraint that the scheduler names, or add a node that meets it",
};

// The constraints that kube/placement.h does not judge, by the scheduler's words for them.
static const struct {
    const char *phrase;
    const char *terms;
    const char *demand;
} constraints[] = {
    {"topology spread", "spec.topologySpreadConstraints[*]", "it must keep an even spread of the pods"},
    {"pod affinity rules", "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[*]",
     "it must run beside a pod"},
    {"pod anti-affinity rules",
     "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*]",
     "it must keep away from the pods"},
};

static void add_constraints(Inquiry *inquiry, Finding *finding, const Object *pod, Text verdict) {
    for (size_t index = 0; index < COUNT_OF(constraints); index++) {
        Values terms = value_select(inquiry->arena, pod->value, constraints[index].terms);
        for (size_t item = 0; has_phrase(verdict, constraints[index].phrase) && item < terms.count; item++) {
            const Value *term = terms.items[item];
            if (!text_is(value_text_at(term, "whenUnsatisfiable"), "ScheduleAnyway")) {
                finding_add_evidence(
                    finding, "%s with %s, by the node label %s", constraints[index].demand,
                    inquiry_quote(inquiry, selector_format(inquiry->arena, value_at(term, "labelSelector"))),
                    inquiry_quote_at(inquiry, term, "topologyKey"));
            }
        }
    }
}

static void blame_placement(Inquiry *inquiry, const Object *pod, Text verdict) {
    Blame blame = {"unschedulable", OUTLOOK_OPEN};
    if (inquiry_folds(inquiry, blame)) {
        return;
    }
    Nearest nearest = nearest_node(inquiry, pod);
    bool is_known = nearest.node && nearest.obstacle.kind != OBSTACLE_NONE;
    if (is_known && text_contains(nearest.obstacle.detail, TEXT("taint node.kubernetes.io/")) &&
        causes_are_known(inquiry_follow(inquiry, nearest.node))) {
        return;
    }
    const char *reason = inquiry_quote(inquiry, verdict);
    if (is_known) {
        reason = inquiry_format(inquiry, "the nearest, %.*s, %s", TEXT_ARG(nearest.node->id.name),
                                inquiry_quote(inquiry, nearest.obstacle.detail));
    }
    Finding *finding =
        inquiry_blame(inquiry, blame, "no node fits %s: %s", inquiry_name(inquiry, workload_of(pod)), reason);
    if (is_known) {
        finding_add_evidence(finding, "scheduler: %s", inquiry_quote(inquiry, verdict));
    } else {
        add_constraints(inquiry, finding, pod, verdict);
    }
    event_add_evidence(inquiry, finding, event_latest(inquiry, pod, "TriggeredScaleUp NotTriggerScaleUp"));
    finding_set_fix(finding, "%s", remedies[is_known ? nearest.obstacle.kind : OBSTACLE_NONE]);
}

static Objects claims_of(Inquiry *inquiry, const Object *pod) {
    const Value *volumes = value_at(pod->value, "spec.volumes");
    Objects claims = {0};
    for (size_t index = 0; index < value_length(volumes); index++) {
        const Value *volume = volumes->items[index];
        Text name = value_text_at(volume, "persistentVolumeClaim.claimName");
        if (value_at(volume, "ephemeral")) {
            name = text_format(inquiry->arena, "%.*s-%.*s", TEXT_ARG(pod->id.name),
                               TEXT_ARG(value_text_at(volume, "name")));
        }
        Object *claim = inquiry_get(inquiry, OBJECT_ID("", "PersistentVolumeClaim", pod->id.namespace, name));
        if (claim) {
            VECTOR_PUSH(inquiry->arena, &claims, claim);
        }
    }
    return claims;
}

static void add_claim(Inquiry *inquiry, Finding *finding, const Object *claim) {
    Objects users = inquiry_find(inquiry, SCOPE("", "Pod", claim->id.namespace),
                                 "spec.volumes[*].persistentVolumeClaim.claimName", claim->id.name);
    const char *use = "";
    for (size_t index = 0; index < users.count; index++) {
        if (value_at(users.items[index]->value, "spec.nodeName") && pod_is_active(users.items[index])) {
            use = inquiry_format(inquiry, ", which %s uses", inquiry_name(inquiry, users.items[index]->id));
        }
    }
    finding_add_evidence(finding, "it needs %s%s", inquiry_name(inquiry, claim->id), use);
}

// The scheduler alone knows that a claim which waits for its pod will find no volume.
static bool explain_claims(Inquiry *inquiry, const Object *pod, Text verdict) {
    Objects claims = claims_of(inquiry, pod);
    if (explain_missing(inquiry, pod, "PersistentVolumeClaim") ||
        explain_missing_by_message(inquiry, pod, verdict) || inquiry_follow_all(inquiry, &claims).count) {
        return true;
    }
    if (!has_phrase(verdict, "ersistent volumes|PersistentVolume|persistentvolumeclaim|volume node affinity|"
                             "volume zone|volume count|free storage")) {
        return false;
    }
    for (size_t index = 0; index < claims.count; index++) {
        if (has_phrase(verdict, "find available persistent volumes") &&
            !text_is(value_text_at(claims.items[index]->value, "status.phase"), "Bound")) {
            inquiry_enter(inquiry, claims.items[index]);
            explain_unbound(inquiry, claims.items[index]);
            causes_add_symptom(inquiry_leave(inquiry),
                               inquiry_format(inquiry, "scheduler: %s", inquiry_quote(inquiry, verdict)));
            return true;
        }
    }
    Finding *finding = inquiry_blame(
        inquiry, (Blame){"volume-unavailable", OUTLOOK_OPEN}, "no node can give %s its volumes: %s",
        inquiry_name(inquiry, workload_of(pod)), inquiry_quote(inquiry, verdict));
    for (size_t index = 0; index < claims.count; index++) {
        add_claim(inquiry, finding, claims.items[index]);
    }
    finding_set_fix(finding, "run it where its volumes are, and stop any other pod that has sole use of one");
    return true;
}

static bool explain_scheduling_gates(Inquiry *inquiry, const Object *pod) {
    Values gates = value_select(inquiry->arena, pod->value, "spec.schedulingGates[*].name");
    if (gates.count) {
        Finding *finding = inquiry_blame(
            inquiry, (Blame){"unschedulable", OUTLOOK_OPEN}, "%s is held by the scheduling gate %s",
            inquiry_name(inquiry, workload_of(pod)), inquiry_quote(inquiry, value_text(gates.items[0])));
        finding_set_fix(finding, "check the controller that lifts this gate, or take the gate out");
    }
    return gates.count > 0;
}

static bool explain_silence(Inquiry *inquiry, const Object *pod) {
    Text scheduler = text_or(value_text_at(pod->value, "spec.schedulerName"), TEXT("default-scheduler"));
    bool is_early = inquiry_age(inquiry, pod->value, "metadata.creationTimestamp") < SCHEDULER_SILENCE;
    if (is_early && text_is(scheduler, "default-scheduler")) {
        return false;
    }
    Blame blame = {"unschedulable", is_early ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN, .mild = is_early};
    Finding *finding =
        inquiry_blame(inquiry, blame, "%s waits for the scheduler %s, which has not looked at it",
                      inquiry_name(inquiry, workload_of(pod)), inquiry_quote(inquiry, scheduler));
    finding_set_fix(finding, "check that this scheduler runs, or correct spec.schedulerName");
    return true;
}

Text scheduling_verdict(Text message) {
    message = text_slice(message, 0, text_find(message, TEXT(" preemption:")));
    return text_slice(message, 0, text_find(message, TEXT(" no new claims to deallocate")));
}

bool explain_scheduling(Inquiry *inquiry, const Object *pod) {
    Text verdict = value_text_at(object_condition(pod->value, "PodScheduled"), "message");
    if (!verdict.length) {
        verdict = event_message(event_latest(inquiry, pod, "FailedScheduling"));
    }
    verdict = scheduling_verdict(verdict);
    if (explain_scheduling_gates(inquiry, pod) || explain_claims(inquiry, pod, verdict)) {
        return true;
    }
    if (!verdict.length) {
        return explain_silence(inquiry, pod);
    }
    blame_placement(inquiry, pod, verdict);
    return true;
}
