#include "kube/rbac.h"

static bool lists(const Value *rule, const char *field, Text wanted) {
    return value_has_text(value_at(rule, field), wanted) || value_has_text(value_at(rule, field), TEXT("*"));
}

bool rbac_rule_allows(const Value *rule, Text verb, Text group, Text resource) {
    return lists(rule, "resources", resource) && lists(rule, "verbs", verb) &&
           lists(rule, "apiGroups", group);
}
