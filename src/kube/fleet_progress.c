#include "kube/fleet.h"

#include "kube/topology.h"

#include <inttypes.h>

static Health progressing(Text detail) {
    return (Health){.state = HEALTH_PROGRESSING, .detail = detail};
}

static Text count_up_to_date(Arena *arena, int64_t done, int64_t replicas) {
    return text_format(arena, "%" PRId64 " of %" PRId64 " machines are up to date", done, replicas);
}

// A control plane's own API version does not tell which of the two it writes.
static const Value *updated_count(const Object *pool) {
    const Value *newer = value_at(pool->value, "status.upToDateReplicas");
    return newer ? newer : value_at(pool->value, "status.updatedReplicas");
}

// How many machines are up to date and available, by the pool's status. Either count alone reaches the
// replicas too early.
static int64_t counted_done(const Object *pool) {
    const Value *status = value_at(pool->value, "status");
    int64_t updated = value_integer(updated_count(pool), 0);
    int64_t available =
        value_integer_at(status, "availableReplicas", value_integer_at(status, "readyReplicas", 0));
    return updated < available ? updated : available;
}

static Health health_by_status(Arena *arena, const Object *pool) {
    const Value *status = value_at(pool->value, "status");
    Text running = value_text_at(status, "version");
    if (running.length && !versions_agree(running, pool_version(pool))) {
        return progressing(text_format(arena, "it still runs %.*s", TEXT_ARG(running)));
    }
    // A hosted control plane has no machines.
    if (is_control_plane(pool->id) && !pool_template(pool).name.length) {
        bool is_ready =
            value_true_at(status, "ready") || value_true_at(status, "initialization.controlPlaneInitialized");
        return is_ready ? (Health){0} : progressing(TEXT("it is not ready"));
    }
    int64_t replicas = pool_replicas(pool);
    if (counted_done(pool) < replicas || value_integer_at(status, "replicas", 0) > replicas) {
        return progressing(count_up_to_date(arena, counted_done(pool), replicas));
    }
    return (Health){0};
}

static Health health_by_machines(Arena *arena, const Pool *pool) {
    int64_t replicas = pool_replicas(pool->object);
    size_t others = pool->machines.count - pool->done;
    if ((int64_t)pool->done < replicas) {
        return progressing(count_up_to_date(arena, (int64_t)pool->done, replicas));
    }
    if (others) {
        return progressing(
            text_format(arena, "%zu other machine%s yet to go", others, others == 1 ? " has" : "s have"));
    }
    // Only the controller knows whether a machine has the pool's bootstrap settings.
    if (value_integer(updated_count(pool->object), replicas) < replicas) {
        return progressing(TEXT("its controller finds machines out of date"));
    }
    const Value *etcd = cluster_api_condition(pool->object, "EtcdClusterHealthy");
    const Value *components = cluster_api_condition(pool->object, "ControlPlaneComponentsHealthy");
    if ((etcd && !text_is(value_text_at(etcd, "status"), "True")) ||
        (components && !text_is(value_text_at(components, "status"), "True"))) {
        return progressing(TEXT("etcd or the control plane's components are not healthy"));
    }
    return (Health){0};
}

static bool is_unseen(const Object *object) {
    return value_integer_at(object->value, "status.observedGeneration", INT64_MAX) <
           value_integer_at(object->value, "metadata.generation", 0);
}

Health pool_health(Arena *arena, const Pool *pool) {
    if (pool->is_paused) {
        return (Health){.state = HEALTH_HELD, .detail = TEXT("paused")};
    }
    if (is_unseen(pool->object)) {
        return progressing(TEXT("its controller has not seen the change"));
    }
    Health health =
        pool->machines.count ? health_by_machines(arena, pool) : health_by_status(arena, pool->object);
    Text strategy = value_text_at(value_at(pool->object->value, pool_strategy_path(pool->object)), "type");
    bool all_run = pool->machines.count > 0;
    for (size_t index = 0; index < pool->machines.count; index++) {
        all_run = all_run && pool->machines.items[index].state == MACHINE_READY;
    }
    if (health.state != HEALTH_READY && all_run && text_is(strategy, "OnDelete")) {
        return (Health){.state = HEALTH_HELD,
                        .detail = TEXT("OnDelete: its old machines stay until they are deleted")};
    }
    return health;
}

