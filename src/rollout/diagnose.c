#include "rollout/diagnose.h"

#include "kube/health.h"
#include "rollout/observe_watch.h"

// Between two looks: after a change, and with none, since ages count too.
#define SHORTEST_PAUSE 100
#define LONGEST_PAUSE 500

// How long a cause is held back for the evidence that is being read.
#define EVIDENCE_WAIT SECONDS(1)
#define CONCLUSION_WAIT SECONDS(3)

// From when a pod is ready until its Service and DNS lead to it.
#define PROPAGATION SECONDS(10)

// An object that is awaited, or was.
typedef struct Tracked {
    ObjectId id;
    bool is_awaited;
    bool crashes;
    Milliseconds done; // when it was first seen to be no longer awaited
    // A Job deletes a pod that it gives up on, and the log goes with it. This is the last finding with one.
    const Finding *last_crash;
} Tracked;

struct Diagnoser {
    Arena *arena;
    Api *api;
    const Snapshot *live;
    Snapshot *snapshot;
    Redactor *redactor;
    Watcher *watcher;
    Table tracked;

    Milliseconds began;  // by the server's clock: earlier failures end no wait
    Milliseconds looked; // by the steady clock, like the next
    Milliseconds complete;
    size_t awaited_count;
    Milliseconds stuck_after;

    Arena *shown_arena;
    Findings shown;
    bool is_hopeless;
};

static void free_shown(void *resource) {
    arena_free(((Diagnoser *)resource)->shown_arena);
}

static Milliseconds server_second(const Diagnoser *diagnoser) {
    return api_time(diagnoser->api) / SECONDS(1) * SECONDS(1);
}

Diagnoser *diagnoser_new(Arena *arena, Api *api, const Discovery *discovery, Snapshot *live,
                         Redactor *redactor) {
    Diagnoser *diagnoser = ARENA_NEW(arena, Diagnoser);
    *diagnoser = (Diagnoser){arena, api, live, snapshot_new(arena), redactor, .tracked = {.arena = arena}};
    diagnoser->snapshot->discovery = discovery;
    diagnoser->watcher = watcher_new(arena, api, diagnoser->snapshot, redactor);
    diagnoser->began = server_second(diagnoser);
    arena_defer(arena, free_shown, diagnoser);
    return diagnoser;
}

void diagnoser_count_past(Diagnoser *diagnoser) {
    diagnoser->began = 0;
}

static Finding *copy_finding(Findings *findings, const Finding *finding) {
    SCRATCH(scratch);
    return finding_from_value(findings, finding_to_value(scratch, finding));
}

static Tracked *tracked_at(const Diagnoser *diagnoser, size_t index) {
    return diagnoser->tracked.entries[index].value;
}

static void track(Diagnoser *diagnoser, const ObjectId *awaited, size_t count) {
    for (size_t index = 0; index < diagnoser->tracked.count; index++) {
        Tracked *tracked = tracked_at(diagnoser, index);
        tracked->done = tracked->is_awaited ? api_time(diagnoser->api) : tracked->done;
        tracked->is_awaited = false;
    }
    for (size_t index = 0; index < count; index++) {
        Tracked *tracked = object_table_get(&diagnoser->tracked, awaited[index]);
        if (!tracked) {
            tracked = ARENA_NEW(diagnoser->arena, Tracked);
            tracked->id = object_id_copy(diagnoser->arena, awaited[index]);
            object_table_put(&diagnoser->tracked, tracked->id, tracked);
        }
        tracked->is_awaited = true;
    }
    for (size_t index = 0; index < diagnoser->tracked.count; index++) {
        const Object *object = snapshot_get(diagnoser->live, tracked_at(diagnoser, index)->id);
        if (object) {
            watcher_put(diagnoser->watcher, object->value);
        }
    }
}

static Explanation look(Diagnoser *diagnoser, Arena *arena, const ObjectId *awaited, size_t count) {
    diagnoser->snapshot->time = api_time(diagnoser->api);
    diagnoser->looked = clock_steady();
    Question question = {awaited, count, .during_rollout = true, .stuck_after = diagnoser->stuck_after};
    Explanation explanation = explain(arena, diagnoser->snapshot, diagnoser->redactor, &question);
    watcher_want(diagnoser->watcher, &explanation.wants);
    return explanation;
}

