#include "kube/health.h"

#include "kube/api_versions.h"
#include "kube/components.h"
#include "kube/fleet.h"
#include "kube/operator.h"
#include "value/json.h"
#include "value/path.h"

#include <inttypes.h>

// How long a new custom resource may go without conditions, where its schema only allows for them.
#define STATUS_GRACE SECONDS(10)

typedef struct Subject {
    Arena *arena;
    const Object *object;
    const Value *spec;
    const Value *status;
    const Snapshot *snapshot;
} Subject;

static const Health ready = {HEALTH_READY};

static Health state(HealthState which, const char *detail) {
    return (Health){.state = which, .detail = text_of(detail)};
}

static Health counted(const Subject *subject, HealthState which, int64_t have, int64_t want,
                      const char *what) {
    return (Health){.state = which,
                    .detail = text_format(subject->arena, "%" PRId64 " of %" PRId64 " %s", have, want, what)};
}

static Health from_condition(const Subject *subject, HealthState which, const Value *condition) {
    Text reason = text_or(value_text_at(condition, "message"), value_text_at(condition, "reason"));
    Text detail = text_format(
        subject->arena, "%.*s is %.*s%s%.*s", TEXT_ARG(value_text_at(condition, "type")),
        TEXT_ARG(value_text_at(condition, "status")), reason.length ? ": " : "", TEXT_ARG(reason));
    return (Health){.state = which, .detail = detail};
}

static int64_t count(const Subject *subject, const char *field) {
    return value_integer_at(subject->status, field, 0);
}

static int64_t generation(const Subject *subject) {
    return value_integer_at(subject->object->value, "metadata.generation", 0);
}

// `unstated` stands in where the holder has no observedGeneration.
static bool is_behind(const Subject *subject, const Value *holder, int64_t unstated) {
    return value_integer_at(holder, "observedGeneration", unstated) < generation(subject);
}

static Health unobserved(void) {
    return state(HEALTH_PROGRESSING, "its controller has not seen the change yet");
}

static Health deployment_health(const Subject *subject) {
    int64_t wanted = value_integer_at(subject->spec, "replicas", 1);
    int64_t updated = count(subject, "updatedReplicas");
    Health health = ready;
    if (updated < wanted) {
        health = counted(subject, HEALTH_PROGRESSING, updated, wanted, "replicas updated");
    } else if (count(subject, "replicas") > updated) {
        health = counted(subject, HEALTH_PROGRESSING, count(subject, "replicas") - updated,
                         count(subject, "replicas"), "replicas still old");
    } else if (count(subject, "availableReplicas") < wanted) {
        health = counted(subject, HEALTH_PROGRESSING, count(subject, "availableReplicas"), wanted,
                         "replicas available");
    }
    const Value *progress = object_condition(subject->object->value, "Progressing");
    if (health.state != HEALTH_READY &&
        text_is(value_text_at(progress, "reason"), "ProgressDeadlineExceeded")) {
        health = state(HEALTH_FAILED, "it made no progress within its progressDeadlineSeconds");
        health.since = time_parse(value_text_at(progress, "lastUpdateTime"));
    }
    return health;
}

// `pinned` pods stay on the old revision by design.
static Health pods_health(const Subject *subject, int64_t wanted, int64_t existing, int64_t updated,
                          int64_t available) {
    if (text_is(value_text_at(subject->spec, "updateStrategy.type"), "OnDelete") && updated < existing) {
        return counted(subject, HEALTH_HELD, updated, wanted,
                       "pods updated; the others change when deleted (OnDelete)");
    }
    int64_t pinned = value_integer_at(subject->spec, "updateStrategy.rollingUpdate.partition", 0);
    if (updated < wanted - pinned) {
        return counted(subject, HEALTH_PROGRESSING, updated, wanted, "pods updated");
    }
    if (available < wanted) {
        return counted(subject, HEALTH_PROGRESSING, available, wanted, "pods available");
    }
    if (existing > wanted) {
        return counted(subject, HEALTH_PROGRESSING, existing - wanted, existing, "pods still to be removed");
    }
    return updated < wanted ? counted(subject, HEALTH_HELD, updated, wanted,
                                      "pods updated; its partition holds the others")
                            : ready;
}

