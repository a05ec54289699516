// The bundles that an InstallPlan would install, read from the plan itself.
#pragma once

#include "source/olm/bundle.h"

// The names of its ClusterServiceVersions, once OLM has filled in its steps.
Texts install_plan_versions(Arena *arena, const Value *plan);

// The ConfigMap into which OLM has unpacked this version's image. The name is empty where the steps hold the
// manifests themselves.
ObjectId install_plan_unpacked(Arena *arena, const Value *plan, Text version);

// `unpacked` is that ConfigMap, or NULL.
bool install_plan_bundle(Arena *arena, const Value *plan, Text version, const Value *unpacked,
                         OperatorBundle *bundle, Findings *findings, Error *error);
