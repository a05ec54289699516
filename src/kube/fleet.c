#include "kube/fleet.h"

#include "kube/finding.h"
#include "kube/machine_template.h"
#include "kube/selector.h"

// A machine is stuck after three times what its siblings took, but never sooner than this...
#define LEAST_PATIENCE SECONDS(90)
// ...and with no sibling to go by, after this.
#define BLIND_PATIENCE SECONDS(15 * 60)
// A node that became ready later than this has come back from an outage.
#define LONGEST_START SECONDS(3 * 60 * 60)

typedef VECTOR(Milliseconds) Durations;

ObjectIds fleet_scopes(Arena *arena, const Snapshot *snapshot, Text namespace) {
    ObjectIds scopes = {0};
    static const char *const kinds[] = {"Cluster", "MachineDeployment", "MachineSet", "Machine"};
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        VECTOR_PUSH(arena, &scopes, (ObjectId){TEXT(CLUSTER_API), text_of(kinds[index]), namespace, {0}});
    }
    ObjectIds known = snapshot_kinds(arena, snapshot);
    for (size_t index = 0; snapshot->discovery && index < snapshot->discovery->kinds.count; index++) {
        const ApiKind *kind = snapshot->discovery->kinds.items[index];
        VECTOR_PUSH(arena, &known, (ObjectId){.group = kind->group, .kind = kind->kind});
    }
    Table seen = {.arena = arena};
    for (size_t index = 0; index < known.count; index++) {
        if (is_control_plane(known.items[index]) && table_add(&seen, known.items[index].kind)) {
            VECTOR_PUSH(arena, &scopes,
                        (ObjectId){TEXT(CONTROL_PLANES), known.items[index].kind, namespace, {0}});
        }
    }
    return scopes;
}

Fleet *fleets_find(const Fleets *fleets, Text namespace, Text name) {
    for (size_t index = 0; index < fleets->count; index++) {
        if (text_equal(fleets->items[index]->name, name) &&
            text_equal(fleets->items[index]->namespace, namespace)) {
            return fleets->items[index];
        }
    }
    return NULL;
}

Pool *fleets_find_pool(const Fleets *fleets, ObjectId id, Fleet **fleet) {
    for (size_t index = 0; index < fleets->count; index++) {
        for (size_t item = 0; item < fleets->items[index]->pools.count; item++) {
            if (object_id_equal(fleets->items[index]->pools.items[item]->object->id, id)) {
                *fleet = fleets->items[index];
                return (*fleet)->pools.items[item];
            }
        }
    }
    return NULL;
}

const Machine *fleets_find_machine(const Fleets *fleets, ObjectId id, Pool **pool) {
    for (size_t index = 0; index < fleets->count; index++) {
        for (size_t item = 0; item < fleets->items[index]->pools.count; item++) {
            Pool *candidate = fleets->items[index]->pools.items[item];
            for (size_t machine = 0; machine < candidate->machines.count; machine++) {
                if (object_id_equal(candidate->machines.items[machine].object->id, id)) {
                    *pool = candidate;
                    return &candidate->machines.items[machine];
                }
            }
        }
    }
    return NULL;
}

ObjectIds fleet_objects(Arena *arena, const Fleet *fleet) {
    ObjectIds ids = {0};
    if (fleet->cluster) {
        VECTOR_PUSH(arena, &ids, object_id_copy(arena, fleet->cluster->id));
    }
    for (size_t index = 0; !fleet->cluster && index < fleet->pools.count; index++) {
        VECTOR_PUSH(arena, &ids, object_id_copy(arena, fleet->pools.items[index]->object->id));
    }
    return ids;
}

Text pool_stale_image(const Pool *pool, const Object *template) {
    for (size_t index = 0; template && index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        Text image =
            machine->is_current ? TEXT("") : value_text(machine_template_image(template, machine->version));
        if (text_names_version(image, machine->version) &&
            !text_names_version(image, pool_version(pool->object))) {
            return machine->version;
        }
    }
    return TEXT("");
}

typedef struct Census {
    Arena *arena;
    const Snapshot *snapshot;
    Fleets fleets;
    Table clusters; // each Fleet, by its Cluster and by that one's control plane
    Table pools;    // each Pool, by itself and by its sets
} Census;

static int compare_names(const void *left, const void *right) {
    const Object *first = *(Object *const *)left;
    const Object *second = *(Object *const *)right;
    int order = text_compare(first->id.namespace, second->id.namespace);
    return order ? order : text_compare(first->id.name, second->id.name);
}

static Objects sorted(const Census *census, ObjectId scope) {
    Objects objects = snapshot_list(census->arena, census->snapshot, scope);
    VECTOR_SORT(&objects, compare_names);
    return objects;
}

