#include "rollout/board_watch.h"

#include "net/api_discovery.h"
#include "rollout/observe_query.h"
#include "rollout/observe_watch.h"
#include "rollout/revision_changes.h"
#include "store/summary_watch.h"

// Between two looks: after a change, and with none, since ages count too.
#define SHORTEST_PAUSE 200
#define LONGEST_PAUSE SECONDS(2)

// How long one look waits for what it has asked for.
#define READING_WAIT 700

// Between two discoveries: while a release has an object of an unknown kind, and otherwise.
#define DISCOVERY_PAUSE_LACKING SECONDS(3)
#define DISCOVERY_PAUSE SECONDS(60)

// Before the watches are started afresh because one has failed. It doubles while that goes on.
#define FIRST_RETRY_PAUSE SECONDS(2)

// Watches are started afresh so often. That ends those of no more use, forgets deleted objects, and tries
// again what was refused.
#define WATCH_LIFETIME SECONDS(15 * 60)

// All that is started afresh.
typedef struct Watches {
    Arena *arena;
    Arena *retired; // earlier discoveries, which are freed last
    Snapshot *snapshot;
    Watcher *watcher;
    SummaryWatch *summaries;
    Milliseconds started;
    bool has_been_whole;
} Watches;

struct BoardWatch {
    Api *api;
    Redactor *redactor;
    Text namespace;
    Milliseconds stuck_after;
    Discovery discovery; // the newest, which the watches point to
    Arena *discovery_arena;
    Milliseconds discovered;
    bool lacks_kinds;
    Buffer failure;
    Milliseconds retry_pause;
    Watches watches;
    Milliseconds looked;
    Arena *view_arena;
    BoardView view;
    bool was_whole; // a view has been complete, so that a partial one would be a step back
};

static void release(void *resource) {
    const BoardWatch *watch = resource;
    arena_free(watch->watches.arena);
    arena_free(watch->view_arena);
    arena_free(watch->discovery_arena);
}

static void start_watches(BoardWatch *watch) {
    arena_free(watch->watches.arena);
    Arena *arena = arena_new();
    Arena *retired = arena_new();
    arena_adopt(arena, retired);
    Snapshot *snapshot = snapshot_new(arena);
    snapshot->discovery = &watch->discovery;
    watch->watches = (Watches){.arena = arena,
                               .retired = retired,
                               .snapshot = snapshot,
                               .watcher = watcher_new(arena, watch->api, snapshot, watch->redactor),
                               .summaries = summary_watch_new(arena, watch->api, &watch->discovery,
                                                              watch->redactor, watch->namespace),
                               .started = clock_steady()};
}

BoardWatch *board_watch_new(const Inquest *inquest, Text namespace) {
    BoardWatch *watch = ARENA_NEW(inquest->arena, BoardWatch);
    *watch = (BoardWatch){.api = inquest->api,
                          .redactor = inquest->redactor,
                          .namespace = namespace,
                          .stuck_after = inquest->stuck_after,
                          .discovery = *inquest->bundle.snapshot->discovery,
                          .discovered = clock_steady(),
                          .failure = {.arena = inquest->arena},
                          .retry_pause = FIRST_RETRY_PAUSE,
                          .view = {.is_reading = true}};
    arena_defer(inquest->arena, release, watch);
    start_watches(watch);
    return watch;
}

static bool has_all_kinds(const Discovery *discovery, const Discovery *other) {
    for (size_t index = 0; index < other->kinds.count; index++) {
        const ApiKind *kind = other->kinds.items[index];
        if (!discovery_find(discovery, kind->group, kind->version, kind->kind)) {
            return false;
        }
    }
    return true;
}

static void rediscover(BoardWatch *watch) {
    Arena *arena = arena_new();
    Error ignored;
    const Discovery *found = api_discover(watch->api, arena, &ignored);
    watch->discovered = clock_steady();
    if (!found || (has_all_kinds(found, &watch->discovery) && has_all_kinds(&watch->discovery, found))) {
        arena_free(arena);
        return;
    }
    // The watches hold on to their kinds.
    arena_adopt(watch->watches.retired, watch->discovery_arena);
    watch->discovery = *found;
    watch->discovery_arena = arena;
    watch->looked = 0;
}

static void renew(BoardWatch *watch) {
    if (api_outage(watch->api)) {
        return;
    }
    Milliseconds age = clock_steady() - watch->watches.started;
    bool retries = watch->failure.length && watch->watches.has_been_whole && age > watch->retry_pause;
    if (retries || clock_steady() - watch->discovered >
                       (watch->lacks_kinds ? DISCOVERY_PAUSE_LACKING : DISCOVERY_PAUSE)) {
        rediscover(watch);
    }
    if (retries || age > WATCH_LIFETIME) {
        watch->retry_pause =
            retries && age < 2 * watch->retry_pause ? 2 * watch->retry_pause : FIRST_RETRY_PAUSE;
        start_watches(watch);
    }
}

// One watch of each kind serves all that is shown, however many objects and namespaces that is.
static void want_widely(Arena *arena, BoardWatch *watch, const Wants *wants) {
    Wants wide = {0};
    for (size_t index = 0; index < wants->count; index++) {
        Want want = wants->items[index];
        if (!watch->namespace.length || !scope_is_of_node(want.scope)) {
            want.scope.name = TEXT("");
            want.scope.namespace = watch->namespace.length ? want.scope.namespace : TEXT("");
        }
        // A kind that is not served yet has to be wanted anew once it is.
        if (want.kind == WANT_LOG ||
            discovery_find(&watch->discovery, want.scope.group, TEXT(""), want.scope.kind)) {
            VECTOR_PUSH(arena, &wide, want);
        }
    }
    watcher_want(watch->watches.watcher, &wide);
}

