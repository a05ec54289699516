#include "check/rule.h"

const Rule job_failed_rule = {
    .id = "job-failed",
    .summary = "a Job or hook ran out of tries or time",
    .explanation = "The finding has the exit code and log of its last pod, or the events that are left of "
                   "it. Of a CronJob only the latest run counts. `apply` gives up at once, and reads the "
                   "log before the hook is cleaned up.",
    .example = "kind: Job\n"
               "spec:\n"
               "  backoffLimit: 0\n"
               "  template: {spec: {containers: [{command: [migrate, up]}]}} # exits with 1\n",
    .remedy = "Correct what the log reports and run it again. With `restartPolicy: Never` the failed pod "
              "and its log are kept.",
};
