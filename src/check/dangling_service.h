// The part of dangling-reference that follows traffic: from an Ingress to a Service's port, and from a
// Service to its pods and their ports.
#pragma once

#include "check/future.h"

void dangling_services_check(Future *future, Findings *findings);