static Value *unread_kinds(Arena *arena, const BoardWatch *watch, bool lacks_records) {
    ScopeMarks marks = snapshot_marks(arena, watch->watches.snapshot);
    Texts kinds = {0};
    for (size_t index = 0; index < marks.count; index++) {
        ScopeMark mark = marks.items[index];
        if (mark.missing == PRESENCE_FORBIDDEN && text_equal(mark.scope.namespace, watch->namespace)) {
            VECTOR_PUSH(arena, &kinds, mark.scope.kind);
        }
    }
    if (lacks_records && !texts_contain(&kinds, TEXT("Secret"))) {
        VECTOR_PUSH(arena, &kinds, TEXT("Secret"));
    }
    texts_sort(&kinds);
    return value_new_texts(arena, &kinds);
}

static void publish(BoardWatch *watch, const Board *board, const Summaries *summaries) {
    SCRATCH(scratch);
    arena_free(watch->view_arena);
    Arena *arena = watch->view_arena = arena_new();
    watch->view =
        (BoardView){.subjects = value_detach(arena, board->subjects),
                    .unread = value_detach(arena, unread_kinds(scratch, watch, summaries->is_forbidden)),
                    .is_reading = !watch->watches.has_been_whole};
    watch->was_whole |= watch->watches.has_been_whole;
}

// Says whether it has all that it wants. A board that lacks something is published only after the deadline.
static bool look(BoardWatch *watch, Milliseconds deadline) {
    SCRATCH(arena);
    Watches *watches = &watch->watches;
    summary_watch_take_change(watches->summaries);
    Summaries summaries = summary_watch_read(arena, watches->summaries, deadline);
    watcher_take_change(watches->watcher);
    watches->snapshot->time = api_time(watch->api);
    Board board =
        board_of(arena, &(BoardQuery){.snapshot = watches->snapshot,
                                      .redactor = watch->redactor,
                                      .releases = summaries.releases,
                                      .namespace = watch->namespace,
                                      .stuck_after = watch->stuck_after,
                                      .lacks_releases = !summaries.is_whole && !watches->has_been_whole});
    want_widely(arena, watch, &board.wants);
    // The kind may have just been defined, and its objects must not be called missing.
    bool misses_new_kind = board.lacks_kinds && !watch->lacks_kinds && !api_outage(watch->api);
    watch->lacks_kinds = board.lacks_kinds;
    if (misses_new_kind) {
        rediscover(watch);
        return false;
    }
    bool is_whole = summaries.is_whole && !watcher_is_reading(watches->watcher);
    watches->has_been_whole |= is_whole;
    Text failure = text_or(summaries.failure, watcher_failure(watches->watcher));
    if (is_whole || failure.length) {
        watch->failure.length = 0;
        buffer_add(&watch->failure, redact_text(arena, watch->redactor, failure));
    }
    bool is_overdue = clock_steady() >= deadline && (watches->has_been_whole || !watch->was_whole);
    // Nothing may be quoted before it is known what to hide.
    if ((is_whole || is_overdue) && !watcher_lacks_secrets(watches->watcher)) {
        publish(watch, &board, &summaries);
    }
    return is_whole;
}

static BoardView present_view(BoardWatch *watch) {
    BoardView view = watch->view;
    view.failure = buffer_text(&watch->failure);
    return view;
}

BoardView board_watch_look(BoardWatch *watch, Text opened) {
    Text name;
    Text namespace;
    ReleaseFormat format;
    renew(watch);
    Watches *watches = &watch->watches;
    if (board_release_of(opened, &name, &namespace, &format)) {
        summary_watch_open(watches->summaries, name, namespace, format);
    }
    Milliseconds pause = clock_steady() - watch->looked;
    if (pause < SHORTEST_PAUSE || !(pause >= LONGEST_PAUSE || watcher_take_change(watches->watcher) ||
                                    summary_watch_take_change(watches->summaries))) {
        return present_view(watch);
    }
    Milliseconds deadline = clock_steady() + (api_outage(watch->api) ? 0 : READING_WAIT);
    for (bool is_last = false; !is_last;) {
        is_last = clock_steady() >= deadline;
        if (look(watch, deadline)) {
            watch->looked = clock_steady();
            break;
        }
        do {
            api_poll(watch->api, is_last ? 0 : SHORTEST_PAUSE / 10);
        } while (watcher_is_reading(watches->watcher) && clock_steady() < deadline);
    }
    return present_view(watch);
}

bool board_watch_changes(Arena *arena, BoardWatch *watch, Text id, int64_t revision, Changes *changes,
                         Schemas **schemas, Error *error) {
    Text name;
    Text namespace;
    ReleaseFormat format;
    // A subject is shown only once the Secrets of its namespace are known.
    if (!value_find_item(watch->view.subjects, "id", id) ||
        !board_release_of(id, &name, &namespace, &format)) {
        return error_set(error, "there is no such release");
    }
    Histories *histories = histories_new(arena, watch->api, &watch->discovery);
    History *history = histories_get(histories, name, namespace, format, error);
    RevisionChanges result = {0};
    if (!history || !revision_changes(histories, history, revision, watch->redactor, &result, error)) {
        return false;
    }
    *changes = result.changes;
    *schemas = schemas_new(arena, watch->discovery.minor, &result.releases, NULL);
    return true;
}