static Fleet *fleet_named(Census *census, Text namespace, Text name) {
    ObjectId id = OBJECT_ID(CLUSTER_API, "Cluster", namespace, name);
    Fleet *fleet = object_table_get(&census->clusters, id);
    if (!fleet) {
        fleet = ARENA_NEW(census->arena, Fleet);
        *fleet = (Fleet){namespace, name, snapshot_get(census->snapshot, id), {0}};
        object_table_put(&census->clusters, id, fleet);
        object_table_put(&census->clusters, cluster_control_plane(fleet->cluster), fleet);
        VECTOR_PUSH(census->arena, &census->fleets, fleet);
    }
    return fleet;
}

static void add_pools(Census *census, ObjectId scope) {
    Objects objects = sorted(census, scope);
    for (size_t index = 0; index < objects.count; index++) {
        const Object *object = objects.items[index];
        Fleet *fleet = object_table_get(&census->clusters, object->id);
        fleet = fleet ? fleet
                      : fleet_named(census, object->id.namespace,
                                    text_or(pool_cluster_name(object), object->id.name));
        Pool *pool = ARENA_NEW(census->arena, Pool);
        *pool = (Pool){.object = object,
                       .is_paused = cluster_api_is_paused(object) || cluster_api_is_paused(fleet->cluster)};
        VECTOR_PUSH(census->arena, &fleet->pools, pool);
        object_table_put(&census->pools, object->id, pool);
    }
}

static ObjectId owner_of(const Object *object) {
    const Value *owner = object_controller(object->value);
    ObjectId id = object_id_from_value(
        owner ? owner : value_item(value_at(object->value, "metadata.ownerReferences"), 0));
    id.namespace = object->id.namespace;
    return id;
}

// By its owner. Selectors come last, since one may take in the machines of other pools.
static Pool *pool_of(const Census *census, const Object *object) {
    Pool *pool = object_table_get(&census->pools, owner_of(object));
    Text named = object_label(object->value, CLUSTER_API "/deployment-name");
    pool = pool ? pool
                : object_table_get(&census->pools,
                                   OBJECT_ID(CLUSTER_API, "MachineDeployment", object->id.namespace, named));
    if (pool || text_among(owner_of(object).kind, "MachinePool MachineDeployment") ||
        snapshot_get(census->snapshot, owner_of(object))) {
        return pool;
    }
    const Fleet *fleet =
        object_table_get(&census->clusters,
                         OBJECT_ID(CLUSTER_API, "Cluster", object->id.namespace, pool_cluster_name(object)));
    const Value *labels = value_at(object->value, "metadata.labels");
    bool is_master = value_get(labels, TEXT(CLUSTER_API "/control-plane")) != NULL;
    for (size_t index = 0; fleet && index < fleet->pools.count; index++) {
        const Object *candidate = fleet->pools.items[index]->object;
        if (is_master == is_control_plane(candidate->id) &&
            (is_master || selector_matches(value_at(candidate->value, "spec.selector"), labels))) {
            return fleet->pools.items[index];
        }
    }
    return NULL;
}

static bool is_false(const Value *condition) {
    return text_is(value_text_at(condition, "status"), "False");
}

const Value *machine_node_condition(const Object *machine) {
    const Value *ready = cluster_api_condition(machine, "NodeReady");
    return ready ? ready : cluster_api_condition(machine, "NodeHealthy");
}

static bool is_current(const Object *pool, const Machine *machine) {
    Text wanted = pool_version(pool);
    bool is_same_version = !wanted.length || text_equal(text_without_prefix(wanted, TEXT("v")),
                                                        text_without_prefix(machine->version, TEXT("v")));
    const Object *set = machine->set && pool_template(machine->set).name.length ? machine->set : pool;
    return is_same_version && !is_false(cluster_api_condition(machine->object, "UpToDate")) &&
           text_equal(pool_template(set).name, pool_template(pool).name) &&
           text_equal(pool_bootstrap_template(set).name, pool_bootstrap_template(pool).name);
}

MachineState machine_state(const Object *machine) {
    const Value *status = value_at(machine->value, "status");
    Text phase = value_text_at(status, "phase");
    if (value_at(machine->value, "metadata.deletionTimestamp")) {
        return MACHINE_DELETING;
    }
    if (!value_at(status, "nodeRef") && !text_is(phase, "Running")) {
        return MACHINE_STARTING;
    }
    const Value *node = machine_node_condition(machine);
    Text kubelet = value_text_at(status, "nodeInfo.kubeletVersion");
    Text version = value_text_at(machine->value, "spec.version");
    bool is_unwell = text_is(phase, "Failed") || (node && !text_is(value_text_at(node, "status"), "True")) ||
                     (kubelet.length && version.length && !versions_agree(kubelet, version));
    return is_unwell ? MACHINE_UNWELL : MACHINE_READY;
}

