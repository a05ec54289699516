// Whether anything answers behind a Service.
#pragma once

#include "kube/snapshot.h"

#define ENDPOINTS_UNKNOWN (-1)

// Its ready addresses, from the EndpointSlices of its namespace or else its Endpoints. ENDPOINTS_UNKNOWN
// where neither was read.
int64_t service_ready_endpoints(const Snapshot *snapshot, ObjectId service);

// The `service` of each backend of an Ingress, and the number or name of the port in one (may be NULL).
Values ingress_backends(Arena *arena, const Object *ingress);
const Value *ingress_backend_port(const Value *backend);

// Whether an Ingress can send traffic to that port of the Service.
bool service_has_port(const Object *service, const Value *wanted);
