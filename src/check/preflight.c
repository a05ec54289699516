#include "check/rule.h"

const Rule preflight_rule = {
    .id = "preflight",
    .summary = "the cluster does not meet a requirement that the release states",
    .explanation =
        "A KOTS release's Preflight analyzers say what the application needs: a Kubernetes version, "
        "nodes, a storage class and so on. An outcome of `fail` is an error, and one of `warn` a warning. "
        "Analyzers that were not run are listed in one note, and never count as passed.",
    .example = "# on a cluster of one node\n"
               "- nodeResources:\n"
               "    outcomes:\n"
               "      - fail: {when: count() < 3, message: The application needs three nodes.}\n",
    .remedy = "Follow the vendor's message, or go on with `--allow preflight`.",
};