static Machine machine_of(const Census *census, const Pool *pool, const Object *object) {
    ObjectId owner = owner_of(object);
    Machine machine = {.object = object,
                       .set =
                           text_is(owner.kind, "MachineSet") ? snapshot_get(census->snapshot, owner) : NULL,
                       .version = value_text_at(object->value, "spec.version"),
                       .kubelet = value_text_at(object->value, "status.nodeInfo.kubeletVersion"),
                       .node = value_text_at(object->value, "status.nodeRef.name"),
                       .state = machine_state(object)};
    machine.is_current = is_current(pool->object, &machine);
    Text start = value_text_at(object->value, "metadata.deletionTimestamp");
    if (machine.state == MACHINE_UNWELL) {
        start = value_text_at(machine_node_condition(object), "lastTransitionTime");
    }
    Milliseconds started =
        time_parse(text_or(start, value_text_at(object->value, "metadata.creationTimestamp")));
    machine.since = started && census->snapshot->time > started ? census->snapshot->time - started : 0;
    return machine;
}

static int compare_durations(const void *left, const void *right) {
    Milliseconds first = *(const Milliseconds *)left;
    Milliseconds second = *(const Milliseconds *)right;
    return (first > second) - (first < second);
}

static Milliseconds median(Durations *durations) {
    VECTOR_SORT(durations, compare_durations);
    return durations->count ? durations->items[durations->count / 2] : 0;
}

static void add_start_times(Arena *arena, const Pool *pool, Durations *durations) {
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Object *object = pool->machines.items[index].object;
        const Value *ready = machine_node_condition(object) ? machine_node_condition(object)
                                                            : cluster_api_condition(object, "Ready");
        Text joined = text_or(value_text_at(ready, "lastTransitionTime"),
                              value_text_at(object->value, "status.lastUpdated"));
        Milliseconds took =
            time_parse(joined) - time_parse(value_text_at(object->value, "metadata.creationTimestamp"));
        if (pool->machines.items[index].state == MACHINE_READY && joined.length && took >= 0 &&
            took < LONGEST_START) {
            VECTOR_PUSH(arena, durations, took ? took : SECONDS(1));
        }
    }
}

static void time_fleet(Arena *arena, const Fleet *fleet, Milliseconds stuck_after) {
    Durations all = {0};
    for (size_t index = 0; index < fleet->pools.count; index++) {
        add_start_times(arena, fleet->pools.items[index], &all);
    }
    Milliseconds common = median(&all);
    for (size_t index = 0; index < fleet->pools.count; index++) {
        Pool *pool = fleet->pools.items[index];
        Durations own = {0};
        add_start_times(arena, pool, &own);
        pool->usual = own.count ? median(&own) : common;
        Milliseconds patience = 3 * pool->usual > LEAST_PATIENCE ? 3 * pool->usual : LEAST_PATIENCE;
        pool->patience = stuck_after ? stuck_after : pool->usual ? patience : BLIND_PATIENCE;
        for (size_t item = 0; item < pool->machines.count; item++) {
            Machine *machine = &pool->machines.items[item];
            machine->is_stuck = machine->state != MACHINE_READY && machine->since >= pool->patience;
            pool->done += machine->state == MACHINE_READY && machine->is_current;
        }
    }
}

Fleets fleets_of(Arena *arena, const Snapshot *snapshot, Text namespace, Milliseconds stuck_after) {
    Census census = {arena, snapshot, {0}, {.arena = arena}, {.arena = arena}};
    Objects clusters = sorted(&census, OBJECT_ID(CLUSTER_API, "Cluster", namespace, TEXT("")));
    for (size_t index = 0; index < clusters.count; index++) {
        fleet_named(&census, clusters.items[index]->id.namespace, clusters.items[index]->id.name);
    }
    ObjectIds scopes = fleet_scopes(arena, snapshot, namespace);
    for (size_t index = 0; index < scopes.count; index++) {
        if (is_control_plane(scopes.items[index])) {
            add_pools(&census, scopes.items[index]);
        }
    }
    add_pools(&census, OBJECT_ID(CLUSTER_API, "MachineDeployment", namespace, TEXT("")));
    Objects sets = sorted(&census, OBJECT_ID(CLUSTER_API, "MachineSet", namespace, TEXT("")));
    for (size_t index = 0; index < sets.count; index++) {
        Pool *pool = object_table_get(&census.pools, owner_of(sets.items[index]));
        if (pool) {
            VECTOR_PUSH(arena, &pool->sets, sets.items[index]);
            object_table_put(&census.pools, sets.items[index]->id, pool);
        }
    }
    Objects machines = sorted(&census, OBJECT_ID(CLUSTER_API, "Machine", namespace, TEXT("")));
    for (size_t index = 0; index < machines.count; index++) {
        Pool *pool = pool_of(&census, machines.items[index]);
        if (pool) {
            VECTOR_PUSH(arena, &pool->machines, machine_of(&census, pool, machines.items[index]));
        }
    }
    for (size_t index = 0; index < census.fleets.count; index++) {
        time_fleet(arena, census.fleets.items[index], stuck_after);
    }
    return census.fleets;
}
