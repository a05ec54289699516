#include "explain/events.h"
#include "explain/kinds.h"
#include "kube/placement.h"

// A controller may need this long to clean up. The timestamp already includes a pod's grace period.
#define USUAL_CLEANUP SECONDS(30)

static Milliseconds deletion_age(const Inquiry *inquiry, const Object *object) {
    return inquiry_age(inquiry, object->value, "metadata.deletionTimestamp");
}

static Blame blame_for(const Inquiry *inquiry, const Object *object) {
    bool is_early = deletion_age(inquiry, object) < USUAL_CLEANUP;
    return (Blame){"stuck-finalizer", is_early ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN, .mild = is_early};
}

static void add_age(Inquiry *inquiry, Finding *finding, const Object *object) {
    finding_add_evidence(finding, "its deletion has waited for %s",
                         inquiry_duration(inquiry, deletion_age(inquiry, object)));
}

// That protection may be all that is saving the data, so its removal is never suggested.
static bool explain_claim_in_use(Inquiry *inquiry, const Object *claim) {
    Objects pods = inquiry_find(inquiry, SCOPE("", "Pod", claim->id.namespace),
                                "spec.volumes[*].persistentVolumeClaim.claimName", claim->id.name);
    if (!pods.count) {
        return false;
    }
    if (value_at(pods.items[0]->value, "metadata.deletionTimestamp")) {
        inquiry_follow(inquiry, pods.items[0]);
        return true;
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){"stuck-finalizer", OUTLOOK_OPEN, .mild = true},
                      "%s is being deleted, and kubernetes.io/pvc-protection keeps it while %s uses it",
                      inquiry_name(inquiry, claim->id), inquiry_name(inquiry, pods.items[0]->id));
    finding_set_fix(finding, "its data goes when that pod stops: copy it first, or set its volume's reclaim "
                             "policy to Retain");
    return true;
}

// The namespace's controller says in conditions what it waits for.
static bool explain_namespace_deletion(Inquiry *inquiry, const Object *namespace) {
    ObjectIds scopes = explain_all_kinds(inquiry, namespace->id.name);
    for (size_t index = 0; index < scopes.count; index++) {
        explain_deletions(inquiry, scopes.items[index]);
    }
    if (object_condition_holds(namespace->value, "NamespaceDeletionDiscoveryFailure")) {
        Objects apis = inquiry_list(inquiry, SCOPE("apiregistration.k8s.io", "APIService", TEXT("")));
        inquiry_follow_all(inquiry, &apis);
    }
    Causes causes = inquiry_found(inquiry);
    causes_add_symptom(
        causes, inquiry_format(inquiry, "so %s stays Terminating", inquiry_name(inquiry, namespace->id)));
    if (causes.count || value_length(value_at(namespace->value, "metadata.finalizers"))) {
        return causes.count > 0;
    }
    Texts finalizers = value_texts(inquiry->arena, value_at(namespace->value, "spec.finalizers"));
    Finding *finding =
        inquiry_blame(inquiry, blame_for(inquiry, namespace), "%s stays Terminating, held by %s",
                      inquiry_name(inquiry, namespace->id), inquiry_some(inquiry, &finalizers));
    const Value *conditions = value_at(namespace->value, "status.conditions");
    for (size_t index = 0; index < value_length(conditions); index++) {
        if (text_is(value_text_at(conditions->items[index], "status"), "True")) {
            finding_add_evidence(finding, "%s",
                                 inquiry_quote_at(inquiry, conditions->items[index], "message"));
        }
    }
    add_age(inquiry, finding, namespace);
    finding_set_fix(finding, "remove what is left in it; taking its finalizer off would orphan that");
    return true;
}

