// Whether anything answers behind a Service.
#pragma once

#include "kube/snapshot.h"

#define ENDPOINTS_UNKNOWN (-1)

// Its ready addresses, from the EndpointSlices of its namespace or else its Endpoints. ENDPOINTS_UNKNOWN
// where neither was read.
int64_t service_ready_endpoints(const Snapshot *snapshot, ObjectId service);
