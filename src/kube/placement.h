// What a pod asks of a node, and whether a node can give it. Specs may come from pods or from templates.
#pragma once

#include "kube/snapshot.h"

// What the scheduler and quotas count for one resource, such as "cpu": the containers and sidecars, or the
// hungriest init container if that is more, plus the overhead. A limit stands in for a missing request.
long double pod_request(const Value *spec, Text resource);
long double pod_limit(const Value *spec, Text resource);

// Every resource that the pod requests or limits.
Texts pod_resource_names(Arena *arena, const Value *spec);

// "500m" or "2Gi", as suits the resource.
Text resource_format(Arena *arena, Text resource, long double amount);

// Whether it still takes up room: it has neither succeeded nor failed.
bool pod_is_active(const Object *pod);

// Stands for "the pods on this node" in snapshot_mark and snapshot_presence.
ObjectId node_pods_scope(Text node);

// In the order in which they are tried: the later the obstacle, the nearer the node is to fitting.
typedef enum ObstacleKind {
    OBSTACLE_SELECTOR, // nodeName, nodeSelector or node affinity
    OBSTACLE_CORDON,
    OBSTACLE_TAINT,
    OBSTACLE_SIZE, // too small even when empty
    OBSTACLE_PORT,
    OBSTACLE_ANTI_AFFINITY,
    OBSTACLE_ROOM,
    OBSTACLE_NONE,
} ObstacleKind;

typedef struct Obstacle {
    ObstacleKind kind;
    Text detail;         // follows the node's name: "has 1Gi of memory free, 3Gi short of the 4Gi requested"
    const Object *rival; // the pod in the way, for a port or anti-affinity
    double shortfall;    // the share of the request that is missing, for size and room
} Obstacle;

// The first reason why a pod cannot run on the node, beside the `neighbours` that are on it (may be NULL).
// `pod` has `metadata` and `spec`. Anti-affinity is judged within the node; pod affinity, spread constraints
// and volumes are not judged.
Obstacle placement_obstacle(Arena *arena, const Value *pod, Text namespace, const Object *node,
                            const Objects *neighbours);

// Whether some empty node could be the wrong one for the pod, or too small.
bool placement_is_choosy(const Value *spec);

// A NodeSelector, with nodeSelectorTerms, as in a pod's or a volume's affinity. NULL matches every node.
bool node_selector_matches(const Value *selector, const Object *node);

// Whether a required pod affinity or anti-affinity term of a pod in `namespace` means the other pod.
bool affinity_term_matches(const Value *term, const Value *pod, Text namespace, const Object *other);
