// Reads what check/readiness.h needs, from the cluster at hand or from one that Cluster API manages.
#pragma once

#include "check/readiness.h"
#include "kube/fleet.h"
#include "rollout/reader.h"

// `replaced_nodes` is as in Readiness, and may be NULL. What may not be read is one note.
bool nodes_check(Api *api, const Discovery *discovery, Text target, const Texts *replaced_nodes,
                 Findings *findings, Error *error);

// The same through the cluster's kubeconfig Secret. Where it cannot be reached, that is a note.
void nodes_check_workload(Reader *reader, const Fleet *fleet, Text target, const Texts *replaced_nodes,
                          Findings *findings);
