// Reads and follows the clusters of Cluster API.
#pragma once

#include "explain/explain.h"
#include "kube/fleet.h"
#include "rollout/reader.h"

// Asks the reader for the clusters, pools and machines of a namespace, and for its quotas.
void fleet_ask(Reader *reader, Text namespace);

// Asks for the templates that a pool refers to, or for a topology's class and templates. Accepts NULL.
void fleet_ask_templates(Reader *reader, const Object *object);

// Adds the clusters, pools and machines of a namespace.
void fleet_want(Arena *arena, const Snapshot *snapshot, Text namespace, Wants *wants);

// Which clusters someone is interested in.
typedef struct FleetQuery {
    Text namespace; // empty is all
    Text name;      // likewise
    Milliseconds stuck_after;
} FleetQuery;

// It points into the snapshot, so it dies with the next change there.
typedef struct FleetView {
    const Snapshot *snapshot;
    Fleets fleets;
    Explanation explanation;
    bool is_whole; // nothing that it wants is still being read
    bool is_stale; // the API server has been out of reach for a while
} FleetView;

// A pure function of the snapshot. The explanation's wants say what else to read.
FleetView fleet_view(Arena *arena, const Snapshot *snapshot, const Redactor *redactor,
                     const FleetQuery *query);

// Reads until the view wants no more. Fails where the machines cannot be read.
bool fleet_look(Arena *arena, Api *api, Snapshot *snapshot, Redactor *redactor, const FleetQuery *query,
                FleetView *view, Error *error);

// Keeps a view current through watches, until `arena` is freed.
typedef struct FleetWatch FleetWatch;

FleetWatch *fleet_watch_new(Arena *arena, Api *api, const Discovery *discovery, Redactor *redactor,
                            FleetQuery query);

// Polls until something has changed, or for a second, and looks.
FleetView fleet_watch_next(Arena *arena, FleetWatch *watch);
