// The pools and machines of a Cluster API cluster, and how far their rollout is. A stuck rollout has the same
// conditions as a healthy one, so this goes by owners, specs and ages.
#pragma once

#include "kube/pool.h"

typedef enum MachineState {
    MACHINE_READY,
    MACHINE_STARTING, // it has no node yet
    MACHINE_UNWELL,   // failed, or its node is not ready or runs another version
    MACHINE_DELETING,
} MachineState;

MachineState machine_state(const Object *machine);

// The condition that says whether its node is ready. May be NULL.
const Value *machine_node_condition(const Object *machine);

typedef struct Machine {
    const Object *object;
    const Object *set; // NULL where it has none, or that was not read
    Text version;
    Text kubelet; // empty where the node has not said
    Text node;
    MachineState state;
    bool is_current;    // made from what the pool asks for now
    Milliseconds since; // in this state
    bool is_stuck;      // for longer than the pool's patience
} Machine;

typedef struct Pool {
    const Object *object;
    Objects sets;
    VECTOR(Machine) machines; // by name
    size_t done;              // ready and current
    bool is_paused;           // itself, or with its Cluster
    Milliseconds usual;       // what its machines, or else the cluster's, took to get a node; 0 if unknown
    Milliseconds patience;
} Pool;

typedef struct Fleet {
    Text namespace;
    Text name;
    const Object *cluster; // NULL where only its pools are known
    VECTOR(Pool *) pools;  // the control plane first
} Fleet;

typedef VECTOR(Fleet *) Fleets;

// The kinds that have to be listed in a namespace (empty: all).
ObjectIds fleet_scopes(Arena *arena, const Snapshot *snapshot, Text namespace);

// `stuck_after` overrides each pool's patience, unless it is 0.
Fleets fleets_of(Arena *arena, const Snapshot *snapshot, Text namespace, Milliseconds stuck_after);

// These give NULL where there is none.
Fleet *fleets_find(const Fleets *fleets, Text namespace, Text name);
Pool *fleets_find_pool(const Fleets *fleets, ObjectId id, Fleet **fleet);
const Machine *fleets_find_machine(const Fleets *fleets, ObjectId id, Pool **pool);

// What to ask why about: its Cluster, or else its pools.
ObjectIds fleet_objects(Arena *arena, const Fleet *fleet);

// The version of the pool's old machines, where its template (may be NULL) still has their image; else empty.
Text pool_stale_image(const Pool *pool, const Object *template);

// Ready once every machine's node runs what the pool asks for, and the old machines are gone.
Health pool_health(Arena *arena, const Pool *pool);

// With a topology, its pools also have to have taken its version.
Health fleet_health(Arena *arena, const Fleet *fleet);

// Either of the two, for an object that drives_machines. By its counters where the snapshot has no machines.
Health machines_health(Arena *arena, const Object *object, const Snapshot *snapshot);

typedef struct FleetProgress {
    int64_t done;
    int64_t total;
    Milliseconds left; // an estimate; -1 where there is none
} FleetProgress;

FleetProgress fleet_progress(const Fleet *fleet);

// "Running", "Provisioning" and so on.
Text machine_phase(const Machine *machine);

// The cluster's pools, machines and progress, as in `nodes status -o json`. It borrows the snapshot's text.
Value *fleet_to_value(Arena *arena, const Fleet *fleet);
