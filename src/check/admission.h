// What stands between a write and storage once the upgrade is done, and how to read its refusals.
#pragma once

#include "check/future.h"
#include "kube/webhook.h"

// The webhook configurations of the releases and of the cluster.
Objects admission_configurations(Future *future);

// The change's own write or deletion. False where it makes none.
bool admission_of_change(Future *future, const Change *change, AdmissionRequest *request);

// The creation of one of a workload's pods.
AdmissionRequest admission_of_pod(Future *future, const Object *workload);

// The first change that the webhook intercepts, or whose pods it does; the surest, where they differ.
typedef struct Intercepted {
    Interception certainty;
    const Change *change;
    bool is_pod;
} Intercepted;

Intercepted admission_first_intercepted(Future *future, const Object *configuration, const Value *webhook);

typedef enum RefusalCause {
    REFUSED_NEVER,
    REFUSED_PERMISSION,
    REFUSED_WEBHOOK_DOWN,
    REFUSED_QUOTA_EXCEEDED,
    REFUSED_LIMITS, // a LimitRange, or a quota that wants requests or limits to be set
    REFUSED_POD_SECURITY,
    REFUSED_POLICY, // a webhook or an admission policy said no
    REFUSED_INVALID,
    REFUSED_OTHERWISE,
} RefusalCause;

RefusalCause admission_refusal_cause(const Refusal *refusal);

// The server's words, less the opening that names the object.
Text admission_refusal_reason(const Refusal *refusal);