static Health stateful_set_health(const Subject *subject) {
    int64_t available =
        value_integer_at(subject->status, "availableReplicas", count(subject, "readyReplicas"));
    return pods_health(subject, value_integer_at(subject->spec, "replicas", 1), count(subject, "replicas"),
                       count(subject, "updatedReplicas"), available);
}

static Health daemon_set_health(const Subject *subject) {
    return pods_health(subject, count(subject, "desiredNumberScheduled"),
                       count(subject, "currentNumberScheduled"), count(subject, "updatedNumberScheduled"),
                       count(subject, "numberAvailable"));
}

static Health replica_set_health(const Subject *subject) {
    int64_t wanted = value_integer_at(subject->spec, "replicas", 1);
    return pods_health(subject, wanted, count(subject, "replicas"), wanted,
                       count(subject, "availableReplicas"));
}

static Health job_health(const Subject *subject) {
    const Value *job = subject->object->value;
    if (object_condition_holds(job, "Complete")) {
        return ready;
    }
    if (object_condition_holds(job, "Failed")) {
        return from_condition(subject, HEALTH_FAILED, object_condition(job, "Failed"));
    }
    if (value_true_at(subject->spec, "suspend") || value_integer_at(subject->spec, "parallelism", 1) == 0) {
        return state(HEALTH_HELD, "suspended");
    }
    return counted(subject, HEALTH_PROGRESSING, count(subject, "succeeded"),
                   value_integer_at(subject->spec, "completions", 1), "completions");
}

static Health pod_health(const Subject *subject) {
    Text phase = value_text_at(subject->status, "phase");
    if (text_is(phase, "Failed")) {
        return state(HEALTH_FAILED, "it has failed");
    }
    if (text_is(phase, "Succeeded") || object_condition_holds(subject->object->value, "Ready")) {
        return is_behind(subject, subject->status, INT64_MAX) ? unobserved() : ready;
    }
    return state(HEALTH_PROGRESSING, text_is(phase, "Running") ? "running, but not ready" : "pending");
}

static bool awaits_consumer(const Subject *subject) {
    const Value *claim = subject->object->value;
    Text name = value_text_at(subject->spec, "storageClassName");
    if (!name.length || value_text_at(subject->spec, "volumeName").length ||
        object_annotation(claim, "volume.kubernetes.io/selected-node").length) {
        return false;
    }
    ObjectId id = OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""), name);
    const Object *class = snapshot_get(subject->snapshot, id);
    if (class) {
        return text_is(value_text_at(class->value, "volumeBindingMode"), "WaitForFirstConsumer");
    }
    // For a user who may not read the class: any other claim is soon handed to a provisioner.
    return snapshot_presence(subject->snapshot, id) == PRESENCE_FORBIDDEN &&
           !object_annotation(claim, "volume.kubernetes.io/storage-provisioner").length;
}

static Health claim_health(const Subject *subject) {
    Text phase = value_text_at(subject->status, "phase");
    if (text_is(phase, "Bound")) {
        return ready;
    }
    if (text_is(phase, "Lost")) {
        return state(HEALTH_FAILED, "its volume is gone");
    }
    return awaits_consumer(subject) ? state(HEALTH_HELD, "binds when a pod first uses it")
                                    : state(HEALTH_PROGRESSING, "not bound to a volume");
}

static Health awaiting(const Subject *subject, const char *type, const char *silence) {
    const Value *condition = object_condition(subject->object->value, type);
    if (object_condition_holds(subject->object->value, type)) {
        return ready;
    }
    return condition ? from_condition(subject, HEALTH_PROGRESSING, condition)
                     : state(HEALTH_PROGRESSING, silence);
}

static Health definition_health(const Subject *subject) {
    const Value *names = object_condition(subject->object->value, "NamesAccepted");
    if (text_is(value_text_at(names, "status"), "False")) {
        return from_condition(subject, HEALTH_FAILED, names);
    }
    return awaiting(subject, "Established", "not established yet");
}

