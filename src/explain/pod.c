#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"

#define POD_NEEDS "Secret ConfigMap PersistentVolumeClaim"

// During a rollout most pods are only starting, and reading the node of each would be wasted.
#define NODE_DOUBT SECONDS(15)

// A sidecar that watches its pod's main container has ended well within this time after it.
#define USUAL_FAREWELL SECONDS(30)

#define MOST_LOGS_SAMPLED 30

static Values container_statuses(Arena *arena, const Object *pod) {
    static const char *const lists[] = {"status.initContainerStatuses", "status.containerStatuses"};
    Values statuses = {0};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const Value *items = value_at(pod->value, lists[list]);
        for (size_t index = 0; index < value_length(items); index++) {
            VECTOR_PUSH(arena, &statuses, items->items[index]);
        }
    }
    return statuses;
}

// The status of a pod whose node is gone or silent is stale, so nothing else in it counts.
static bool explain_its_node(Inquiry *inquiry, const Object *pod) {
    ObjectId id = OBJECT_ID("", "Node", TEXT(""), value_text_at(pod->value, "spec.nodeName"));
    if (inquiry->question->during_rollout &&
        inquiry_age(inquiry, pod->value, "metadata.creationTimestamp") < NODE_DOUBT) {
        return false;
    }
    if (inquiry_lacks(inquiry, id) && !value_at(pod->value, "status.containerStatuses")) {
        Finding *finding = inquiry_blame(inquiry, (Blame){"unschedulable", OUTLOOK_OPEN},
                                         "%s is bound to %s, which does not exist",
                                         inquiry_name(inquiry, workload_of(pod)), inquiry_name(inquiry, id));
        finding_set_fix(finding, "correct spec.nodeName, or take it out and let the scheduler choose");
        return true;
    }
    const Object *node = inquiry_get(inquiry, id);
    return node && object_condition(node->value, "Ready") && !object_condition_holds(node->value, "Ready") &&
           inquiry_follow(inquiry, node).count;
}

// The kubelet has evicted the pod, or would not take it.
static bool explain_rejection(Inquiry *inquiry, const Object *pod) {
    Text reason = value_text_at(pod->value, "status.reason");
    Text message = value_text_at(pod->value, "status.message");
    if (!reason.length || !text_is(value_text_at(pod->value, "status.phase"), "Failed")) {
        return false;
    }
    bool evicted = text_is(reason, "Evicted");
    const char *rule = "unschedulable";
    const char *fix = "give it a node that fits, or lower what it asks for";
    if (evicted && text_contains(message, TEXT("memory"))) {
        rule = "out-of-memory";
        fix = "request as much memory as it uses, so that the node is not overbooked";
    } else if (evicted) {
        rule = "pod-evicted";
        fix = "raise the limit that it passed, make it use less, or free room on the node";
    } else if (text_is(reason, "DeadlineExceeded")) {
        rule = "job-failed";
        fix = "raise activeDeadlineSeconds, or find out from its log why it is slow";
    } else if (text_among(reason, "SysctlForbidden AppArmor")) {
        rule = "pod-admission";
        fix = "take the setting out of its securityContext, or allow it on the node";
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){rule, OUTLOOK_OPEN}, "%s was %s its node: %s",
                      inquiry_name(inquiry, workload_of(pod)), evicted ? "evicted from" : "stopped by",
                      inquiry_quote(inquiry, text_or(message, reason)));
    finding_add_evidence(finding, "status: %s", inquiry_quote(inquiry, reason));
    finding_set_fix(finding, "%s", fix);
    return true;
}

