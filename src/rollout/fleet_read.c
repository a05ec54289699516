#include "rollout/fleet_read.h"

#include "kube/topology.h"
#include "rollout/observe.h"
#include "rollout/observe_watch.h"

#define SOONEST_LOOK (SECONDS(1) / 5)
#define LATEST_LOOK SECONDS(1)
#define LONGEST_BLIP SECONDS(5)

enum {
    MOST_ROUNDS = 6
};

void fleet_ask(Reader *reader, Text namespace) {
    SCRATCH(scratch);
    ObjectIds scopes = fleet_scopes(scratch, reader_snapshot(reader), namespace);
    VECTOR_PUSH(scratch, &scopes, OBJECT_ID("", "ResourceQuota", namespace, TEXT("")));
    for (size_t index = 0; index < scopes.count; index++) {
        reader_list(reader, scopes.items[index], TEXT(""), TEXT(""));
    }
}

// Which templates the pools of a topology use is not known before they are read.
static void ask_class(Reader *reader, const Object *cluster) {
    const Discovery *discovery = reader_snapshot(reader)->discovery;
    reader_get(reader, topology_class(cluster));
    for (size_t index = 0; index < discovery->kinds.count; index++) {
        const ApiKind *kind = discovery->kinds.items[index];
        if (text_is(kind->group, "infrastructure." CLUSTER_API) &&
            text_ends_with(kind->kind, TEXT("MachineTemplate"))) {
            reader_list(reader, (ObjectId){kind->group, kind->kind, cluster->id.namespace, {0}}, TEXT(""),
                        TEXT(""));
        }
    }
}

void fleet_ask_templates(Reader *reader, const Object *object) {
    if (object && is_pool(object->id)) {
        reader_get(reader, pool_template(object));
        reader_get(reader, pool_bootstrap_template(object));
    } else if (drives_machines(object)) {
        ask_class(reader, object);
    }
}

void fleet_want(Arena *arena, const Snapshot *snapshot, Text namespace, Wants *wants) {
    ObjectIds scopes = fleet_scopes(arena, snapshot, namespace);
    for (size_t index = 0; index < scopes.count; index++) {
        bool is_met = snapshot_presence(snapshot, scopes.items[index]) != PRESENCE_UNREAD;
        VECTOR_PUSH(arena, wants, (Want){.kind = WANT_OBJECTS, .scope = scopes.items[index], .met = is_met});
    }
}

FleetView fleet_view(Arena *arena, const Snapshot *snapshot, const Redactor *redactor,
                     const FleetQuery *query) {
    FleetView view = {.snapshot = snapshot, .is_whole = true};
    Fleets all = fleets_of(arena, snapshot, query->namespace, query->stuck_after);
    ObjectIds asked = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (query->name.length && !text_equal(query->name, all.items[index]->name)) {
            continue;
        }
        VECTOR_PUSH(arena, &view.fleets, all.items[index]);
        ObjectIds own = fleet_objects(arena, all.items[index]);
        for (size_t item = 0; item < own.count; item++) {
            VECTOR_PUSH(arena, &asked, own.items[item]);
        }
    }
    view.explanation =
        explain(arena, snapshot, redactor,
                &(Question){.objects = asked.items, .count = asked.count, .stuck_after = query->stuck_after});
    fleet_want(arena, snapshot, query->namespace, &view.explanation.wants);
    return view;
}

static bool wants_anew(Arena *arena, const Wants *wants, Table *asked) {
    bool is_new = false;
    for (size_t index = 0; index < wants->count; index++) {
        is_new |= !wants->items[index].met && table_add(asked, want_key(arena, &wants->items[index]));
    }
    return is_new;
}

bool fleet_look(Arena *arena, Api *api, Snapshot *snapshot, Redactor *redactor, const FleetQuery *query,
                FleetView *view, Error *error) {
    Observer *observer = observer_new(arena, api, snapshot, redactor, false);
    Table asked = {.arena = arena};
    *view = fleet_view(arena, snapshot, redactor, query);
    for (size_t round = 0; round < MOST_ROUNDS && wants_anew(arena, &view->explanation.wants, &asked);
         round++) {
        if (!observer_read(observer, &view->explanation.wants, error)) {
            return false;
        }
        *view = fleet_view(arena, snapshot, redactor, query);
    }
    const Value *failures = observer_failures(observer);
    const Value *failure = value_find_item(failures, "kind", TEXT("Machine"));
    failure = failure ? failure : value_find_item(failures, "kind", TEXT("MachineDeployment"));
    return !failure ||
           error_set(error, "cannot read the machines: %.*s", TEXT_ARG(value_text_at(failure, "message")));
}

struct FleetWatch {
    Api *api;
    Snapshot *snapshot;
    Redactor *redactor;
    Watcher *watcher;
    FleetQuery query;
    Milliseconds looked;
};

FleetWatch *fleet_watch_new(Arena *arena, Api *api, const Discovery *discovery, Redactor *redactor,
                            FleetQuery query) {
    FleetWatch *watch = ARENA_NEW(arena, FleetWatch);
    Snapshot *snapshot = snapshot_new(arena);
    snapshot->discovery = discovery;
    *watch = (FleetWatch){api, snapshot, redactor, watcher_new(arena, api, snapshot, redactor), query, 0};
    return watch;
}

FleetView fleet_watch_next(Arena *arena, FleetWatch *watch) {
    while (watch->looked && clock_steady() - watch->looked < LATEST_LOOK &&
           (clock_steady() - watch->looked < SOONEST_LOOK || !watcher_take_change(watch->watcher))) {
        api_poll(watch->api, SOONEST_LOOK / 2);
    }
    watch->looked = clock_steady();
    watch->snapshot->time = api_time(watch->api);
    FleetView view = fleet_view(arena, watch->snapshot, watch->redactor, &watch->query);
    watcher_want(watch->watcher, &view.explanation.wants);
    view.is_stale = api_outage(watch->api) > LONGEST_BLIP;
    view.is_whole = !watcher_is_reading(watch->watcher);
    return view;
}
