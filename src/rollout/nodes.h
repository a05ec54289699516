// A version upgrade of a Cluster API cluster, and the replacement of one machine.
#pragma once

#include "kube/progress.h"
#include "rollout/fleet_read.h"
#include "rollout/steps.h"

typedef struct NodesOptions {
    FleetQuery query;
    Text version;
    Text pool;               // one MachineDeployment, or empty for the whole cluster
    Texts template_settings; // [POOL:]PATH=VALUE
    Texts variable_settings; // NAME[.PATH]=VALUE, for a topology
                             // Numbers or percentages; NULL leaves what the pool has.
    Value *max_surge;
    Value *max_unavailable;
    Value *control_plane_max_surge;
    Milliseconds timeout; // for a step in which no machine comes or goes
    bool replaces_stuck;  // after query.stuck_after
} NodesOptions;

// One pool's part, or for a topology the Cluster's.
typedef struct Leg {
    const Object *object; // as it will be
    Text from;
    Task *template; // these two are NULL where there is nothing to write
    Task *patch;
    Texts replaced; // machines
} Leg;

typedef struct NodesPlan {
    Arena *arena;
    Api *api;
    Discovery *discovery;
    const NodesOptions *options;

    // Filled in by planning.
    Snapshot *cluster;
    Reader *reader;
    Redactor *redactor;
    const Fleet *fleet;
    VECTOR(Leg) legs; // the control plane first
    Changes changes;
    int64_t most_machines; // that will exist at once
    Findings findings;
} NodesPlan;

// Reads, checks and makes dry runs; writes nothing. A fault is a finding. What an earlier run has written is
// not written again.
bool nodes_plan(NodesPlan *plan, Error *error);

// The last part of nodes_plan: counts the machines, and judges the legs.
void nodes_plan_check(NodesPlan *plan);

// Says whether every machine now runs the version. If not, `reason` or a new finding says why.
bool nodes_run(NodesPlan *plan, Progress *progress, Text *reason);

// Adds an error where deleting the machine would endanger etcd, or its successor would fare no better.
// The snapshot has what an explanation of the machine wants.
void nodes_check_replacement(const Snapshot *snapshot, const Pool *pool, const Machine *machine,
                             Findings *findings);

// Deletes that very machine, so that its pool makes another.
bool nodes_delete_machine(Api *api, const Discovery *discovery, const Object *machine, Error *error);