// The kubelet could not put the container together.
static bool explain_creation(Inquiry *inquiry, const Object *pod, const Value *status) {
    Text message = value_text_at(status, "state.waiting.message");
    if (!text_among(value_text_at(status, "state.waiting.reason"),
                    "CreateContainerConfigError CreateContainerError PreCreateHookError PreStartHookError")) {
        return false;
    }
    bool is_root = text_contains(message, TEXT("runAsNonRoot")) || text_contains(message, TEXT("non-root"));
    if (!is_root &&
        (explain_missing(inquiry, pod, POD_NEEDS) || explain_missing_by_message(inquiry, pod, message))) {
        return true;
    }
    if (has_phrase(message, "not found|couldn't find key") && has_phrase(message, "secret|Secret|onfig")) {
        // It has been supplied since, and the kubelet will try again.
        return false;
    }
    Blame blame = {is_root ? "pod-admission" : "container-crash", is_root ? OUTLOOK_FINAL : OUTLOOK_OPEN};
    blame.rule = has_phrase(message, "subPath|volumeMount") ? "volume-unavailable" : blame.rule;
    Finding *finding =
        inquiry_blame(inquiry, blame, "container %s of %s cannot be created: %s",
                      inquiry_quote_at(inquiry, status, "name"), inquiry_name(inquiry, workload_of(pod)),
                      inquiry_quote(inquiry, text_slice(message, 0, text_find(message, TEXT(" (pod: ")))));
    finding_add_evidence(finding, "status: %s", inquiry_quote_at(inquiry, status, "state.waiting.reason"));
    finding_set_fix(finding, is_root
                                 ? "set securityContext.runAsUser to a number other than 0, or use an image "
                                   "with such a user"
                                 : "correct the container's command, mounts or securityContext");
    return true;
}

static bool explain_mount(Inquiry *inquiry, const Object *pod, const Value *event) {
    Text message = event_message(event);
    if (explain_missing_by_message(inquiry, pod, message)) {
        return true;
    }
    // What was missing has been supplied since, or the kubelet's cache was slow for a moment.
    if ((has_phrase(message, "secret \"|configmap \"") && has_phrase(message, "not found")) ||
        has_phrase(message, "non-existent|failed to sync|not registered")) {
        return false;
    }
    bool contested = text_contains(message, TEXT("Multi-Attach"));
    Finding *finding =
        inquiry_blame(inquiry, (Blame){"volume-unavailable", OUTLOOK_OPEN}, "%s cannot mount a volume: %s",
                      inquiry_name(inquiry, workload_of(pod)), inquiry_quote(inquiry, message));
    event_add_evidence(inquiry, finding, event);
    finding_set_fix(finding,
                    contested ? "stop the pod that has the volume; with a ReadWriteOnce claim, use the "
                                "strategy Recreate"
                              : "correct the volume, or repair its driver or path on node %s",
                    inquiry_quote_at(inquiry, pod->value, "spec.nodeName"));
    return true;
}

// No container has started: the volumes or the network are not there yet.
static bool explain_setup(Inquiry *inquiry, const Object *pod) {
    Values events = events_about(inquiry, pod,
                                 "FailedMount FailedAttachVolume FailedMapVolume FailedCreatePodSandBox "
                                 "NetworkNotReady");
    bool is_set_up = object_condition_holds(pod->value, "PodReadyToStartContainers");
    bool may_ask = events.count || !inquiry->question->during_rollout;
    if (is_set_up || (may_ask && explain_missing(inquiry, pod, POD_NEEDS))) {
        return !is_set_up;
    }
    for (size_t index = 0; index < events.count; index++) {
        const Value *event = events.items[index];
        if (text_among(value_text_at(event, "reason"), "FailedCreatePodSandBox NetworkNotReady")) {
            Finding *finding = inquiry_blame(
                inquiry, (Blame){"pod-sandbox", OUTLOOK_OPEN}, "node %s cannot set up the pod of %s: %s",
                inquiry_quote_at(inquiry, pod->value, "spec.nodeName"),
                inquiry_name(inquiry, workload_of(pod)), inquiry_quote(inquiry, event_message(event)));
            finding_set_fix(finding, "check the node's network plugin and container runtime, and the pod's "
                                     "runtimeClassName and sysctls");
            return true;
        }
        // A timeout only sums up the others.
        bool sums_up =
            has_phrase(event_message(event), "Unable to attach or mount") && index + 1 < events.count;
        if (!sums_up && explain_mount(inquiry, pod, event)) {
            return true;
        }
    }
    return false;
}

static bool explain_gates(Inquiry *inquiry, const Object *pod) {
    const Value *gates = value_at(pod->value, "spec.readinessGates");
    for (size_t index = 0; index < value_length(gates); index++) {
        const char *type = inquiry_quote_at(inquiry, gates->items[index], "conditionType");
        if (object_condition_holds(pod->value, "ContainersReady") &&
            !object_condition_holds(pod->value, type)) {
            Finding *finding = inquiry_blame(inquiry, (Blame){"probe-failing", OUTLOOK_OPEN},
                                             "%s runs, but its readiness gate %s is not met",
                                             inquiry_name(inquiry, workload_of(pod)), type);
            const char *said = inquiry_quote_at(inquiry, object_condition(pod->value, type), "message");
            finding_add_evidence(finding, "%s", *said ? said : "no controller has given a reason");
            finding_set_fix(finding, "check the controller that sets this condition, or take the gate out");
            return true;
        }
    }
    return false;
}

