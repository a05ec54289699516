#include "check/rule.h"

const Rule container_crash_rule = {
    .id = "container-crash",
    .summary = "a container exits, or cannot start",
    .explanation = "The finding has the exit code and the lines of the log that say why, from the previous "
                   "run too: a traceback's last line, a panic, the last \"Caused by\", or a fatal or error "
                   "record. A container that crashes for want of a Service whose pods have a fault of their "
                   "own is reported under that fault. `apply` gives up at the third restart, once nothing "
                   "else in the release is awaited, and at once on a command that the image lacks.",
    .example = "containers:\n"
               "  - name: app\n"
               "    command: [sh, -c, \"echo 'FATAL: DATABASE_URL is not set'; exit 1\"]\n",
    .remedy = "Correct what the log reports. `kubectl logs POD -c CONTAINER --previous` shows all of it.",
};
