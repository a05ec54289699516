#include "check/rule.h"

const Rule unschedulable_rule = {
    .id = "unschedulable",
    .summary = "no node fits a pod",
    .explanation = "The finding names the node that comes nearest, the constraint that it fails (a "
                   "selector, a taint, a host port, anti-affinity or a resource) and by how much. `apply` "
                   "shows it at once and waits until `--timeout`, since an autoscaler may add a node.",
    .example = "resources:\n"
               "  requests: {cpu: 64} # the largest node has 8\n",
    .remedy = "Lower the requests, correct the selector or tolerations, or add a node.",
};
