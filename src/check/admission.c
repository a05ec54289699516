#include "check/admission.h"

#include "kube/pod.h"

#define GROUP "admissionregistration.k8s.io"

Objects admission_configurations(Future *future) {
    Objects all = future_list(future, OBJECT_ID(GROUP, "MutatingWebhookConfiguration", TEXT(""), TEXT("")));
    Objects more =
        future_list(future, OBJECT_ID(GROUP, "ValidatingWebhookConfiguration", TEXT(""), TEXT("")));
    for (size_t index = 0; index < more.count; index++) {
        VECTOR_PUSH(future->arena, &all, more.items[index]);
    }
    return all;
}

bool admission_of_change(Future *future, const Change *change, AdmissionRequest *request) {
    bool deletes = change->action == ACTION_DELETE;
    if (!deletes && !facts_will_write(future->facts, change)) {
        return false;
    }
    const Object *before = change->action == ACTION_UPDATE || deletes ? change_before(change) : NULL;
    *request = (AdmissionRequest){
        .operation = deletes  ? "DELETE"
                     : before ? "UPDATE"
                              : "CREATE",
        .id = change->id,
        .api_version = change_object(change)->api_version,
        .resource = future_resource(future, change->id),
        .object = deletes        ? NULL
                  : change->body ? change->body
                                 : change->wanted->value,
        .before = before ? before->value : NULL,
        .namespace = future_namespace(future, change->id.namespace),
    };
    return true;
}

AdmissionRequest admission_of_pod(Future *future, const Object *workload) {
    return (AdmissionRequest){
        .operation = "CREATE",
        .id = OBJECT_ID("", "Pod", workload->id.namespace, workload->id.name),
        .api_version = TEXT("v1"),
        .resource = TEXT("pods"),
        .object = pod_template(workload),
        .namespace = future_namespace(future, workload->id.namespace),
    };
}

Intercepted admission_first_intercepted(Future *future, const Object *configuration, const Value *webhook) {
    const Changes *changes = &future->facts->changes;
    Intercepted best = {INTERCEPTS_NEVER, NULL, false};
    for (size_t index = 0; best.certainty != INTERCEPTS_SURELY && index < changes->count; index++) {
        const Change *change = changes->items[index];
        AdmissionRequest request;
        if (!admission_of_change(future, change, &request)) {
            continue;
        }
        Intercepted found = {webhook_intercepts(configuration, webhook, &request), change, false};
        if (found.certainty == INTERCEPTS_NEVER && change_starts_pods(change)) {
            request = admission_of_pod(future, change->wanted);
            found = (Intercepted){webhook_intercepts(configuration, webhook, &request), change, true};
        }
        best = found.certainty > best.certainty ? found : best;
    }
    return best;
}

// The first that fits decides: a webhook may quote any of the later phrases.
static const struct {
    const char *phrase;
    RefusalCause cause;
} PHRASES[] = {
    {"denied the request", REFUSED_POLICY},
    {"denied request", REFUSED_POLICY},
    {"failed calling webhook", REFUSED_WEBHOOK_DOWN},
    {"conversion webhook for", REFUSED_WEBHOOK_DOWN},
    {"is forbidden: User ", REFUSED_PERMISSION},
    {"attempting to grant RBAC permissions", REFUSED_PERMISSION},
    {"exceeded quota", REFUSED_QUOTA_EXCEEDED},
    {"failed quota", REFUSED_LIMITS},
    {" usage per ", REFUSED_LIMITS},
    {"max limit to request ratio per ", REFUSED_LIMITS},
    {"violates PodSecurity", REFUSED_POD_SECURITY},
    {"security context constraint", REFUSED_POLICY},
};

RefusalCause admission_refusal_cause(const Refusal *refusal) {
    if (!refusal->status) {
        return REFUSED_NEVER;
    }
    for (size_t index = 0; index < COUNT_OF(PHRASES); index++) {
        if (text_contains(refusal->message, text_of(PHRASES[index].phrase))) {
            return PHRASES[index].cause;
        }
    }
    return refusal->status == 422 ? REFUSED_INVALID : REFUSED_OTHERWISE;
}

Text admission_refusal_reason(const Refusal *refusal) {
    Text before;
    Text reason;
    bool is_cut = text_cut(refusal->message, TEXT("\" is forbidden: "), &before, &reason) ||
                  text_cut(refusal->message, TEXT("\" is invalid: "), &before, &reason);
    return is_cut ? reason : refusal->message;
}
