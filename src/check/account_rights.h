// The part of rbac-gap that is about the accounts that a release's workloads run as.
#pragma once

#include "check/future.h"

void account_rights_check(Future *future, Findings *findings);
