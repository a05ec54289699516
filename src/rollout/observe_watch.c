#include "rollout/observe_watch.h"

#include "net/api_list.h"
#include "rollout/observe_query.h"

#define LOG_LIFETIME SECONDS(2)

// Watches of single nodes, volumes and the like; the others are few, one for each kind and namespace.
#define MOST_SINGLE_WATCHES 40

typedef struct Feed Feed;

// It outlives the watcher where an answer is still due, since a request cannot be called back.
typedef struct LogRead {
    Arena *arena;
    Feed *feed; // NULL once the watcher is gone
} LogRead;

struct Feed {
    Watcher *watcher;
    Want want;
    bool is_answered;
    LogRead *read;
    Milliseconds read_at;
};

struct Watcher {
    Arena *arena;
    Api *api;
    Snapshot *snapshot;
    Redactor *redactor;
    Table feeds;
    size_t single_watches;
    bool has_changed;
    Text failure;
    bool has_lost_secrets;
};

static void abandon_reads(void *resource) {
    const Watcher *watcher = resource;
    for (size_t index = 0; index < watcher->feeds.count; index++) {
        const Feed *feed = watcher->feeds.entries[index].value;
        if (feed->read) {
            feed->read->feed = NULL;
        }
    }
}

Watcher *watcher_new(Arena *arena, Api *api, Snapshot *snapshot, Redactor *redactor) {
    Watcher *watcher = ARENA_NEW(arena, Watcher);
    *watcher = (Watcher){arena, api, snapshot, redactor, .feeds = {.arena = arena}};
    arena_defer(arena, abandon_reads, watcher);
    return watcher;
}

// Versions of one object can be compared as numbers on every server that is built on etcd.
static bool is_no_newer(const Value *object, const Object *known) {
    int64_t offered = 0;
    int64_t held = 0;
    return known && text_to_integer(value_text_at(object, "metadata.resourceVersion"), &offered) &&
           text_to_integer(value_text_at(known->value, "metadata.resourceVersion"), &held) && offered <= held;
}

void watcher_put(Watcher *watcher, const Value *object) {
    SCRATCH(scratch);
    const Object *offered = object_new(scratch, (Value *)object);
    if (!is_no_newer(object, snapshot_get(watcher->snapshot, offered->id))) {
        redactor_learn(watcher->redactor, offered);
        snapshot_update(watcher->snapshot,
                        observed_part(scratch, object, object_is(offered, KIND_DEFINITION)));
        watcher->has_changed = true;
    }
}

static void on_changed(const Value *object, void *context) {
    watcher_put(((Feed *)context)->watcher, object);
}

static void on_deleted(const Value *object, void *context) {
    SCRATCH(scratch);
    Watcher *watcher = ((Feed *)context)->watcher;
    ObjectId id = object_new(scratch, (Value *)object)->id;
    const Object *known = snapshot_get(watcher->snapshot, id);
    Text uid = value_text_at(object, "metadata.uid");
    // The caller may already have put its successor here.
    if (known && (!uid.length || text_equal(uid, value_text_at(known->value, "metadata.uid")))) {
        snapshot_remove(watcher->snapshot, id);
        watcher->has_changed = true;
    }
}

static void on_synced(const ApiResponse *refusal, void *context) {
    Feed *feed = context;
    feed->is_answered = true;
    feed->watcher->has_changed = true;
    if (!refusal || refusal->status == 403) {
        snapshot_mark(feed->watcher->snapshot, feed->want.scope,
                      refusal ? PRESENCE_FORBIDDEN : PRESENCE_ABSENT);
    } else {
        feed->watcher->has_lost_secrets |= object_id_is(feed->want.scope, "Secret");
        feed->watcher->failure = text_format(feed->watcher->arena, "%.*s: %.*s",
                                             TEXT_ARG(feed->want.scope.kind), TEXT_ARG(refusal->message));
    }
}

