// The part of dangling-reference that follows traffic: from an Ingress to a Service's port, and from a
// Service to its pods and their ports.
#pragma once

#include "check/outcome.h"

void dangling_services_check(Outcome *outcome, Findings *findings);
