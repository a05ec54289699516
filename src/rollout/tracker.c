#include "rollout/tracker.h"

#include "net/api_list.h"
#include "rollout/observe_query.h"

// A watch misses an object that loses its labels, or that came and went before the watch began.
#define WATCHED_PAUSE SECONDS(5)
#define UNWATCHED_PAUSE SECONDS(1)
#define FIRST_PAUSE (SECONDS(1) / 20)

enum {
    MOST_QUESTIONS = 8
};

typedef struct Group {
    Tracker *tracker;
    bool refused;
} Group;

typedef struct Tracked {
    Tracker *tracker;
    ObjectId id;
    const Task *task; // while it is followed
    const Group *group;
    Milliseconds heard;
    Milliseconds pause;
    bool asking;
    bool outdated; // something was written since the question went out
} Tracked;

struct Tracker {
    Arena *arena;
    Api *api;
    Snapshot *snapshot;
    TrackerNews *news;
    void *context;
    Table tracked;
    Table groups;
    VECTOR(Tracked *) followed;
    size_t questions;
};

static void await_answers(void *context) {
    Tracker *tracker = context;
    tracker->news = NULL;
    while (tracker->questions) {
        api_poll(tracker->api, SECONDS(1));
    }
}

Tracker *tracker_new(Arena *arena, Api *api, Snapshot *snapshot, TrackerNews *news, void *context) {
    Tracker *tracker = ARENA_NEW(arena, Tracker);
    *tracker = (Tracker){arena, api, snapshot, news, context, {.arena = arena}, {.arena = arena}};
    arena_defer(arena, await_answers, tracker);
    return tracker;
}

static Tracked *tracked_of(Tracker *tracker, ObjectId id) {
    Tracked *tracked = object_table_get(&tracker->tracked, id);
    if (!tracked) {
        tracked = ARENA_NEW(tracker->arena, Tracked);
        *tracked = (Tracked){.tracker = tracker, .id = id};
        object_table_put(&tracker->tracked, id, tracked);
    }
    return tracked;
}

void tracker_expect(Tracker *tracker, ObjectId id) {
    tracked_of(tracker, id);
}

// Versions of one resource grow, as every server that stores them in etcd has it. Others cannot be compared.
static bool is_stale(const Tracked *tracked, const Value *value) {
    const Object *known = snapshot_get(tracked->tracker->snapshot, tracked->id);
    int64_t offered = 0;
    int64_t stored = 0;
    return known && text_to_integer(value_text_at(value, "metadata.resourceVersion"), &offered) &&
           text_to_integer(value_text_at(known->value, "metadata.resourceVersion"), &stored) &&
           offered < stored;
}

static void store(Tracked *tracked, const Value *value, bool gone) {
    Tracker *tracker = tracked->tracker;
    if (is_stale(tracked, value)) {
        return;
    }
    if (gone) {
        snapshot_remove(tracker->snapshot, tracked->id);
    } else {
        SCRATCH(scratch);
        // When its spec was last written tells a slow controller from a stalled one.
        snapshot_update(tracker->snapshot, observed_part(scratch, value, false));
    }
    tracked->heard = clock_steady();
    if (tracked->task && tracker->news) {
        tracker->news(tracker->context, tracked->id, snapshot_get(tracker->snapshot, tracked->id), value);
    }
}

void tracker_offer(Tracker *tracker, ObjectId id, const Value *value) {
    Tracked *tracked = tracked_of(tracker, id);
    tracked->outdated = true;
    store(tracked, value, !value_is(value_at(value, "metadata"), VALUE_MAP));
}

static Tracked *find(const Group *group, const Value *value) {
    SCRATCH(scratch);
    return object_table_get(&group->tracker->tracked, object_new(scratch, (Value *)value)->id);
}

static void on_changed(const Value *value, void *context) {
    Tracked *tracked = find(context, value);
    if (tracked) {
        store(tracked, value, false);
    }
}

