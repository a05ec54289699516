#include "check/rule.h"

const Rule out_of_memory_rule = {
    .id = "out-of-memory",
    .summary = "a container is killed for the memory that it uses",
    .explanation = "It reached its own limit (OOMKilled), or its node ran short and evicted it. The finding "
                   "stays until the container has run for ten minutes since.",
    .example = "resources:\n"
               "  limits: {memory: 64Mi} # the program needs 300Mi\n",
    .remedy = "Raise `resources.limits.memory`, request what the program really uses, or make it use less.",
};
