#include "explain/workload.h"

#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/health.h"
#include "kube/placement.h"
#include "kube/selector.h"

static Milliseconds creation_time(const Object *object) {
    return time_parse(value_text_at(object ? object->value : NULL, "metadata.creationTimestamp"));
}

const Object *objects_newest(const Objects *objects) {
    const Object *newest = NULL;
    for (size_t index = 0; index < objects->count; index++) {
        newest =
            creation_time(objects->items[index]) >= creation_time(newest) ? objects->items[index] : newest;
    }
    return newest;
}

Objects workload_pods(Inquiry *inquiry, const Object *workload) {
    return inquiry_owned(inquiry, workload, SCOPE("", "Pod", workload->id.namespace));
}

bool workload_is_behind(const Object *workload) {
    return value_integer_at(workload->value, "status.observedGeneration", 0) <
           value_integer_at(workload->value, "metadata.generation", 0);
}

static bool is_settled(Inquiry *inquiry, const Object *workload) {
    return health_is_settled(health_of(inquiry->arena, workload, inquiry->snapshot));
}

static bool explain_creation_failure(Inquiry *inquiry, const Object *workload, Text message,
                                     Milliseconds tried) {
    // What it lacked has been supplied since, or another writer was quicker.
    if (explain_refusal(inquiry, workload, message, tried) || !message.length ||
        has_phrase(message, "not found|was found|status unknown for quota")) {
        return inquiry_found(inquiry).count > 0;
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){"server-refused", OUTLOOK_OPEN}, "%s cannot create its pods: %s",
                      inquiry_name(inquiry, workload_of(workload)), inquiry_quote(inquiry, message));
    finding_set_fix(finding, "correct what the API server reports");
    return true;
}

bool workload_explain_creation(Inquiry *inquiry, const Object *workload, const Objects *pods) {
    const Value *event = event_latest(inquiry, workload, "FailedCreate");
    // The second in which it was refused may be the one before the spec was put right.
    Milliseconds tried = event_time(event);
    tried = tried - SECONDS(1) > creation_time(workload) ? tried - SECONDS(1) : creation_time(workload);
    return event && event_time(event) >= creation_time(objects_newest(pods)) &&
           explain_creation_failure(inquiry, workload, event_message(event), tried);
}

// A pod that was evicted or shut down stays until it is collected, and has long been replaced.
static void follow_pods(Inquiry *inquiry, const Object *workload, const Objects *pods) {
    Objects ended = {0};
    for (size_t index = 0; index < pods->count; index++) {
        if (pod_is_active(pods->items[index])) {
            inquiry_follow(inquiry, pods->items[index]);
        } else {
            VECTOR_PUSH(inquiry->arena, &ended, pods->items[index]);
        }
    }
    if (ended.count && !causes_are_known(inquiry_found(inquiry)) && !is_settled(inquiry, workload)) {
        inquiry_follow(inquiry, objects_newest(&ended));
    }
}

void explain_replica_set(Inquiry *inquiry, const Object *set) {
    Objects pods = workload_pods(inquiry, set);
    const Value *failure = object_condition(set->value, "ReplicaFailure");
    if (object_condition_holds(set->value, "ReplicaFailure") &&
        !workload_explain_creation(inquiry, set, &pods)) {
        // The condition keeps the first refusal, where the events have the latest.
        explain_creation_failure(inquiry, set, value_text_at(failure, "message"),
                                 time_parse(value_text_at(failure, "lastTransitionTime")));
    }
    follow_pods(inquiry, set, &pods);
    if (!object_controller(set->value)) {
        explain_stall(inquiry, set);
    }
}

static bool is_current_set(const Object *deployment, const Object *set) {
    const Value *wanted = value_at(deployment->value, "spec.template");
    const Value *made = value_at(set->value, "spec.template");
    const Value *labels = value_at(made, "metadata.labels");
    size_t hashes = value_get(labels, TEXT("pod-template-hash")) != NULL;
    return value_equal(value_at(wanted, "spec"), value_at(made, "spec")) &&
           value_equal(value_at(wanted, "metadata.annotations"), value_at(made, "metadata.annotations")) &&
           selector_map_matches(value_at(wanted, "metadata.labels"), labels) &&
           value_member_count(value_at(wanted, "metadata.labels")) + hashes == value_member_count(labels);
}