// A pod of a Job ends only when all of its containers have, and a mesh's proxy never does.
static bool explain_lingering_container(Inquiry *inquiry, const Object *pod) {
    const Value *statuses = value_at(pod->value, "status.containerStatuses");
    const Value *finished = NULL;
    const Value *running = NULL;
    for (size_t index = 0; index < value_length(statuses); index++) {
        const Value *status = statuses->items[index];
        finished = value_at(status, "state.terminated") ? status : finished;
        running = value_at(status, "state.running") ? status : running;
    }
    if (!finished || !running) {
        return false;
    }
    bool is_early = inquiry_age(inquiry, finished, "state.terminated.finishedAt") < USUAL_FAREWELL;
    Finding *finding = inquiry_blame(
        inquiry, (Blame){"not-ready", is_early ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN, .mild = is_early},
        "%s cannot finish: its container %s has ended, but %s keeps running",
        inquiry_name(inquiry, workload_of(pod)), inquiry_quote_at(inquiry, finished, "name"),
        inquiry_quote_at(inquiry, running, "name"));
    finding_set_fix(
        finding,
        "if that is a sidecar, make it an init container with restartPolicy: Always, or turn its injection off for this pod");
    return true;
}

// A container that cannot start or that ends tells more than one that waits for it, so each test goes
// through all containers before the next.
static bool explain_containers(Inquiry *inquiry, const Object *pod, const Values *statuses) {
    bool found = false;
    for (size_t index = 0; index < statuses->count; index++) {
        found |= explain_image(inquiry, pod, statuses->items[index]) ||
                 explain_creation(inquiry, pod, statuses->items[index]);
    }
    for (size_t index = 0; !found && index < statuses->count; index++) {
        found = explain_exit(inquiry, pod, statuses->items[index], NULL);
    }
    for (size_t index = 0; !found && index < statuses->count; index++) {
        found = explain_running(inquiry, pod, statuses->items[index]);
    }
    return found;
}

// A controller that may not list what it manages is ready all the same, and only its log shows it.
// One pod of each workload is enough; a whole cluster's would be too many.
static bool is_log_worth_reading(Inquiry *inquiry, const Object *pod) {
    const Question *question = inquiry->question;
    return !question->during_rollout && (!question->survey || question->namespace.length) &&
           inquiry->sampled.count < MOST_LOGS_SAMPLED &&
           table_add(&inquiry->sampled, object_id_key(inquiry->arena, workload_of(pod)));
}

void explain_pod(Inquiry *inquiry, const Object *pod) {
    Text phase = value_text_at(pod->value, "status.phase");
    if (text_is(phase, "Succeeded") || explain_rejection(inquiry, pod)) {
        return;
    }
    Values statuses = container_statuses(inquiry->arena, pod);
    if (object_condition_holds(pod->value, "Ready") || text_is(phase, "Failed")) {
        if (!explain_containers(inquiry, pod, &statuses) && is_log_worth_reading(inquiry, pod)) {
            explain_forbidden_pod(inquiry, pod, (Blame){.outlook = OUTLOOK_OPEN, .mild = true});
        }
        return;
    }
    bool is_placed = value_text_at(pod->value, "spec.nodeName").length > 0;
    if ((is_placed && explain_its_node(inquiry, pod)) || explain_containers(inquiry, pod, &statuses)) {
        return;
    }
    if (!is_placed) {
        explain_scheduling(inquiry, pod);
    } else if (!text_is(phase, "Running")) {
        explain_setup(inquiry, pod);
    } else if (!explain_lingering_container(inquiry, pod)) {
        explain_gates(inquiry, pod);
    }
}

bool explain_last_try(Inquiry *inquiry, const Object *pod, const Object *job) {
    Values statuses = container_statuses(inquiry->arena, pod);
    inquiry_enter(inquiry, pod);
    bool found = explain_rejection(inquiry, pod);
    for (size_t index = 0; !found && index < statuses.count; index++) {
        found = explain_exit(inquiry, pod, statuses.items[index], job);
    }
    inquiry_leave(inquiry);
    return found;
}
