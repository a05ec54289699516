#include "check/rule.h"

const Rule component_behind_rule = {
    .id = "component-behind",
    .summary = "a resource reports success while its parts are on the old version",
    .explanation = "Entries of `status.components` say WrongVersion, desired and current versions differ, "
                   "or a workload that it owns still runs an earlier version (a warning). Each is named, "
                   "with how long it has waited. `apply` waits for them.",
    .example = "status:\n"
               "  phase: Running\n"
               "  components:\n"
               "    search: {reason: WrongVersion, message: expected 2.4.0, current 2.3.2}\n",
    .remedy = "The controller may be waiting for a slow resync, which a restart forces.",
};
