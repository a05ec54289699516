// The part of rbac-gap that is about the accounts that a release's workloads run as.
#pragma once

#include "check/outcome.h"

void account_rights_check(Outcome *outcome, Findings *findings);
