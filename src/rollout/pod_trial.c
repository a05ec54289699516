#include "rollout/pod_trial.h"

#include "check/admission.h"
#include "kube/pod.h"
#include "rollout/reader.h"

enum {
    // Up to this many templates are all tried.
    MOST_ALIKE = 32,
    MOST_TRIALS = 200
};

typedef struct Trial {
    Arena *arena;
    Change *change;
} Trial;

static void on_answer(const ApiResponse *response, void *context) {
    const Trial *trial = context;
    Refusal refusal = refusal_from_response(trial->arena, response);
    if (api_succeeded(response) && response->value) {
        trial->change->admitted_pod = value_detach(trial->arena, response->value);
    } else if (admission_refusal_cause(&refusal) != REFUSED_PERMISSION) {
        trial->change->pod_refusal = refusal;
    }
}

// As the StatefulSet's controller does.
static void add_claims(Arena *arena, Value *spec, const Object *workload) {
    const Value *claims = value_at(workload->value, "spec.volumeClaimTemplates");
    for (size_t index = 0; index < value_length(claims); index++) {
        Text name = value_text_at(claims->items[index], "metadata.name");
        if (!value_is(value_at(spec, "volumes"), VALUE_LIST)) {
            value_set(arena, spec, "volumes", value_new_list(arena));
        }
        if (!value_find_item(value_at(spec, "volumes"), "name", name)) {
            Value *volume = value_new_map(arena);
            value_set_text(arena, volume, "name", name);
            value_set_text(arena, value_ensure_map(arena, volume, "persistentVolumeClaim"), "claimName",
                           name);
            value_push(arena, value_at(spec, "volumes"), volume);
        }
    }
}

// Policies that forbid bare pods must see one that has a controller.
static Value *owners_of(Arena *arena, const Object *workload) {
    bool is_job = text_is(workload->id.group, "batch");
    bool is_direct = object_is(workload, "StatefulSet.apps DaemonSet.apps");
    Value *owner = value_new_map(arena);
    value_set_text(arena, owner, "apiVersion", text_of(is_job ? "batch/v1" : "apps/v1"));
    value_set_text(arena, owner, "kind",
                   is_direct ? workload->id.kind : text_of(is_job ? "Job" : "ReplicaSet"));
    value_set_text(arena, owner, "name", workload->id.name);
    value_set_text(arena, owner, "uid", TEXT("00000000-0000-0000-0000-000000000000"));
    value_set(arena, owner, "controller", value_new_boolean(arena, true));
    Value *owners = value_new_list(arena);
    value_push(arena, owners, owner);
    return owners;
}

// What does not exist yet is left out, since the server would look no further.
static Value *pod_of(Arena *arena, Future *future, const Change *change) {
    const Snapshot *cluster = future->facts->cluster;
    Object sent = *change->wanted;
    sent.value = change->body ? change->body : sent.value;
    const Value *template = pod_template(&sent);
    Value *pod = value_new_map(arena);
    value_set_text(arena, pod, "apiVersion", TEXT("v1"));
    value_set_text(arena, pod, "kind", TEXT("Pod"));
    Value *metadata = value_ensure_map(arena, pod, "metadata");
    value_set_text(arena, metadata, "generateName", text_format(arena, "%.*s-", TEXT_ARG(change->id.name)));
    value_set(arena, metadata, "labels", value_copy(arena, value_at(template, "metadata.labels")));
    value_set(arena, metadata, "annotations", value_copy(arena, value_at(template, "metadata.annotations")));
    value_set(arena, metadata, "ownerReferences", owners_of(arena, change->wanted));
    Value *spec = value_copy(arena, value_at(template, "spec"));
    value_set(arena, pod, "spec", spec);
    add_claims(arena, spec, change->wanted);
    if (snapshot_presence(cluster, pod_account(change->wanted)) == PRESENCE_ABSENT) {
        value_remove(spec, TEXT("serviceAccountName"));
        value_remove(spec, TEXT("serviceAccount"));
    }
    return pod;
}

static Text shape_of(Arena *arena, const Object *workload) {
    Value *spec = value_copy(arena, pod_spec(workload));
    Values containers = pod_containers(arena, spec);
    static const char *const particulars[] = {"name", "command", "args", "env", "envFrom", "volumeMounts"};
    for (size_t index = 0; index < containers.count * COUNT_OF(particulars); index++) {
        value_remove(containers.items[index / COUNT_OF(particulars)],
                     text_of(particulars[index % COUNT_OF(particulars)]));
    }
    value_remove(spec, TEXT("volumes"));
    value_set_text(arena, spec, "namespace", workload->id.namespace);
    return json_text(arena, spec);
}

// Whether today's admission is what the pods will meet.
static bool is_telling(Future *future, Text namespace) {
    ObjectId id = OBJECT_ID("", "Namespace", TEXT(""), namespace);
    return !future_writes(future, id) && snapshot_presence(future->facts->cluster, id) != PRESENCE_ABSENT &&
           !future_changes_limits(future, namespace);
}

ObjectId pod_trial_account(Text namespace) {
    return OBJECT_ID("", "ServiceAccount", namespace, TEXT("default"));
}

void pod_trials_send(Arena *arena, Api *api, Future *future) {
    const Facts *facts = future->facts;
    const ApiKind *pods = discovery_find(facts->cluster->discovery, TEXT(""), TEXT(""), TEXT("Pod"));
    Table shapes = {.arena = future->arena};
    size_t sent = 0;
    for (size_t index = 0; pods && sent < MOST_TRIALS && index < facts->changes.count; index++) {
        Change *change = facts->changes.items[index];
        if (!facts_will_write(facts, change) || !change_starts_pods(change) || change->refusal.status ||
            !value_is(pod_spec(change->wanted), VALUE_MAP) ||
            (object_is(change->wanted, "Pod") && !change->wanted->hook)) {
            continue;
        }
        bool is_novel = table_add(&shapes, shape_of(future->arena, change->wanted));
        // The server waits over a second for a default account before it refuses the pod.
        bool lacks_default =
            snapshot_presence(facts->cluster, pod_account(change->wanted)) == PRESENCE_ABSENT &&
            snapshot_presence(facts->cluster, pod_trial_account(change->id.namespace)) == PRESENCE_ABSENT;
        if (lacks_default || (!is_novel && sent >= MOST_ALIKE) || !is_telling(future, change->id.namespace)) {
            continue;
        }
        SCRATCH(scratch);
        Trial *trial = ARENA_NEW(arena, Trial);
        *trial = (Trial){arena, change};
        sent++;
        api_send(api, &(ApiRequest){
                          .method = "POST",
                          .path = text_format(scratch, "%s?dryRun=All",
                                              api_path(scratch, pods, change->id.namespace, TEXT("")).data),
                          .body = json_text(scratch, pod_of(scratch, future, change)),
                          // A webhook that is down answers 500, and is not worth waiting for.
                          .patience = 1,
                          .done = on_answer,
                          .context = trial});
    }
}