static Health api_service_health(const Subject *subject) {
    return awaiting(subject, "Available", "not available yet");
}

static Health node_health(const Subject *subject) {
    return awaiting(subject, "Ready", "it has not reported yet");
}

// Whether the definition shows users a readiness condition, which its controller then surely writes.
static bool prints_readiness(const Value *version) {
    const Value *columns = value_at(version, "additionalPrinterColumns");
    for (size_t index = 0; index < value_length(columns); index++) {
        Text path = value_text_at(value_item(columns, index), "jsonPath");
        if (text_starts_with(path, TEXT(".status.conditions")) &&
            (text_contains(path, TEXT("Ready")) || text_contains(path, TEXT("Available")))) {
            return true;
        }
    }
    return false;
}

// Many kinds are plain data, and some declare conditions that nothing ever writes.
static Health silent_resource_health(const Subject *subject) {
    const Object *object = subject->object;
    const Object *definition = snapshot_definition(subject->snapshot, object->id.group, object->id.kind);
    const Value *version = value_find_item(value_at(definition ? definition->value : NULL, "spec.versions"),
                                           "name", api_version_version(object->api_version));
    const Value *schema = value_at(version, "schema.openAPIV3Schema.properties.status");
    bool may_report = value_at(schema, "properties.conditions") ||
                      (value_at(version, "subresources.status") && !value_at(schema, "properties"));
    if (!definition || value_member_count(subject->status) || !(may_report || prints_readiness(version))) {
        return ready;
    }
    Milliseconds age =
        subject->snapshot->time - time_parse(value_text_at(object->value, "metadata.creationTimestamp"));
    if (prints_readiness(version) || age < STATUS_GRACE) {
        return state(HEALTH_PROGRESSING, "its controller has not reported yet");
    }
    return state(HEALTH_HELD, "it reports no status");
}

// The first of these that a resource has speaks for it.
static const char *const summary_conditions[] = {"Ready",       "Available", "Programmed", "Healthy",
                                                 "Established", "Succeeded", "Complete",   "Reconciled",
                                                 "Synced",      "Accepted"};

static Health resource_health(const Subject *subject) {
    const Value *resource = subject->object->value;
    if (value_true_at(subject->spec, "suspend") || value_true_at(subject->spec, "paused")) {
        return state(HEALTH_HELD, "paused");
    }
    if (is_behind(subject, subject->status, INT64_MAX)) {
        return unobserved();
    }
    const char *trouble = object_condition_holds(resource, "Stalled") ? "Stalled" : "Failed";
    const Value *failure = object_condition(resource, trouble);
    if (object_condition_holds(resource, trouble) && !is_behind(subject, failure, INT64_MAX)) {
        Health health = from_condition(subject, HEALTH_FAILED, failure);
        health.since = time_parse(value_text_at(failure, "lastTransitionTime"));
        return health;
    }
    if (object_condition_holds(resource, "Reconciling")) {
        return from_condition(subject, HEALTH_PROGRESSING, object_condition(resource, "Reconciling"));
    }
    for (size_t index = 0; index < COUNT_OF(summary_conditions); index++) {
        const Value *condition = object_condition(resource, summary_conditions[index]);
        if (condition) {
            return is_behind(subject, condition, INT64_MAX)
                       ? unobserved()
                       : awaiting(subject, summary_conditions[index], "");
        }
    }
    Text phase = value_text_at(subject->status, "phase");
    if (text_among(phase,
                   "Pending Creating Installing Provisioning Progressing Updating Upgrading Failed Error")) {
        return state(HEALTH_PROGRESSING,
                     text_format(subject->arena, "its phase is %.*s", TEXT_ARG(phase)).data);
    }
    return silent_resource_health(subject);
}

// A controller may call the whole a success while its parts still run the old version.
static Health versioned_resource_health(const Subject *subject) {
    Health health = resource_health(subject);
    Laggards laggards = health.state == HEALTH_READY
                            ? components_behind(subject->arena, subject->object->value)
                            : (Laggards){0};
    if (laggards.count) {
        Laggard first = laggards.items[0];
        health.state = HEALTH_PROGRESSING;
        health.detail = text_format(subject->arena, "%.*s %.*s", TEXT_ARG(text_or(first.name, TEXT("it"))),
                                    TEXT_ARG(first.detail));
    }
    return health;
}

