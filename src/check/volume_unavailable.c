#include "check/rule.h"

const Rule volume_unavailable_rule = {
    .id = "volume-unavailable",
    .summary = "a claim does not bind, or a volume does not attach or mount",
    .explanation = "Its storage class does not exist, its provisioner fails or is silent, no volume fits, "
                   "or the node cannot mount it. A claim that waits for its first pod is no fault. `apply` "
                   "shows it at once and waits until `--timeout`.",
    .example = "kind: PersistentVolumeClaim\n"
               "spec:\n"
               "  storageClassName: fast-ssd # the cluster has no such class\n",
    .remedy = "Create the class or the volume, or repair the provisioner. A claim's class cannot change: "
              "recreate a claim that has never been bound.",
};