static void on_deleted(const Value *value, void *context) {
    Tracked *tracked = find(context, value);
    if (tracked && value_at(value, "metadata.resourceVersion")) {
        store(tracked, value, true);
    } else if (tracked) {
        // It was missing from a list, which may be older than the object.
        tracked->heard = 0;
    }
}

static void on_synced(const ApiResponse *refusal, void *context) {
    Group *group = context;
    group->refused = refusal != NULL;
}

static const Group *watch(Tracker *tracker, const Task *task) {
    ObjectId id = task->change.id;
    ApiQuery query = {task->kind, id.namespace, task->selector};
    if (!query.labels.length) {
        // Commas, equals signs and backslashes in a name would be read as part of the selector.
        if (strpbrk(text_string(tracker->arena, id.name), ",=\\")) {
            return NULL;
        }
        query.fields = text_format(tracker->arena, "metadata.name=%.*s", TEXT_ARG(id.name));
    }
    ObjectId key = {task->kind->api_version, id.kind, id.namespace, text_or(query.labels, query.fields)};
    Group *group = object_table_get(&tracker->groups, key);
    if (!group) {
        group = ARENA_NEW(tracker->arena, Group);
        group->tracker = tracker;
        object_table_put(&tracker->groups, key, group);
        api_watch(tracker->api, tracker->arena, &(ApiWatch){query, on_changed, on_deleted, on_synced, group});
    }
    return group;
}

void tracker_follow(Tracker *tracker, const Task *task) {
    Tracked *tracked = tracked_of(tracker, task->change.id);
    tracked->task = task;
    tracked->heard = clock_steady();
    tracked->pause = FIRST_PAUSE;
    // A definition is established at once, and a list of them can be many megabytes.
    tracked->group = object_id_is(tracked->id, KIND_DEFINITION) ? NULL : watch(tracker, task);
    VECTOR_PUSH(tracker->arena, &tracker->followed, tracked);
}

void tracker_leave(Tracker *tracker, ObjectId id) {
    tracked_of(tracker, id)->task = NULL;
}

static void on_answer(const ApiResponse *response, void *context) {
    Tracked *tracked = context;
    tracked->tracker->questions--;
    tracked->asking = false;
    tracked->heard = clock_steady();
    if (!tracked->outdated && (api_succeeded(response) || response->status == 404)) {
        store(tracked, api_succeeded(response) ? response->value : NULL, !api_succeeded(response));
    }
}

// Soon at first, since something that is being deleted may be gone before its watch begins.
static bool is_due(const Tracked *tracked) {
    bool watched = tracked->group && !tracked->group->refused;
    const Object *known = snapshot_get(tracked->tracker->snapshot, tracked->id);
    bool leaving = !known || value_at(known->value, "metadata.deletionTimestamp");
    Milliseconds longest = watched ? WATCHED_PAUSE : UNWATCHED_PAUSE;
    Milliseconds pause = (watched && !leaving) || tracked->pause > longest ? longest : tracked->pause;
    return !tracked->asking && clock_steady() - tracked->heard >= pause;
}

void tracker_turn(Tracker *tracker) {
    size_t kept = 0;
    for (size_t index = 0; index < tracker->followed.count; index++) {
        Tracked *tracked = tracker->followed.items[index];
        if (!tracked->task) {
            continue;
        }
        tracker->followed.items[kept++] = tracked;
        if (tracker->questions < MOST_QUESTIONS && is_due(tracked)) {
            SCRATCH(scratch);
            ApiRequest request = task_read_request(scratch, tracked->task);
            request.timeout = WATCHED_PAUSE;
            request.patience = 1;
            request.done = on_answer;
            request.context = tracked;
            tracked->asking = true;
            tracked->outdated = false;
            tracked->pause += tracked->pause > WATCHED_PAUSE ? 0 : tracked->pause;
            tracker->questions++;
            api_send(tracker->api, &request);
        }
    }
    tracker->followed.count = kept;
}
