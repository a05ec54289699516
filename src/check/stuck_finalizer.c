#include "check/lost_controller.h"
#include "check/rule.h"

const Rule stuck_finalizer_rule = {
    .id = "stuck-finalizer",
    .summary = "an object does not go away",
    .explanation = "It was deleted over 30 seconds ago (a warning before that), and a finalizer remains. A "
                   "namespace or a definition is traced to the objects that hold it, and those to their "
                   "controller. A claim that a pod still uses is a warning: that protection may be all that "
                   "is saving the data.",
    .example = "metadata:\n"
               "  deletionTimestamp: \"2025-03-01T10:00:00Z\"\n"
               "  finalizers: [example.com/cleanup] # its controller was removed first\n",
    .remedy = "Let the controller finish. If it is gone for good, clean up what it managed, then remove "
              "only that finalizer.",
    .check = lost_controller_check,
};
