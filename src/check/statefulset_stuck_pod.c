#include "check/rule.h"

const Rule statefulset_stuck_pod_rule = {
    .id = "statefulset-stuck-pod",
    .summary = "a StatefulSet is held by a pod of an old revision",
    .explanation = "A StatefulSet does not replace a pod that is not ready, so correcting the template does "
                   "not end a broken rollout. Pods that stay old by design, under `OnDelete` or a "
                   "partition, are a warning.",
    .example = "# db-0 still has the image that failed; the template has been corrected\n"
               "status: {currentRevision: db-5d4b, updateRevision: db-7c9f}\n",
    .remedy = "Delete that pod only, minding quorum. Its claim stays.",
};
