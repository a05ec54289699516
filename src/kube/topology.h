// A Cluster's managed topology, and the ClusterClass that it is stamped from.
#pragma once

#include "kube/pool.h"

ObjectId topology_class(const Object *cluster);

// Whether the class knows the versions in between, so that its clusters may be sent several minors ahead.
bool class_plans_steps(const Object *class);

// Whether a patch of the class may choose an image by the version.
bool class_follows_version(const Object *class);

// Whether the topology controller sets this pool's version.
bool topology_manages(const Object *cluster, const Object *pool);