Health fleet_health(Arena *arena, const Fleet *fleet) {
    Text topology = pool_version(fleet->cluster);
    if (cluster_api_is_paused(fleet->cluster)) {
        return (Health){.state = HEALTH_HELD, .detail = TEXT("paused")};
    }
    if (topology.length && (is_unseen(fleet->cluster) || !fleet->pools.count)) {
        return progressing(TEXT("its controller has not seen the change"));
    }
    Health whole = {0};
    for (size_t index = 0; index < fleet->pools.count; index++) {
        const Object *object = fleet->pools.items[index]->object;
        Health health = pool_health(arena, fleet->pools.items[index]);
        if (topology_manages(fleet->cluster, object) && health.state == HEALTH_READY &&
            !versions_agree(pool_version(object), topology)) {
            health = progressing(text_format(arena, "not yet moved to %.*s", TEXT_ARG(topology)));
        }
        if (health.state > whole.state) {
            whole = (Health){.state = health.state,
                             .detail = text_format(arena, "%.*s: %.*s", TEXT_ARG(object->id.name),
                                                   TEXT_ARG(health.detail))};
        }
    }
    // MachinePools and lifecycle hooks show only here.
    const Value *reconciled =
        topology.length ? cluster_api_condition(fleet->cluster, "TopologyReconciled") : NULL;
    if (whole.state == HEALTH_READY && text_is(value_text_at(reconciled, "status"), "False")) {
        return progressing(TEXT("its topology is not reconciled"));
    }
    return whole;
}

Health machines_health(Arena *arena, const Object *object, const Snapshot *snapshot) {
    Fleets fleets = snapshot ? fleets_of(arena, snapshot, object->id.namespace, 0) : (Fleets){0};
    Fleet *fleet = NULL;
    if (!is_pool(object->id)) {
        fleet = fleets_find(&fleets, object->id.namespace, object->id.name);
        bool is_available = object_condition_holds(object->value, "Available") ||
                            object_condition_holds(object->value, "Ready");
        if (fleet && fleet->pools.count) {
            return fleet_health(arena, fleet);
        }
        return is_available && !is_unseen(object) ? (Health){0} : progressing(TEXT("it is not available"));
    }
    const Pool *pool = fleets_find_pool(&fleets, object->id, &fleet);
    return pool_health(arena,
                       pool ? pool : &(Pool){.object = object, .is_paused = cluster_api_is_paused(object)});
}

// A topology's pools count against its version, though they take it one after the other.
static int64_t pool_done(const Fleet *fleet, const Pool *pool) {
    Text topology = pool_version(fleet->cluster);
    if (topology_manages(fleet->cluster, pool->object) &&
        !versions_agree(topology, pool_version(pool->object))) {
        return 0;
    }
    int64_t done = pool->machines.count ? (int64_t)pool->done : counted_done(pool->object);
    return done < pool_replicas(pool->object) ? done : pool_replicas(pool->object);
}

static bool has_stuck_machine(const Pool *pool) {
    for (size_t index = 0; index < pool->machines.count; index++) {
        if (pool->machines.items[index].is_stuck) {
            return true;
        }
    }
    return false;
}

// What one round of replacements takes. Once a second round has begun that is known, drains included.
static Milliseconds round_time(const Pool *pool, int64_t at_once) {
    int64_t made = 0;
    Milliseconds first = INT64_MAX;
    Milliseconds last = 0;
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        Milliseconds created =
            time_parse(value_text_at(machine->object->value, "metadata.creationTimestamp"));
        if (machine->is_current) {
            made++;
            first = created < first ? created : first;
            last = created > last ? created : last;
        }
    }
    // With no old machine left, the pool may only be growing, and its ages say nothing.
    bool is_rolling = made > at_once && made < (int64_t)pool->machines.count;
    Milliseconds seen = is_rolling ? (last - first) / ((made - 1) / at_once) : 0;
    return seen > pool->usual ? seen : pool->usual;
}

