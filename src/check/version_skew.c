#include "check/rule.h"

const Rule version_skew_rule = {
    .id = "version-skew",
    .summary = "versions that must go together do not",
    .explanation = "A chart's `kubeVersion` rules out the Kubernetes version that it is checked against: "
                   "the cluster's, or `--kube-version`.",
    .example = "# Chart.yaml, on a 1.27 cluster\n"
               "kubeVersion: \">=1.29.0-0\"\n",
    .remedy = "Upgrade the cluster first, or choose a version of the chart that supports it.",
};
