#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"
#include "explain/workload.h"
#include "kube/placement.h"

#include <inttypes.h>

// The Job fails for good only once its pods have ended; FailureTarget says so earlier.
static const Value *failure_of(const Object *job) {
    const char *type = object_condition_holds(job->value, "Failed") ? "Failed" : "FailureTarget";
    return object_condition_holds(job->value, type) ? object_condition(job->value, type) : NULL;
}

static const Object *last_failed(Inquiry *inquiry, const Objects *pods) {
    Objects failed = {0};
    for (size_t index = 0; index < pods->count; index++) {
        if (text_is(value_text_at(pods->items[index]->value, "status.phase"), "Failed")) {
            VECTOR_PUSH(inquiry->arena, &failed, pods->items[index]);
        }
    }
    return objects_newest(&failed);
}

// The pods of a Job that ran out of time are deleted, and only their events are left.
static Values pod_events(Inquiry *inquiry, const Object *job) {
    Objects events = inquiry_find(inquiry, events_scope(job), "involvedObject.kind", TEXT("Pod"));
    Milliseconds created = time_parse(value_text_at(job->value, "metadata.creationTimestamp"));
    Values own = {0};
    for (size_t index = 0; index < events.count; index++) {
        Value *event = events.items[index]->value;
        Text name = value_text_at(event, "involvedObject.name");
        if (text_equal(text_slice(name, 0, text_find_last(name, TEXT("-"))), job->id.name) &&
            event_time(event) >= created) {
            VECTOR_PUSH(inquiry->arena, &own, event);
        }
    }
    return own;
}

// The longest says most.
static const Value *fullest_pod_warning(Inquiry *inquiry, const Object *job) {
    Values events = pod_events(inquiry, job);
    const Value *fullest = NULL;
    for (size_t index = 0; index < events.count; index++) {
        if (event_is_warning(events.items[index]) &&
            event_message(events.items[index]).length > event_message(fullest).length) {
            fullest = events.items[index];
        }
    }
    return fullest;
}

static void blame_job(Inquiry *inquiry, const Object *job, const Value *failure) {
    bool is_late = text_is(value_text_at(failure, "reason"), "DeadlineExceeded");
    const char *how =
        is_late ? inquiry_format(inquiry, "ran out of time: activeDeadlineSeconds is %" PRId64,
                                 value_integer_at(job->value, "spec.activeDeadlineSeconds", 0))
                : inquiry_format(inquiry, "failed: %s", inquiry_quote_at(inquiry, failure, "message"));
    Finding *finding = inquiry_blame(inquiry, (Blame){"job-failed", OUTLOOK_FINAL}, "%s %s",
                                     inquiry_name(inquiry, job->id), how);
    event_add_evidence(inquiry, finding, event_latest(inquiry, job, "FailedCreate"));
    event_add_evidence(inquiry, finding, fullest_pod_warning(inquiry, job));
    finding_set_fix(
        finding, is_late ? "remove what held it up, or raise activeDeadlineSeconds; then run it again"
                         : "run it again with restartPolicy: Never, which keeps the failed pod and its log");
}

// A Job that ran out of time with no container ever started failed for whatever kept that from starting.
static bool explain_false_start(Inquiry *inquiry, const Object *job) {
    Values events = pod_events(inquiry, job);
    for (size_t index = 0; index < events.count; index++) {
        if (has_phrase(event_message(events.items[index]), "Stopping container|Back-off restarting")) {
            return false;
        }
    }
    const Value *warning = fullest_pod_warning(inquiry, job);
    Text message = event_message(warning);
    if (!warning) {
        return explain_refusal(inquiry, job, event_message(event_latest(inquiry, job, "FailedCreate")), 0);
    }
    if (!text_is(value_text_at(warning, "reason"), "FailedScheduling")) {
        return explain_lost_pull(inquiry, job, message) || explain_missing_by_message(inquiry, job, message);
    }
    if (!explain_missing_by_message(inquiry, job, message)) {
        Finding *finding = inquiry_blame(inquiry, (Blame){"unschedulable", OUTLOOK_FINAL},
                                         "no node fitted %s: %s", inquiry_name(inquiry, job->id),
                                         inquiry_quote(inquiry, scheduling_verdict(message)));
        finding_set_fix(finding, "relax the constraint that the scheduler names, and run it again");
    }
    return true;
}

static void explain_failure(Inquiry *inquiry, const Object *job, const Value *failure) {
    Objects pods = workload_pods(inquiry, job);
    const Object *pod = last_failed(inquiry, &pods);
    pod = pod ? pod : objects_newest(&pods);
    bool is_late = text_is(value_text_at(failure, "reason"), "DeadlineExceeded");
    // The exit of a pod that the deadline killed says nothing.
    bool has_witness = pod && !(is_late && value_at(pod->value, "metadata.deletionTimestamp"));
    if (!(has_witness && explain_last_try(inquiry, pod, job)) &&
        !(is_late && explain_false_start(inquiry, job))) {
        blame_job(inquiry, job, failure);
    }
    causes_add_symptom(inquiry_found(inquiry),
                       inquiry_format(inquiry, "%s has failed: %s: %s", inquiry_name(inquiry, job->id),
                                      inquiry_quote_at(inquiry, failure, "reason"),
                                      inquiry_quote_at(inquiry, failure, "message")));
}

void explain_job(Inquiry *inquiry, const Object *job) {
    if (object_condition_holds(job->value, "Complete") || value_true_at(job->value, "spec.suspend")) {
        return;
    }
    if (failure_of(job)) {
        explain_failure(inquiry, job, failure_of(job));
        return;
    }
    Objects pods = workload_pods(inquiry, job);
    size_t active = 0;
    for (size_t index = 0; index < pods.count; index++) {
        if (pod_is_active(pods.items[index])) {
            active++;
            inquiry_follow(inquiry, pods.items[index]);
        }
    }
    if (!active) {
        workload_explain_creation(inquiry, job, &pods);
    }
    if (!causes_are_known(inquiry_found(inquiry))) {
        inquiry_follow(inquiry, last_failed(inquiry, &pods));
    }
}

// Only the latest run counts: earlier failures are kept as history.
void explain_cron_job(Inquiry *inquiry, const Object *schedule) {
    Objects jobs = inquiry_owned(inquiry, schedule, SCOPE("batch", "Job", schedule->id.namespace));
    Objects finished = {0};
    for (size_t index = 0; index < jobs.count; index++) {
        Object *job = jobs.items[index];
        if (failure_of(job) || object_condition_holds(job->value, "Complete")) {
            VECTOR_PUSH(inquiry->arena, &finished, job);
        } else {
            inquiry_follow(inquiry, job);
        }
    }
    const Object *last = objects_newest(&finished);
    Milliseconds succeeded = time_parse(value_text_at(schedule->value, "status.lastSuccessfulTime"));
    if (last && time_parse(value_text_at(last->value, "metadata.creationTimestamp")) >= succeeded) {
        inquiry_follow(inquiry, last);
    }
    if (!inquiry_found(inquiry).count && !value_true_at(schedule->value, "spec.suspend")) {
        workload_explain_creation(inquiry, schedule, &jobs);
    }
}
