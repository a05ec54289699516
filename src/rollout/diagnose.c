#include "rollout/diagnose.h"

#include "kube/health.h"
#include "rollout/observe_watch.h"

// Between two looks: after a change, and with none, since ages count too.
#define SHORTEST_PAUSE 100
#define LONGEST_PAUSE 500

// How long a cause is held back for the evidence that is being read.
#define EVIDENCE_WAIT SECONDS(1)
#define CONCLUSION_WAIT SECONDS(3)

struct Diagnoser {
    Arena *arena;
    Api *api;
    const Snapshot *live;
    Snapshot *snapshot;
    Redactor *redactor;
    Watcher *watcher;
    Table tracked; // every object that was ever awaited, to an ObjectId

    Milliseconds began;    // by the server's clock: earlier failures end no wait
    Milliseconds progress; // when something that does not crash was last awaited
    Milliseconds looked;   // by the steady clock, like the next
    Milliseconds complete;
    size_t awaited_count;

    Arena *shown_arena;
    Findings shown;
    bool is_hopeless;

    // A Job deletes a pod that it gives up on, and the log goes with it. This maps an awaited object to the
    // last finding that quoted one.
    Table crashes;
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
    Table empty = {.arena = arena};
    *diagnoser =
        (Diagnoser){arena, api, live, snapshot_new(arena), redactor, .tracked = empty, .crashes = empty};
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

static void copy_awaited(Diagnoser *diagnoser, const ObjectId *awaited, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (!object_table_get(&diagnoser->tracked, awaited[index])) {
            ObjectId *id = ARENA_NEW(diagnoser->arena, ObjectId);
            *id = object_id_copy(diagnoser->arena, awaited[index]);
            object_table_put(&diagnoser->tracked, *id, id);
        }
    }
    for (size_t index = 0; index < diagnoser->tracked.count; index++) {
        const Object *object =
            snapshot_get(diagnoser->live, *(ObjectId *)diagnoser->tracked.entries[index].value);
        if (object) {
            watcher_put(diagnoser->watcher, object->value);
        }
    }
}

static Explanation look(Diagnoser *diagnoser, Arena *arena, const ObjectId *awaited, size_t count) {
    diagnoser->snapshot->time = api_time(diagnoser->api);
    diagnoser->looked = clock_steady();
    Question question = {awaited, count, .during_rollout = true};
    Explanation explanation = explain(arena, diagnoser->snapshot, diagnoser->redactor, &question);
    watcher_want(diagnoser->watcher, &explanation.wants);
    return explanation;
}

static bool is_crash(const Cause *cause) {
    return cause->outlook == OUTLOOK_CRASHING || cause->outlook == OUTLOOK_LOOPING;
}

static bool all_crash(const Causes *causes, size_t count) {
    SCRATCH(scratch);
    Table crashing = {.arena = scratch};
    for (size_t index = 0; index < causes->count; index++) {
        const Cause *cause = causes->items[index];
        if (!is_crash(cause)) {
            return false;
        }
        for (size_t root = 0; root < cause->roots.count; root++) {
            object_table_put(&crashing, cause->roots.items[root]->id, causes->items[index]);
        }
    }
    return crashing.count == count;
}

// A program may crash until its database is up. So a loop ends the wait only where nothing else is awaited,
// and only by a run that began after the last of the others was done.
static bool is_hopeless(Diagnoser *diagnoser, const Causes *causes, size_t count) {
    bool others_are_done = all_crash(causes, count);
    bool is_first_look = !diagnoser->awaited_count;
    if (!others_are_done || (!is_first_look && count != diagnoser->awaited_count)) {
        diagnoser->progress = server_second(diagnoser) + SECONDS(1);
    }
    diagnoser->awaited_count = count;
    for (size_t index = 0; index < causes->count; index++) {
        const Cause *cause = causes->items[index];
        bool is_new = !cause->tried || cause->tried >= diagnoser->began;
        if (is_new && (cause->outlook == OUTLOOK_FINAL ||
                       (cause->outlook == OUTLOOK_LOOPING && cause->tried >= diagnoser->progress))) {
            return true;
        }
    }
    return false;
}

static bool quotes_log(const Finding *finding) {
    return finding->evidence.count && text_starts_with(finding->evidence.items[0], TEXT("log: "));
}

static void remember_crash(Diagnoser *diagnoser, const Cause *cause) {
    const Finding *finding = cause->finding;
    const Finding *known = object_table_get(&diagnoser->crashes, finding->chain.items[0]);
    if (quotes_log(finding) && (!known || !text_equal(known->message, finding->message))) {
        Findings kept = {.arena = diagnoser->arena};
        object_table_put(&diagnoser->crashes, finding->chain.items[0], copy_finding(&kept, finding));
    }
}

static void publish(Diagnoser *diagnoser, const Causes *causes, size_t count) {
    arena_free(diagnoser->shown_arena);
    diagnoser->shown_arena = arena_new();
    diagnoser->shown = (Findings){.arena = diagnoser->shown_arena};
    for (size_t index = 0; index < causes->count; index++) {
        if (causes->items[index]->outlook != OUTLOOK_UNKNOWN) {
            copy_finding(&diagnoser->shown, causes->items[index]->finding);
            remember_crash(diagnoser, causes->items[index]);
        }
    }
    diagnoser->is_hopeless = is_hopeless(diagnoser, causes, count);
}

bool diagnoser_update(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes) {
    Milliseconds pause = clock_steady() - diagnoser->looked;
    bool has_moved_on = count != diagnoser->awaited_count;
    if (pause >= SHORTEST_PAUSE) {
        copy_awaited(diagnoser, awaited, count);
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
    api_poll(diagnoser->api, SHORTEST_PAUSE);
    bool is_reading = true;
    while (is_reading && clock_steady() < deadline) {
        SCRATCH(scratch);
        copy_awaited(diagnoser, awaited, count);
        look(diagnoser, scratch, awaited, count);
        is_reading = watcher_is_reading(diagnoser->watcher);
        while (watcher_is_reading(diagnoser->watcher) && clock_steady() < deadline) {
            api_poll(diagnoser->api, SHORTEST_PAUSE);
        }
    }
}

static void add_lost_log(const Diagnoser *diagnoser, Finding *finding) {
    const Finding *crash = object_table_get(&diagnoser->crashes, finding->chain.items[0]);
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
    read_last_evidence(diagnoser, awaited, count);
    Causes found = look(diagnoser, scratch, awaited, count).causes;
    // Nothing may be quoted before it is known what to hide.
    found.count = watcher_lacks_secrets(diagnoser->watcher) ? 0 : found.count;
    Table explained = {.arena = scratch};
    for (size_t index = 0; index < found.count; index++) {
        Cause *cause = found.items[index];
        for (size_t root = 0; root < cause->roots.count; root++) {
            object_table_put(&explained, cause->roots.items[root]->id, cause);
        }
        // What was only slow when the run gave up on something else is not at fault.
        if (diagnoser->is_hopeless && cause->outlook == OUTLOOK_UNKNOWN) {
            continue;
        }
        Finding *finding = copy_finding(causes, cause->finding);
        finding->severity = SEVERITY_ERROR;
        add_lost_log(diagnoser, finding);
    }
    for (size_t index = 0; index < count; index++) {
        if (!object_table_get(&explained, awaited[index]) && !(diagnoser->is_hopeless && found.count)) {
            add_unexplained(diagnoser, awaited[index], causes);
        }
    }
}
