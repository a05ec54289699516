// What is true of the Operator Lifecycle Manager's objects.
#pragma once

#include "base/semver.h"
#include "kube/health.h"

#define OLM_GROUP "operators.coreos.com"
#define KIND_SUBSCRIPTION "Subscription." OLM_GROUP
#define KIND_INSTALL_PLAN "InstallPlan." OLM_GROUP
#define KIND_OPERATOR_VERSION "ClusterServiceVersion." OLM_GROUP
#define KIND_CATALOG_SOURCE "CatalogSource." OLM_GROUP
#define KIND_EXTENSION "ClusterExtension.olm.operatorframework.io"

#define OLM_ID(kind, namespace, name) OBJECT_ID(OLM_GROUP, kind, namespace, name)

// The namespaces that an operator watches, separated by commas; empty is all.
#define ANNOTATION_WATCHED "olm.targetNamespaces"

// What a version says that it succeeds.
typedef struct Edges {
    Text replaces;
    const Value *skips;
    Text skip_range;
} Edges;

Edges operator_edges(const Value *csv);

// The edge that leads from the installed version: "replaces", "skips", "skipRange", or NULL for none.
// `version` is NULL where it is not known.
const char *edges_lead_from(const Edges *edges, Text name, const Semver *version);

// The properties that OLM notes on an installed ClusterServiceVersion; NULL where there are none.
const Value *operator_properties(Arena *arena, const Value *csv);

// From those properties, or else the name up to its version.
Text operator_package(Arena *arena, const Value *csv);

// OLM copies a ClusterServiceVersion into each namespace that the operator watches.
bool operator_is_copy(const Value *csv);

// The install mode in which an operator in `namespace` watches these namespaces.
const char *operator_mode(Text namespace, Text watched);
bool operator_supports(const Value *csv, const char *mode);

ObjectId subscription_catalog(const Object *subscription);

// The name is empty where it has had no InstallPlan.
ObjectId subscription_plan(const Object *subscription);

// The first of its owners.
ObjectId install_plan_subscription(const Object *plan);

// Where the resources of an installed version's own CRDs are: a scope for each kind and watched namespace.
ObjectIds operator_managed_scopes(Arena *arena, const Value *csv, const Discovery *discovery);

// The latest failure since the version last ran well, or NULL. OLM retries some failures twice a second, and
// its present phase then says nothing.
const Value *operator_last_failure(const Value *csv);

// False for a kind that is not OLM's.
bool operator_health(Arena *arena, const Object *object, const Snapshot *snapshot, Health *health);
