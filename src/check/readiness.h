// Whether a cluster, of whatever make, is ready for another version of Kubernetes.
#pragma once

#include "kube/release.h"
#include "kube/snapshot.h"

typedef struct Readiness {
    Text target;
    const Snapshot *cluster; // with its nodes, pods and budgets, and the objects of the kinds that go away
    Releases releases;       // as they are stored
    Text metrics;            // the API server's; may be empty
    // For an upgrade that orders its own steps: versions are then not judged, and only these nodes are
    // drained.
    const Texts *replaced_nodes;
} Readiness;

// Whether the kind is served in this version now, and not by the target.
bool api_goes_away(const ApiKind *kind, Text target);

void readiness_check(const Readiness *readiness, Findings *findings);
