#include "check/rule.h"

const Rule pod_sandbox_rule = {
    .id = "pod-sandbox",
    .summary = "a node cannot set a pod up",
    .explanation = "The container runtime or the network plugin fails before any container starts: no "
                   "address is free, the plugin is missing, or the runtime class or a sysctl is not "
                   "supported.",
    .example = "spec:\n"
               "  runtimeClassName: gvisor # the node's runtime has no such handler\n",
    .remedy = "Repair the node's network plugin or runtime, or correct the pod's setting.",
};
