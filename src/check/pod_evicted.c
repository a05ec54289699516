#include "check/rule.h"

const Rule pod_evicted_rule = {
    .id = "pod-evicted",
    .summary = "a node has evicted a pod",
    .explanation = "The pod passed a limit of local storage, or the node ran short of disk. An evicted pod "
                   "that has been replaced by a healthy one is not reported.",
    .example = "volumes:\n"
               "  - {name: cache, emptyDir: {sizeLimit: 1Mi}} # the program writes more\n",
    .remedy = "Raise the limit, make the program write less, or free room on the node.",
};
