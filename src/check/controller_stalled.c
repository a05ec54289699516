#include "check/rule.h"

const Rule controller_stalled_rule = {
    .id = "controller-stalled",
    .summary = "a change has not been picked up",
    .explanation = "`observedGeneration` has stayed behind for 15 seconds (a warning before that), or a "
                   "resource that should report a status has none. The finding names the controller's pod "
                   "where its name can be told; if that pod has a fault, or its log has a refusal, that is "
                   "reported instead.",
    .example = "metadata: {generation: 7}\n"
               "status: {observedGeneration: 6}\n",
    .remedy = "Check that the controller runs and watches this namespace. Read its log, and restart it if "
              "it hangs.",
};
