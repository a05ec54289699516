#include "check/rule.h"

const Rule node_not_ready_rule = {
    .id = "node-not-ready",
    .summary = "a node is not ready, or is under pressure",
    .explanation = "Its kubelet is silent or reports a fault, or it is short of disk, memory or process "
                   "ids. The pods that this holds back are folded under it.",
    .example =
        "status:\n"
        "  conditions: [{type: Ready, status: Unknown, message: Kubelet stopped posting node status.}]\n",
    .remedy = "Check the machine and its kubelet (`journalctl -u kubelet`), or free what it is short of.",
};