// For a capture that has the pods but not their ReplicaSets.
static void follow_without_sets(Inquiry *inquiry, const Object *deployment) {
    Objects all = inquiry_list(inquiry, SCOPE("", "Pod", deployment->id.namespace));
    Objects pods = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (object_id_equal(workload_of(all.items[index]), deployment->id)) {
            VECTOR_PUSH(inquiry->arena, &pods, all.items[index]);
        }
    }
    follow_pods(inquiry, deployment, &pods);
    explain_creation_failure(inquiry, deployment,
                             value_text_at(object_condition(deployment->value, "ReplicaFailure"), "message"),
                             0);
}

// Old pods hold a rollout back only by not going away.
static void follow_leaving_pods(Inquiry *inquiry, const Objects *sets) {
    for (size_t set = 0; set < sets->count; set++) {
        Objects pods = workload_pods(inquiry, sets->items[set]);
        for (size_t index = 0; index < pods.count; index++) {
            if (value_at(pods.items[index]->value, "metadata.deletionTimestamp")) {
                inquiry_follow(inquiry, pods.items[index]);
            }
        }
    }
}

static void note_pause(Inquiry *inquiry, const Object *deployment) {
    Blame blame = {"not-ready", OUTLOOK_OPEN, .mild = true};
    Finding *finding = inquiry_blame(inquiry, blame, "%s is paused, so its newest template is not rolled out",
                                     inquiry_name(inquiry, deployment->id));
    finding_set_fix(finding, "kubectl rollout resume %s", inquiry_argument(inquiry, deployment->id));
}

void explain_deployment(Inquiry *inquiry, const Object *deployment) {
    ObjectId scope = SCOPE("apps", "ReplicaSet", deployment->id.namespace);
    Objects sets = inquiry_owned(inquiry, deployment, scope);
    Objects current = {0};
    // Asked for now, so that they are read together with the sets.
    inquiry_knows_all(inquiry, SCOPE("", "Pod", deployment->id.namespace));
    for (size_t index = 0; index < sets.count; index++) {
        if (is_current_set(deployment, sets.items[index])) {
            VECTOR_PUSH(inquiry->arena, &current, sets.items[index]);
        }
    }
    if (current.count || inquiry->question->during_rollout) {
        inquiry_follow_all(inquiry, &current);
    } else if (sets.count || inquiry_knows_all(inquiry, scope)) {
        inquiry_follow_all(inquiry, &sets);
    } else if (!is_settled(inquiry, deployment)) {
        follow_without_sets(inquiry, deployment);
    }
    follow_leaving_pods(inquiry, &sets);
    if (value_true_at(deployment->value, "spec.paused") &&
        value_integer_at(deployment->value, "status.updatedReplicas", 0) <
            value_integer_at(deployment->value, "spec.replicas", 1)) {
        note_pause(inquiry, deployment);
    }
    explain_stall(inquiry, deployment);
}

static void blame_stuck_pod(Inquiry *inquiry, const Object *set, const Object *pod) {
    // The controller replaces a pod that it can within a moment of the change.
    bool is_early = spec_age(inquiry, set) < SECONDS(5);
    Blame blame = {"statefulset-stuck-pod",
                   is_early && inquiry->question->during_rollout ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN};
    inquiry_enter(inquiry, pod);
    Finding *finding = inquiry_blame(
        inquiry, blame, "%s is held by its old pod %.*s, which is not ready and so is never replaced",
        inquiry_name(inquiry, set->id), TEXT_ARG(pod->id.name));
    finding_add_evidence(finding, "the pod is at revision %s, and the set wants %s",
                         inquiry_quote(inquiry, object_label(pod->value, "controller-revision-hash")),
                         inquiry_quote_at(inquiry, set->value, "status.updateRevision"));
    finding_set_fix(finding, "delete that pod only, minding quorum; its claim stays:\nkubectl delete %s",
                    inquiry_argument(inquiry, pod->id));
    inquiry_leave(inquiry);
}

