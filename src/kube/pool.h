// A pool is a MachineDeployment or a control plane of Cluster API, in v1beta1 or v1beta2, of any provider.
// These read the one object; kube/fleet.h adds its machines.
#pragma once

#include "kube/health.h"

#define CLUSTER_API "cluster.x-k8s.io"
#define CONTROL_PLANES "controlplane.cluster.x-k8s.io"
#define KIND_CLUSTER "Cluster." CLUSTER_API
#define KIND_MACHINE "Machine." CLUSTER_API
#define KIND_MACHINE_DEPLOYMENT "MachineDeployment." CLUSTER_API

// How long a rollout is waited for while no machine comes or goes. Bare metal takes its time.
#define MACHINE_TIMEOUT SECONDS(30 * 60)

bool is_control_plane(ObjectId id);
bool is_pool(ObjectId id);

// Nothing runs a template, whatever status its kind allows for.
bool is_cluster_api_template(ObjectId id);

// A pool, or a Cluster whose topology stands for its pools.
bool drives_machines(const Object *object);

bool is_v1beta1(const Object *object);

// Paths in the object. Those of a MachineDeployment's version and template also suit a MachineSet.
const char *pool_version_path(const Object *pool);
const char *pool_template_path(const Object *pool);
const char *pool_strategy_path(const Object *pool); // the map that holds rollingUpdate

// Also of a Cluster's topology.
Text pool_version(const Object *pool);

// These have an empty name where there is none.
ObjectId pool_template(const Object *pool);
ObjectId pool_bootstrap_template(const Object *pool);
ObjectId cluster_control_plane(const Object *cluster);

// What a reference at `path` names, in the object's namespace.
ObjectId cluster_api_reference(const Object *object, const char *path);

// Empty for a control plane that nothing has tied to its Cluster yet.
Text pool_cluster_name(const Object *pool);

int64_t pool_replicas(const Object *pool);
int64_t pool_max_surge(const Object *pool);
int64_t pool_max_unavailable(const Object *pool);

// By its spec or annotation: the Paused condition does not tell.
bool cluster_api_is_paused(const Object *object);

// The condition of the newer set, wherever the version keeps it, or else of the older. May be NULL.
const Value *cluster_api_condition(const Object *object, const char *type);

// The same major, minor and patch: a kubelet's suffix differs from the one in the spec.
bool versions_agree(Text left, Text right);

// -1 where the text is no version.
int64_t version_minor(Text version);

// How many minors a kubelet may be behind a control plane of this minor.
int64_t kubelet_skew(int64_t minor);
