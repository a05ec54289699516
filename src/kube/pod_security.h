// The Pod Security Standards, as the API server enforces them.
#pragma once

#include "kube/object.h"

typedef struct Violation {
    Text detail;       // what to change: "set allowPrivilegeEscalation: false in the container web"
    const Value *node; // in the pod
} Violation;

typedef VECTOR(Violation) Violations;

// "baseline" or "restricted" where the Namespace enforces one; else empty.
Text pod_security_level(const Value *namespace);

// `pod` has `metadata` and `spec`. `minor` is the server's, for a Namespace that pins no version; 0 is the
// newest.
Violations pod_security_violations(Arena *arena, const Value *pod, const Value *namespace, int minor);
