#include "check/rule.h"

const Rule not_ready_rule = {
    .id = "not-ready",
    .summary = "an object is not ready, for a reason that no other rule names",
    .explanation = "For a custom resource the finding has its controller's own words, from its conditions "
                   "and events. Where no cause shows, it says what was looked at.",
    .example = "status:\n"
               "  conditions: [{type: Ready, status: \"False\", reason: IssuerNotFound}]\n",
    .remedy = "Correct what the controller reports. An object with no known fault may only need time.",
};