static bool explain_lingering_pod(Inquiry *inquiry, const Object *pod) {
    if (deletion_age(inquiry, pod) < USUAL_CLEANUP) {
        return false;
    }
    ObjectId node = OBJECT_ID("", "Node", TEXT(""), value_text_at(pod->value, "spec.nodeName"));
    if (causes_are_known(inquiry_follow(inquiry, inquiry_get(inquiry, node)))) {
        return true;
    }
    Finding *finding = inquiry_blame(inquiry, (Blame){"stuck-finalizer", OUTLOOK_OPEN},
                                     "%s stays Terminating: %s has not confirmed that it stopped",
                                     inquiry_name(inquiry, pod->id), inquiry_name(inquiry, node));
    event_add_evidence(inquiry, finding, event_latest(inquiry, pod, "FailedKillPod FailedPreStopHook"));
    add_age(inquiry, finding, pod);
    finding_set_fix(finding,
                    "check the node; only once the containers are surely gone: kubectl delete %s --force",
                    inquiry_argument(inquiry, pod->id));
    return true;
}

// Deleting a definition, or an owner in the foreground, waits for what belongs to it.
static bool explain_dependents(Inquiry *inquiry, const Object *object, const Texts *finalizers) {
    if (object_is(object, KIND_DEFINITION)) {
        explain_deletions(inquiry, (ObjectId){value_text_at(object->value, "spec.group"),
                                              value_text_at(object->value, "spec.names.kind")});
    } else if (texts_contain(finalizers, TEXT("foregroundDeletion"))) {
        Objects sets = inquiry_owned(inquiry, object, SCOPE("apps", "ReplicaSet", object->id.namespace));
        Objects pods = inquiry_owned(inquiry, object, SCOPE("", "Pod", object->id.namespace));
        inquiry_follow_all(inquiry, &sets);
        inquiry_follow_all(inquiry, &pods);
    }
    return inquiry_found(inquiry).count > 0;
}

static void blame_finalizers(Inquiry *inquiry, const Object *object, const Texts *finalizers) {
    Finding *finding = inquiry_blame(inquiry, blame_for(inquiry, object),
                                     "%s is being deleted, but the finalizer %s holds it",
                                     inquiry_name(inquiry, object->id), inquiry_some(inquiry, finalizers));
    add_age(inquiry, finding, object);
    event_add_evidence(inquiry, finding, event_recent_warning(inquiry, object));
    finding_set_fix(
        finding,
        "let its controller finish; if that is gone, clean up what it managed and take %s off:\n"
        "kubectl patch %s --type=json -p '[{\"op\":\"remove\",\"path\":\"/metadata/finalizers/0\"}]'",
        inquiry_quote(inquiry, finalizers->items[0]), inquiry_argument(inquiry, object->id));
}

bool explain_deletion(Inquiry *inquiry, const Object *object) {
    Texts finalizers = value_texts(inquiry->arena, value_at(object->value, "metadata.finalizers"));
    if ((object_is(object, "Namespace") && explain_namespace_deletion(inquiry, object)) ||
        (object_is(object, "PersistentVolumeClaim") && explain_claim_in_use(inquiry, object))) {
        return true;
    }
    if (!finalizers.count) {
        return object_is(object, "Pod") && explain_lingering_pod(inquiry, object);
    }
    bool is_in_grace = object_is(object, "Pod") && pod_is_active(object) &&
                       time_parse(value_text_at(object->value, "metadata.deletionTimestamp")) > inquiry->now;
    if (is_in_grace || explain_dependents(inquiry, object, &finalizers)) {
        return !is_in_grace;
    }
    const Object *controller =
        deletion_age(inquiry, object) < USUAL_CLEANUP ? NULL : controller_pod(inquiry, object);
    Causes causes = inquiry_follow(inquiry, controller);
    if (causes_are_known(causes)) {
        causes_add_symptom(causes, inquiry_format(inquiry, "so the finalizer %s is not taken off %s",
                                                  inquiry_some(inquiry, &finalizers),
                                                  inquiry_name(inquiry, object->id)));
    } else {
        blame_finalizers(inquiry, object, &finalizers);
    }
    return true;
}

void explain_deletions(Inquiry *inquiry, ObjectId scope) {
    bool listed = snapshot_presence(inquiry->snapshot, scope) != PRESENCE_UNREAD;
    inquiry_want(inquiry, (Want){WANT_DELETING, scope, .met = listed});
    Objects objects = snapshot_list(inquiry->arena, inquiry->snapshot, scope);
    for (size_t index = 0; index < objects.count; index++) {
        if (value_at(objects.items[index]->value, "metadata.deletionTimestamp")) {
            inquiry_follow(inquiry, objects.items[index]);
        }
    }
}
