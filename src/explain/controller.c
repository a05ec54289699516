#include "explain/kinds.h"
#include "kube/api_versions.h"
#include "kube/placement.h"

#include <inttypes.h>

// A controller that is at work sees a change well within this time.
#define USUAL_PICKUP SECONDS(15)

static bool writes_status(const Value *entry) {
    return text_is(value_text_at(entry, "subresource"), "status");
}

Milliseconds spec_age(const Inquiry *inquiry, const Object *object) {
    Milliseconds age = inquiry_age(inquiry, object->value, "metadata.creationTimestamp");
    const Value *entries = value_at(object->value, "metadata.managedFields");
    for (size_t index = 0; index < value_length(entries); index++) {
        Milliseconds since = inquiry_age(inquiry, entries->items[index], "time");
        if (!writes_status(entries->items[index]) && value_at(entries->items[index], "time") && since < age) {
            age = since;
        }
    }
    return age;
}

static bool is_telling(Text word) {
    return word.length >= 3 &&
           !text_among(word, "manager controller operator main example com org dev k8s x-k8s "
                             "app apps api kubectl kubectl-patch kubectl-edit");
}

// Names that the controller's workload may carry: who writes the status, the kind, and parts of the group.
static Texts controller_names(Inquiry *inquiry, const Object *object) {
    Texts names = {0};
    const Value *entries = value_at(object->value, "metadata.managedFields");
    for (size_t index = 0; index < value_length(entries); index++) {
        if (writes_status(entries->items[index])) {
            VECTOR_PUSH(inquiry->arena, &names, value_text_at(entries->items[index], "manager"));
        }
    }
    VECTOR_PUSH(inquiry->arena, &names, text_lower(inquiry->arena, object->id.kind));
    Text rest = object->id.group;
    Text part;
    while (text_next(&rest, '.', &part)) {
        VECTOR_PUSH(inquiry->arena, &names, part);
    }
    return names;
}

// Earlier names count for more, and so does looking like a controller.
static size_t likelihood(const Object *pod, const Texts *names) {
    Text workload = workload_of(pod).name;
    bool is_controller = text_contains(workload, TEXT("operator")) ||
                         text_contains(workload, TEXT("controller")) ||
                         text_contains(workload, TEXT("manager"));
    for (size_t index = 0; is_controller && index < names->count; index++) {
        if (is_telling(names->items[index]) && text_contains(workload, names->items[index])) {
            return names->count - index;
        }
    }
    return 0;
}

const Object *controller_pod(Inquiry *inquiry, const Object *object) {
    if (api_group_is_built_in(object->id.group)) {
        return NULL;
    }
    Texts names = controller_names(inquiry, object);
    const Object *best = NULL;
    size_t best_score = 0;
    // Every pod of the cluster is too much to watch while a rollout is awaited.
    Text places[] = {object->id.namespace, TEXT("")};
    for (size_t place = 0; !best && place < (inquiry->question->during_rollout ? 1 : 2); place++) {
        Objects pods = inquiry_list(inquiry, SCOPE("", "Pod", places[place]));
        for (size_t index = 0; index < pods.count; index++) {
            size_t score = pod_is_active(pods.items[index]) ? likelihood(pods.items[index], &names) : 0;
            if (score > best_score) {
                best = pods.items[index];
                best_score = score;
            }
        }
    }
    return best;
}

bool explain_controller(Inquiry *inquiry, const Object *pod, const char *symptom) {
    Causes causes = inquiry_follow(inquiry, pod);
    if (pod && !causes_are_known(causes)) {
        inquiry_enter(inquiry, pod);
        explain_forbidden_pod(inquiry, pod, (Blame){.outlook = OUTLOOK_OPEN});
        causes = inquiry_leave(inquiry);
    }
    causes_add_symptom(causes, symptom);
    return causes_are_known(causes);
}

// The generation that the controller has seen, or INT64_MAX for a kind that does not tell.
static int64_t observed_generation(const Object *object) {
    const Value *first = value_item(value_at(object->value, "status.conditions"), 0);
    const Value *ready = object_condition(object->value, "Ready");
    int64_t unstated = api_group_is_built_in(object->id.group) ? 0 : INT64_MAX;
    return value_integer_at(object->value, "status.observedGeneration",
                            value_integer_at(ready ? ready : first, "observedGeneration", unstated));
}

void explain_silent_controller(Inquiry *inquiry, const Object *object, const char *fault) {
    Milliseconds age = spec_age(inquiry, object);
    bool is_early = age < USUAL_PICKUP;
    const char *name = inquiry_name(inquiry, object->id);
    const Object *pod = controller_pod(inquiry, object);
    if (explain_controller(inquiry, pod, inquiry_format(inquiry, "so %s is not reconciled", name))) {
        return;
    }
    Blame blame = {"controller-stalled", is_early ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN, .mild = is_early};
    // One controller serves every object of a built-in kind.
    if (api_group_is_built_in(object->id.group)) {
        blame.key =
            inquiry_format(inquiry, "controller-stalled %.*s %d", TEXT_ARG(object->id.kind), is_early);
    }
    Finding *finding =
        inquiry_blame(inquiry, blame, "%s has not been picked up by its controller: %s", name, fault);
    finding_add_evidence(finding, "it has waited for %s", inquiry_duration(inquiry, age));
    if (pod) {
        finding_add_evidence(finding, "its controller seems to be %s", inquiry_name(inquiry, pod->id));
        finding_set_fix(
            finding,
            "read the controller's log, and restart it if it hangs:\nkubectl logs %s\nkubectl delete %s",
            inquiry_argument(inquiry, pod->id), inquiry_argument(inquiry, pod->id));
    } else if (api_group_is_built_in(object->id.group)) {
        finding_set_fix(finding, "check that kube-controller-manager runs, and holds its lease");
    } else {
        finding_set_fix(finding,
                        "check that the controller of %.*s is installed, runs, and watches this namespace",
                        TEXT_ARG(object->id.group));
    }
}

bool explain_stall(Inquiry *inquiry, const Object *object) {
    int64_t generation = value_integer_at(object->value, "metadata.generation", 0);
    int64_t observed = observed_generation(object);
    if (observed >= generation) {
        return false;
    }
    explain_silent_controller(inquiry, object,
                              inquiry_format(inquiry,
                                             "generation is %" PRId64 ", observedGeneration %" PRId64,
                                             generation, observed));
    return true;
}