static Milliseconds time_for(const Pool *pool, int64_t machines) {
    int64_t at_once = pool_max_surge(pool->object) + pool_max_unavailable(pool->object);
    at_once = at_once > 0 ? at_once : 1;
    return machines ? round_time(pool, at_once) * ((machines + at_once - 1) / at_once) : 0;
}

FleetProgress fleet_progress(const Fleet *fleet) {
    FleetProgress progress = {0};
    Milliseconds first = 0;
    Milliseconds longest = 0;
    bool is_known = true;
    for (size_t index = 0; index < fleet->pools.count; index++) {
        const Pool *pool = fleet->pools.items[index];
        int64_t left = pool_replicas(pool->object) - pool_done(fleet, pool);
        Milliseconds time = time_for(pool, left);
        progress.done += pool_done(fleet, pool);
        progress.total += pool_replicas(pool->object);
        is_known = is_known && (!left || (pool->usual && !pool->is_paused && !has_stuck_machine(pool)));
        // Workers roll side by side, after the control plane.
        first += is_control_plane(pool->object->id) ? time : 0;
        longest = !is_control_plane(pool->object->id) && time > longest ? time : longest;
    }
    progress.left = is_known ? first + longest : -1;
    return progress;
}

Text machine_phase(const Machine *machine) {
    if (machine->state == MACHINE_DELETING) {
        return TEXT("Deleting");
    }
    return text_or(value_text_at(machine->object->value, "status.phase"),
                   text_of(machine->node.length ? "Running" : "Pending"));
}

static void set_integer(Arena *arena, Value *map, const char *key, int64_t number) {
    value_set(arena, map, key, value_new_integer(arena, number));
}

static Value *machine_to_value(Arena *arena, const Machine *machine) {
    static const char *const states[] = {"ready", "starting", "unwell", "deleting"};
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "name", machine->object->id.name);
    value_set_text(arena, value, "version", machine->version);
    value_set_text(arena, value, "kubeletVersion", machine->kubelet);
    value_set_text(arena, value, "node", machine->node);
    value_set_text(arena, value, "phase", machine_phase(machine));
    value_set_text(arena, value, "state", text_of(states[machine->state]));
    set_integer(arena, value, "seconds", machine->since / SECONDS(1));
    value_set(arena, value, "upToDate", value_new_boolean(arena, machine->is_current));
    value_set(arena, value, "stuck", value_new_boolean(arena, machine->is_stuck));
    return value;
}

static void set_health(Arena *arena, Value *value, Health health) {
    value_set_text(arena, value, "health", text_of(health_state_name(health.state)));
    value_set_text(arena, value, "detail", health.detail);
}

static Value *pool_to_value(Arena *arena, const Fleet *fleet, const Pool *pool) {
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "kind", pool->object->id.kind);
    value_set_text(arena, value, "name", pool->object->id.name);
    value_set_text(arena, value, "version", pool_version(pool->object));
    value_set_text(arena, value, "template", pool_template(pool->object).name);
    set_integer(arena, value, "replicas", pool_replicas(pool->object));
    set_integer(arena, value, "done", pool_done(fleet, pool));
    set_health(arena, value, pool_health(arena, pool));
    Value *machines = value_new_list(arena);
    for (size_t index = 0; index < pool->machines.count; index++) {
        value_push(arena, machines, machine_to_value(arena, &pool->machines.items[index]));
    }
    value_set(arena, value, "machines", machines);
    return value;
}

Value *fleet_to_value(Arena *arena, const Fleet *fleet) {
    FleetProgress progress = fleet_progress(fleet);
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "namespace", fleet->namespace);
    value_set_text(arena, value, "name", fleet->name);
    set_health(arena, value, fleet_health(arena, fleet));
    set_integer(arena, value, "done", progress.done);
    set_integer(arena, value, "total", progress.total);
    value_set(arena, value, "secondsLeft",
              progress.left < 0 ? value_new_null(arena)
                                : value_new_integer(arena, progress.left / SECONDS(1)));
    Value *pools = value_new_list(arena);
    for (size_t index = 0; index < fleet->pools.count; index++) {
        value_push(arena, pools, pool_to_value(arena, fleet, fleet->pools.items[index]));
    }
    value_set(arena, value, "pools", pools);
    return value;
}
