// Judges a bundle against the cluster, as OLM would install it there.
#pragma once

#include "rollout/operator_upgrade.h"

// `replaced` is the ClusterServiceVersion that it succeeds, or NULL. Adds what has not been reported yet.
bool operator_live_check(OperatorUpgrade *upgrade, const OperatorBundle *bundle, const Object *replaced,
                         Error *error);

// A reader with a snapshot of its own, so that it sees the cluster as it is now.
Reader *operator_live_reader(const OperatorUpgrade *upgrade);

// The ClusterServiceVersions that are installed in the Subscription's namespace, copies aside.
bool operator_live_versions(const OperatorUpgrade *upgrade, Objects *versions, Error *error);

// Fails where the object is absent or cannot be read.
const Object *operator_live_get(const OperatorUpgrade *upgrade, ObjectId id, Error *error);
