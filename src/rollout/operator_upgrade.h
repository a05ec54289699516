// Moves a Subscription along a channel, one checked InstallPlan at a time.
#pragma once

#include "check/verdict.h"
#include "kube/progress.h"
#include "kube/redact.h"
#include "rollout/image_lookup.h"
#include "source/olm/route.h"

typedef struct OperatorUpgrade {
    // The caller's.
    Arena *arena;
    Api *api;
    Discovery *discovery;
    ObjectId id;     // of the Subscription
    Text channel;    // empty keeps the Subscription's
    ObjectId source; // the CatalogSource; what is empty is kept
    Texts catalogs;  // copies to read: the first stands for the source, and the others provide dependencies
    SourceRequest request; // how to reach registries
    ImageOptions images;
    Verdict verdict;
    Milliseconds timeout;
    bool fail_fast;
    Progress *progress;

    Findings findings;
    Redactor *redactor;
    const Object *subscription; // as it was found
    const Object *installed;    // the ClusterServiceVersion that runs; it follows the upgrade
    bool is_under_way;          // OLM is still installing that one
    Route route;                // has no start where the catalog could not be read
    Table reported;             // findings, by their message
    Text outcome;               // a sentence on how the run has left things
} OperatorUpgrade;

// Reads the cluster and the catalog, and checks the route. It writes nothing. A fault is a finding.
bool operator_upgrade_check(OperatorUpgrade *upgrade, Error *error);

// Whether there is a Subscription to change, or may be a version to install.
bool operator_upgrade_writes(const OperatorUpgrade *upgrade);

// Says whether the operator and its resources have come to run the new version.
bool operator_upgrade_run(OperatorUpgrade *upgrade);
