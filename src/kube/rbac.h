// The rules of Roles and ClusterRoles.
#pragma once

#include "value/value.h"

#define RBAC "rbac.authorization.k8s.io"

// A rule that names single objects counts too.
bool rbac_rule_allows(const Value *rule, Text verb, Text group, Text resource);
