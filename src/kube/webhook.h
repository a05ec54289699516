// Admission webhooks: which writes one intercepts, who answers it, and what happens when nobody does.
// A webhook is one item of a configuration's `webhooks`.
#pragma once

#include "kube/discovery.h"

typedef struct AdmissionRequest {
    const char *operation; // "CREATE", "UPDATE" or "DELETE"
    ObjectId id;
    Text api_version;
    Text resource;          // the plural in URLs; where it is empty, the usual one for the kind
    const Value *object;    // NULL for a deletion
    const Value *before;    // NULL for a creation
    const Value *namespace; // the Namespace that holds it; NULL where that is not known
} AdmissionRequest;

typedef enum Interception {
    INTERCEPTS_NEVER,
    INTERCEPTS_PERHAPS, // it depends on match conditions, or on labels of a namespace that is not known
    INTERCEPTS_SURELY,
} Interception;

Interception webhook_intercepts(const Object *configuration, const Value *webhook,
                                const AdmissionRequest *request);

// Whether a write is refused when the webhook does not answer.
bool webhook_fails_closed(const Object *configuration, const Value *webhook);

// The Service behind a webhook or a CRD's `spec.conversion.webhook`. The name is empty for a URL.
ObjectId webhook_backend(const Value *webhook);
int64_t webhook_backend_port(const Value *webhook);

// The `spec.conversion.webhook` of a CRD that converts through one, or NULL.
const Value *definition_conversion_webhook(const Value *definition);

// Whether the object is a workload whose pods the Service selects.
bool service_selects(const Object *service, const Object *workload);
