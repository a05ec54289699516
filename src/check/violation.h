// Objects are validated once, by the rule `schema`. It offers each violation to the rules that can say more.
#pragma once

#include "check/rule.h"
#include "kube/validate.h"

// Each reports the violation and returns its finding, or returns NULL where it is not that rule's matter.
Finding *yaml_typing_report(const Object *object, const Violation *violation, Findings *findings);
Finding *merge_invalid_report(const Object *object, const Violation *violation, Findings *findings);
