#include "check/rule.h"

const Rule probe_failing_rule = {
    .id = "probe-failing",
    .summary = "a probe keeps a container unready, or kills it",
    .explanation = "A readiness probe or gate that fails keeps the pod out of service; a liveness or "
                   "startup probe that fails makes the kubelet restart it. The finding has the probe, the "
                   "kubelet's words, the time that the probe allows, and the log.",
    .example = "livenessProbe:\n"
               "  httpGet: {path: /healthz, port: 8080} # migrations take 2 minutes; this allows 30 s\n",
    .remedy = "Correct the probe's port, path or command. Give a slow start a generous `startupProbe`, or "
              "move migrations into a Job. Clear a migration lock only after checking the state of the "
              "schema.",
};