static void note_held_pods(Inquiry *inquiry, const Object *set, const char *rule) {
    Health health = health_of(inquiry->arena, set, inquiry->snapshot);
    if (health.state != HEALTH_HELD) {
        return;
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){rule, OUTLOOK_OPEN, .mild = true}, "%s keeps old pods: %s",
                      inquiry_name(inquiry, set->id), inquiry_quote(inquiry, health.detail));
    bool on_delete = text_is(value_text_at(set->value, "spec.updateStrategy.type"), "OnDelete");
    finding_set_fix(finding, on_delete
                                 ? "delete the old pods one at a time, when you are ready"
                                 : "lower spec.updateStrategy.rollingUpdate.partition, when you are ready");
}

static bool is_pinned(const Object *set, const Object *pod) {
    int64_t ordinal = 0;
    text_to_integer(text_from(pod->id.name, set->id.name.length + 1), &ordinal);
    return ordinal < value_integer_at(set->value, "spec.updateStrategy.rollingUpdate.partition", 0);
}

// An older controller writes no status while it cannot create a pod.
static bool explain_lag(Inquiry *inquiry, const Object *set, const Objects *pods) {
    return workload_is_behind(set) &&
           (workload_explain_creation(inquiry, set, pods) || explain_stall(inquiry, set));
}

void explain_stateful_set(Inquiry *inquiry, const Object *set) {
    Objects pods = workload_pods(inquiry, set);
    if (explain_lag(inquiry, set, &pods) && inquiry->question->during_rollout) {
        return;
    }
    Text revision = value_text_at(set->value, "status.updateRevision");
    Objects others = {0};
    Objects stuck = {0};
    for (size_t index = 0; index < pods.count; index++) {
        Object *pod = pods.items[index];
        Text made_from = text_or(object_label(pod->value, "controller-revision-hash"), revision);
        bool is_stuck = revision.length && !text_equal(made_from, revision) && !is_pinned(set, pod) &&
                        !object_condition_holds(pod->value, "Ready") &&
                        !value_at(pod->value, "metadata.deletionTimestamp");
        Objects *group = is_stuck ? &stuck : &others;
        VECTOR_PUSH(inquiry->arena, group, pod);
    }
    follow_pods(inquiry, set, &others);
    if (stuck.count && !causes_are_known(inquiry_found(inquiry))) {
        blame_stuck_pod(inquiry, set, stuck.items[0]);
    }
    if (!inquiry_found(inquiry).count &&
        (int64_t)pods.count < value_integer_at(set->value, "spec.replicas", 1)) {
        workload_explain_creation(inquiry, set, &pods);
    }
    note_held_pods(inquiry, set, "statefulset-stuck-pod");
}

static void note_no_nodes(Inquiry *inquiry, const Object *set) {
    Finding *finding = inquiry_blame(inquiry, (Blame){"unschedulable", OUTLOOK_OPEN, .mild = true},
                                     "%s runs nowhere: no node matches its selector and tolerations",
                                     inquiry_name(inquiry, set->id));
    finding_set_fix(finding, "if it is meant to run, correct its nodeSelector or label a node");
}

void explain_daemon_set(Inquiry *inquiry, const Object *set) {
    bool during_rollout = inquiry->question->during_rollout;
    Objects pods = workload_pods(inquiry, set);
    if (explain_lag(inquiry, set, &pods) && during_rollout) {
        return;
    }
    Text generation = object_annotation(set->value, "deprecated.daemonset.template.generation");
    Objects judged = {0};
    for (size_t index = 0; index < pods.count; index++) {
        Text made_from = object_label(pods.items[index]->value, "pod-template-generation");
        if (!during_rollout || !generation.length || text_equal(text_or(made_from, generation), generation)) {
            VECTOR_PUSH(inquiry->arena, &judged, pods.items[index]);
        }
    }
    follow_pods(inquiry, set, &judged);
    int64_t wanted = value_integer_at(set->value, "status.desiredNumberScheduled", 0);
    if (!inquiry_found(inquiry).count && (int64_t)judged.count < wanted) {
        workload_explain_creation(inquiry, set, &pods);
    }
    if (!wanted && !workload_is_behind(set) && inquiry_is_asked(inquiry)) {
        note_no_nodes(inquiry, set);
    }
    note_held_pods(inquiry, set, "not-ready");
}