static const struct {
    const char *kinds;
    Health (*judge)(const Subject *subject);
    bool observes; // its status means nothing until observedGeneration has caught up
} judges[] = {
    {"Deployment.apps", deployment_health, true},
    {"StatefulSet.apps", stateful_set_health, true},
    {"DaemonSet.apps", daemon_set_health, true},
    {"ReplicaSet.apps ReplicationController", replica_set_health, true},
    {"Job.batch", job_health, false},
    {"Pod", pod_health, false},
    {"PersistentVolumeClaim", claim_health, false},
    {KIND_DEFINITION, definition_health, false},
    {"APIService.apiregistration.k8s.io", api_service_health, false},
    {"Node", node_health, false},
};

bool health_is_judged(ObjectId id) {
    for (size_t index = 0; index < COUNT_OF(judges); index++) {
        if (object_id_is(id, judges[index].kinds)) {
            return true;
        }
    }
    return !api_group_is_built_in(id.group);
}

// The first of the annotation's `.status.path=value` pairs that does not hold, or the empty Text.
static Text missing_property(Arena *arena, const Value *object) {
    Text rest = object_annotation(object, "kots.io/wait-for-properties");
    for (Text pair; text_next(&rest, ',', &pair);) {
        Text path;
        Text wanted;
        text_cut(text_trim(pair), TEXT("="), &path, &wanted);
        const Value *found = value_nearest(object, path);
        bool is_there =
            text_equal(value_path_to(arena, object, found), text_without_prefix(path, TEXT("."))) ||
            text_contains(path, TEXT("["));
        if (!is_there ||
            !text_equal(value_is(found, VALUE_STRING) ? found->text : json_text(arena, found), wanted)) {
            return text_trim(pair);
        }
    }
    return (Text){0};
}

Health health_of(Arena *arena, const Object *object, const Snapshot *snapshot) {
    Subject subject = {arena, object, value_at(object->value, "spec"), value_at(object->value, "status"),
                       snapshot};
    if (value_text_at(object->value, "metadata.deletionTimestamp").length) {
        return state(HEALTH_PROGRESSING, "it is being deleted");
    }
    Text missing = missing_property(arena, object->value);
    if (missing.length) {
        return (Health){HEALTH_PROGRESSING, text_format(arena, "it lacks %.*s", TEXT_ARG(missing))};
    }
    if (object_is(object, "Deployment.apps") && value_true_at(subject.spec, "paused")) {
        return state(HEALTH_HELD, "paused");
    }
    if (drives_machines(object)) {
        return machines_health(arena, object, snapshot);
    }
    if (is_cluster_api_template(object->id)) {
        return ready;
    }
    if (object_is(object, KIND_MACHINE)) {
        return machine_state(object) == MACHINE_READY ? ready
                                                      : state(HEALTH_PROGRESSING, "it has no ready node");
    }
    Health health;
    if (operator_health(arena, object, snapshot, &health)) {
        return health;
    }
    for (size_t index = 0; index < COUNT_OF(judges); index++) {
        if (object_is(object, judges[index].kinds)) {
            bool stale = judges[index].observes && is_behind(&subject, subject.status, 0);
            return stale ? unobserved() : judges[index].judge(&subject);
        }
    }
    return api_group_is_built_in(object->id.group) ? ready : versioned_resource_health(&subject);
}

Health health_of_hook(Arena *arena, const Object *object) {
    Health health = health_of(arena, object, NULL);
    bool running =
        object_is(object, "Pod") && text_is(value_text_at(object->value, "status.phase"), "Running");
    return running ? state(HEALTH_PROGRESSING, "running") : health;
}

bool health_is_settled(Health health) {
    return health.state == HEALTH_READY || health.state == HEALTH_HELD;
}

const char *health_state_name(HealthState which) {
    static const char *const names[] = {"ready", "held", "progressing", "failed"};
    return names[which];
}