static void start_watch(Feed *feed) {
    SCRATCH(scratch);
    Watcher *watcher = feed->watcher;
    ObjectId scope = feed->want.scope;
    const ApiKind *kind = discovery_find(watcher->snapshot->discovery, scope.group, TEXT(""), scope.kind);
    if (!kind || (scope.name.length && watcher->single_watches++ >= MOST_SINGLE_WATCHES)) {
        feed->is_answered = true;
        return;
    }
    ApiQuery query = {kind, kind->namespaced ? scope.namespace : TEXT(""),
                      .fields = scope_fields(scratch, scope)};
    if (scope.name.length && !scope_is_of_node(scope)) {
        query.fields = text_format(scratch, "metadata.name=%.*s", TEXT_ARG(scope.name));
    }
    api_watch(watcher->api, watcher->arena, &(ApiWatch){query, on_changed, on_deleted, on_synced, feed});
}

static void on_log(const ApiResponse *response, void *context) {
    const LogRead *read = context;
    Feed *feed = read->feed;
    arena_free(read->arena);
    if (feed) {
        feed->read = NULL;
        feed->is_answered = true;
        feed->watcher->has_changed = true;
        log_keep(feed->watcher->snapshot, feed->want.log, response);
    }
}

static void read_log(Feed *feed) {
    Arena *arena = arena_new();
    feed->read = ARENA_NEW(arena, LogRead);
    *feed->read = (LogRead){arena, feed};
    feed->read_at = clock_steady();
    ApiRequest request = log_request(arena, feed->want.log);
    request.done = on_log;
    request.context = feed->read;
    api_send(feed->watcher->api, &request);
}

static Feed *new_feed(Watcher *watcher, Want want) {
    Arena *arena = watcher->arena;
    want.scope = object_id_copy(arena, want.scope);
    want.log = (LogId){text_copy(arena, want.log.namespace), text_copy(arena, want.log.pod),
                       text_copy(arena, want.log.container), want.log.previous};
    Feed *feed = ARENA_NEW(arena, Feed);
    *feed = (Feed){watcher, want};
    table_put(&watcher->feeds, want_key(arena, &want), feed);
    return feed;
}

// One watch serves a whole namespace, unless the user may only read single objects there.
static Want widened(const Watcher *watcher, Want want) {
    ObjectId scope = {want.scope.group, want.scope.kind, want.scope.namespace};
    if (want.kind != WANT_LOG) {
        want.kind = WANT_OBJECTS;
    }
    if (scope.namespace.length && snapshot_presence(watcher->snapshot, scope) != PRESENCE_FORBIDDEN) {
        want.scope = scope;
    }
    return want;
}

void watcher_want(Watcher *watcher, const Wants *wants) {
    SCRATCH(scratch);
    for (size_t index = 0; index < wants->count; index++) {
        Want want = widened(watcher, wants->items[index]);
        if (want.met && want.kind != WANT_LOG) {
            continue;
        }
        Feed *feed = table_get(&watcher->feeds, want_key(scratch, &want));
        if (want.kind != WANT_LOG && !feed) {
            start_watch(new_feed(watcher, want));
        } else if (!feed) {
            read_log(new_feed(watcher, want));
        } else if (want.kind == WANT_LOG && !feed->read && clock_steady() - feed->read_at >= LOG_LIFETIME) {
            feed->is_answered = feed->read_at > 0;
            read_log(feed);
        }
    }
}

void watcher_expire_logs(Watcher *watcher) {
    for (size_t index = 0; index < watcher->feeds.count; index++) {
        ((Feed *)watcher->feeds.entries[index].value)->read_at = 0;
    }
}

bool watcher_take_change(Watcher *watcher) {
    bool has_changed = watcher->has_changed;
    watcher->has_changed = false;
    return has_changed;
}

static bool awaits(const Watcher *watcher, const char *kinds) {
    for (size_t index = 0; index < watcher->feeds.count; index++) {
        const Feed *feed = watcher->feeds.entries[index].value;
        if (!feed->is_answered && (!kinds || object_id_is(feed->want.scope, kinds))) {
            return true;
        }
    }
    return false;
}

bool watcher_is_reading(const Watcher *watcher) {
    return awaits(watcher, NULL);
}

bool watcher_lacks_secrets(const Watcher *watcher) {
    return watcher->has_lost_secrets || awaits(watcher, "Secret");
}

Text watcher_failure(const Watcher *watcher) {
    return watcher->failure;
}