static bool is_crash(const Cause *cause) {
    return cause->outlook == OUTLOOK_CRASHING || cause->outlook == OUTLOOK_LOOPING;
}

// Since when all that is awaited has done nothing but crash; the far future while something else is.
static Milliseconds crashing_alone_since(Diagnoser *diagnoser, const Causes *causes) {
    for (size_t index = 0; index < diagnoser->tracked.count; index++) {
        tracked_at(diagnoser, index)->crashes = false;
    }
    for (size_t index = 0; index < causes->count; index++) {
        const Cause *cause = causes->items[index];
        if (!is_crash(cause)) {
            return INT64_MAX;
        }
        for (size_t root = 0; root < cause->roots.count; root++) {
            ((Tracked *)object_table_get(&diagnoser->tracked, cause->roots.items[root]->id))->crashes = true;
        }
    }
    Milliseconds since = 0;
    for (size_t index = 0; index < diagnoser->tracked.count; index++) {
        const Tracked *tracked = tracked_at(diagnoser, index);
        if (tracked->is_awaited && !tracked->crashes) {
            return INT64_MAX;
        }
        Milliseconds usable = tracked->is_awaited ? 0 : tracked->done + PROPAGATION;
        since = usable > since ? usable : since;
    }
    return since;
}

// A program may crash until its database is up. So a loop ends the wait only where nothing else is awaited,
// and only by a run that began after the last of the others was done.
static bool ends_the_wait(const Diagnoser *diagnoser, const Cause *cause, Milliseconds alone_since) {
    bool is_new = !cause->tried || cause->tried >= diagnoser->began;
    return is_new && (cause->outlook == OUTLOOK_FINAL ||
                      (cause->outlook == OUTLOOK_LOOPING && cause->tried >= alone_since));
}

static bool quotes_log(const Finding *finding) {
    return finding->evidence.count && text_starts_with(finding->evidence.items[0], TEXT("log: "));
}

static void remember_crash(Diagnoser *diagnoser, const Finding *finding) {
    Tracked *tracked = object_table_get(&diagnoser->tracked, finding->chain.items[0]);
    if (quotes_log(finding) && object_id_is(tracked->id, "Job.batch") &&
        (!tracked->last_crash || !text_equal(tracked->last_crash->message, finding->message))) {
        tracked->last_crash = copy_finding(&(Findings){.arena = diagnoser->arena}, finding);
    }
}

static void publish(Diagnoser *diagnoser, const Causes *causes, size_t count) {
    arena_free(diagnoser->shown_arena);
    diagnoser->shown_arena = arena_new();
    diagnoser->shown = (Findings){.arena = diagnoser->shown_arena};
    diagnoser->is_hopeless = false;
    diagnoser->awaited_count = count;
    Milliseconds alone_since = crashing_alone_since(diagnoser, causes);
    for (size_t index = 0; index < causes->count; index++) {
        const Cause *cause = causes->items[index];
        if (cause->outlook != OUTLOOK_UNKNOWN) {
            copy_finding(&diagnoser->shown, cause->finding);
            remember_crash(diagnoser, cause->finding);
            diagnoser->is_hopeless |= ends_the_wait(diagnoser, cause, alone_since);
        }
    }
}

bool diagnoser_update(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes) {
    Milliseconds pause = clock_steady() - diagnoser->looked;
    bool has_moved_on = count != diagnoser->awaited_count;
    if (pause >= SHORTEST_PAUSE) {
        track(diagnoser, awaited, count);
    }
    if (pause >= SHORTEST_PAUSE &&
        (watcher_take_change(diagnoser->watcher) || has_moved_on || pause >= LONGEST_PAUSE)) {
        SCRATCH(scratch);
        Explanation explanation = look(diagnoser, scratch, awaited, count);
        if (!watcher_is_reading(diagnoser->watcher) || !diagnoser->complete) {
            diagnoser->complete = diagnoser->looked;
        }
        bool has_waited = diagnoser->looked - diagnoser->complete >= EVIDENCE_WAIT;
        if (!watcher_is_reading(diagnoser->watcher) ||
            (has_waited && !watcher_lacks_secrets(diagnoser->watcher))) {
            publish(diagnoser, &explanation.causes, count);
        }
    }
    for (size_t index = 0; index < diagnoser->shown.count; index++) {
        copy_finding(causes, diagnoser->shown.items[index]);
    }
    return diagnoser->is_hopeless && count == diagnoser->awaited_count;
}

static void read_last_evidence(Diagnoser *diagnoser, const ObjectId *awaited, size_t count) {
    Milliseconds deadline = clock_steady() + CONCLUSION_WAIT;
    watcher_expire_logs(diagnoser->watcher);
    // The watches may be a moment behind the caller's.
    api_pause(diagnoser->api, SHORTEST_PAUSE);
    bool is_reading = true;
    while (is_reading && clock_steady() < deadline) {
        SCRATCH(scratch);
        track(diagnoser, awaited, count);
        look(diagnoser, scratch, awaited, count);
        is_reading = watcher_is_reading(diagnoser->watcher);
        while (watcher_is_reading(diagnoser->watcher) && clock_steady() < deadline) {
            api_poll(diagnoser->api, SHORTEST_PAUSE);
        }
    }
}

static void add_lost_log(const Diagnoser *diagnoser, Finding *finding) {
    const Finding *crash =
        ((Tracked *)object_table_get(&diagnoser->tracked, finding->chain.items[0]))->last_crash;
    if (!crash || quotes_log(finding) || strcmp(finding->rule, "job-failed") != 0) {
        return;
    }
    finding_add_evidence(finding, "before that, %.*s", TEXT_ARG(crash->message));
    for (size_t index = 0; index < crash->evidence.count; index++) {
        finding_add_evidence(finding, "%.*s", TEXT_ARG(crash->evidence.items[index]));
    }
}

static void add_unexplained(const Diagnoser *diagnoser, ObjectId id, Findings *causes) {
    SCRATCH(scratch);
    const Object *object = snapshot_get(diagnoser->live, id);
    Health health = object ? health_of(scratch, object, diagnoser->live)
                           : (Health){HEALTH_PROGRESSING, TEXT("it does not exist")};
    Finding *finding = findings_add(causes, "not-ready", SEVERITY_ERROR, "%s is not ready: %.*s",
                                    object_id_describe(scratch, id).data,
                                    TEXT_ARG(text_or(health.detail, TEXT("it has not finished"))));
    finding->object = object_id_copy(causes->arena, id);
    VECTOR_PUSH(causes->arena, &finding->chain, finding->object);
    redact_finding(diagnoser->redactor, finding);
}

void diagnoser_conclude(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes) {
    SCRATCH(scratch);
    diagnoser->stuck_after = diagnoser->is_hopeless ? 0 : STUCK_AT_ONCE;
    read_last_evidence(diagnoser, awaited, count);
    Causes found = look(diagnoser, scratch, awaited, count).causes;
    // Nothing may be quoted before it is known what to hide.
    found.count = watcher_lacks_secrets(diagnoser->watcher) ? 0 : found.count;
    bool has_given_up = false;
    for (size_t index = 0; index < found.count; index++) {
        has_given_up |= diagnoser->is_hopeless && found.items[index]->outlook >= OUTLOOK_CRASHING;
    }
    Table explained = {.arena = scratch};
    for (size_t index = 0; index < found.count; index++) {
        Cause *cause = found.items[index];
        for (size_t root = 0; root < cause->roots.count; root++) {
            object_table_put(&explained, cause->roots.items[root]->id, cause);
        }
        // What was only slow when the run gave up on something else is not at fault, and the rest may pass.
        if (!has_given_up || cause->outlook != OUTLOOK_UNKNOWN) {
            Finding *finding = copy_finding(causes, cause->finding);
            finding->severity =
                has_given_up && cause->outlook == OUTLOOK_OPEN ? SEVERITY_WARNING : SEVERITY_ERROR;
            add_lost_log(diagnoser, finding);
        }
    }
    for (size_t index = 0; !has_given_up && index < count; index++) {
        if (!object_table_get(&explained, awaited[index])) {
            add_unexplained(diagnoser, awaited[index], causes);
        }
    }
}
