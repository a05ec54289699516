#include "rollout/waiter.h"

#include "kube/pod.h"
#include "rollout/diagnose.h"
#include "rollout/fleet_read.h"
#include "rollout/hook_logs.h"
#include "rollout/observe_watch.h"
#include "rollout/tracker.h"

#define LOOK_EVERY (SECONDS(1) / 5)

// A container with no readiness probe is ready as soon as it starts, even if it then exits at once.
#define SETTLING_TIME SECONDS(2)
#define SETTLING_TIME_AFTER_CRASH SECONDS(10)

typedef struct Awaited {
    Step *step;
    Milliseconds started;
    Milliseconds moved;   // the timeout runs from here
    Table stages;         // of a pool: each detail that it has had
    Milliseconds settled; // since when it has been ready; 0 while it is not
    Buffer detail;
    Buffer identity; // of the object that has to go
    HookLogs *logs;
    bool has_crashed;
    bool over;
    bool failed;
} Awaited;

struct Waiter {
    Arena *arena;
    Run *run;
    Tracker *tracker;
    Watcher *machines;
    Diagnoser *diagnoser;
    VECTOR(Awaited *) awaited;
    Table by_object;
    Milliseconds looked;
    bool has_news;
    bool gave_up;
    Milliseconds timed_out; // the limit that was passed, or 0
};

static void describe(Awaited *awaited, Text detail) {
    awaited->detail.length = 0;
    buffer_add(&awaited->detail, detail);
}

static bool has_to_settle(const Task *task, const Object *object) {
    if (!(task->change.restarts || task->change.action == ACTION_CREATE) || task_is_hook(task) ||
        !object_is(object, "Deployment.apps StatefulSet.apps DaemonSet.apps") ||
        value_integer_at(object->value, "status.replicas",
                         value_integer_at(object->value, "status.numberReady", 0)) == 0) {
        return false;
    }
    const Value *containers = value_at(pod_spec(object), "containers");
    for (size_t index = 0; index < value_length(containers); index++) {
        if (!value_at(containers->items[index], "readinessProbe")) {
            return true;
        }
    }
    return false;
}

static Health health_now(Arena *arena, const Waiter *waiter, const Task *task, const Object *object) {
    Snapshot *live = waiter->run->live;
    live->time = api_time(waiter->run->api);
    // A pool's counters lag behind its observedGeneration, so they would end the wait before it has begun.
    if (drives_machines(object) && watcher_is_reading(waiter->machines)) {
        return (Health){.state = HEALTH_PROGRESSING, .detail = TEXT("its machines are being read")};
    }
    Health health = task->judge ? task->judge(arena, task, object, live) : health_of(arena, object, live);
    // What this run has written may heal an earlier failure, and some failures heal by themselves.
    if (health.state == HEALTH_FAILED && health.since &&
        (!waiter->run->fail_fast || !task->started || health.since <= task->started)) {
        health.state = HEALTH_PROGRESSING;
    }
    return health;
}

// A Job that deletes itself has finished; `last` says how, where its end was seen.
static void judge_vanished(Waiter *waiter, Awaited *awaited, const Value *last) {
    const Task *task = awaited->step->task;
    bool expires =
        task->change.wanted && value_at(task->change.wanted->value, "spec.ttlSecondsAfterFinished");
    awaited->over = true;
    awaited->failed = !expires || object_condition_holds(last, "Failed");
    if (awaited->failed) {
        Finding *finding = findings_add_about(waiter->run->findings, expires ? "job-failed" : "drift",
                                              SEVERITY_ERROR, task->change.wanted, NULL, "%s",
                                              expires ? "failed, and then deleted itself"
                                                      : "was deleted while refit waited for it");
        finding_set_fix(finding, "%s",
                        expires ? "raise ttlSecondsAfterFinished, so that its logs can be read"
                                : "find out what deleted it, and apply again");
    }
}

static void judge(Waiter *waiter, Awaited *awaited, const Object *object, const Value *last) {
    SCRATCH(scratch);
    const Task *task = awaited->step->task;
    if (awaited->step->kind == STEP_GONE) {
        awaited->over = !object || !text_equal(value_text_at(object->value, "metadata.uid"),
                                               buffer_text(&awaited->identity));
        describe(awaited, TEXT("it is being deleted"));
    } else if (!object && task->is_foreign) {
        describe(awaited, TEXT("it does not exist yet"));
    } else if (!object) {
        judge_vanished(waiter, awaited, last);
    } else {
        Health health = health_now(scratch, waiter, task, object);
        Milliseconds now = clock_steady();
        awaited->settled = health_is_settled(health) ? (awaited->settled ? awaited->settled : now) : 0;
        awaited->failed = health.state == HEALTH_FAILED;
        bool settling =
            awaited->settled && health.state == HEALTH_READY &&
            now - awaited->settled < (awaited->has_crashed ? SETTLING_TIME_AFTER_CRASH : SETTLING_TIME) &&
            has_to_settle(task, object);
        awaited->over = awaited->failed || (awaited->settled && !settling);
        describe(awaited, settling ? TEXT("it has started, and has to stay up") : health.detail);
        // A pool takes as long as it has machines, so the timeout is for each of them.
        if (drives_machines(object) && !table_get(&awaited->stages, health.detail)) {
            table_add(&awaited->stages, text_copy(waiter->arena, health.detail));
            awaited->moved = now;
        }
    }
    waiter->has_news |= awaited->over;
}

static void on_news(void *context, ObjectId id, const Object *object, const Value *last) {
    Waiter *waiter = context;
    Awaited *awaited = object_table_get(&waiter->by_object, id);
    if (awaited && !awaited->over) {
        judge(waiter, awaited, object, last);
    }
}

Waiter *waiter_new(Arena *arena, Run *run, const Steps *steps) {
    Waiter *waiter = ARENA_NEW(arena, Waiter);
    *waiter = (Waiter){.arena = arena, .run = run, .by_object = {.arena = arena}, .looked = clock_steady()};
    waiter->tracker = tracker_new(arena, run->api, run->live, on_news, waiter);
    waiter->machines = watcher_new(arena, run->api, run->live, run->redactor);
    waiter->diagnoser = diagnoser_new(arena, run->api, run->discovery, run->live, run->redactor);

    for (size_t index = 0; index < steps->count; index++) {
        const Step *step = steps->items[index];

        if (step->kind == STEP_WAIT || step->kind == STEP_GONE) {
            tracker_expect(waiter->tracker, step->task->change.id);
        }
    }
    if (run->only_watches) {
        diagnoser_count_past(waiter->diagnoser);
    }
    return waiter;
}

void waiter_offer(Waiter *waiter, const Task *task, const Value *value) {
    tracker_offer(waiter->tracker, task->change.id, value);
}

bool waiter_is_idle(const Waiter *waiter) {
    return !waiter->awaited.count;
}

void waiter_start(Waiter *waiter, Step *step) {
    Run *run = waiter->run;
    const Task *task = step->task;
    const Object *planned = task->terminating ? task->terminating : task->change.live;
    if (planned && snapshot_presence(run->live, task->change.id) == PRESENCE_UNREAD) {
        snapshot_put(run->live, planned->value);
    }
    const Object *object = snapshot_get(run->live, task->change.id);
    Awaited *awaited = ARENA_NEW(waiter->arena, Awaited);
    *awaited = (Awaited){step,
                         clock_steady(),
                         clock_steady(),
                         .stages.arena = waiter->arena,
                         .detail.arena = waiter->arena,
                         .identity.arena = waiter->arena};
    buffer_add(&awaited->identity, object ? value_text_at(object->value, "metadata.uid") : TEXT(""));
    if (step->kind == STEP_WAIT && drives_machines(object)) {
        SCRATCH(scratch);
        Wants wants = {0};
        fleet_want(scratch, run->live, task->change.id.namespace, &wants);
        watcher_want(waiter->machines, &wants);
    }
    judge(waiter, awaited, object, NULL);
    if (awaited->over && !awaited->failed) {
        step->task->ended = api_time(run->api);
        run_step_done(run, step);
        return;
    }
    VECTOR_PUSH(waiter->arena, &waiter->awaited, awaited);
    object_table_put(&waiter->by_object, task->change.id, awaited);
    tracker_follow(waiter->tracker, task);
    if (step->kind == STEP_WAIT && task_is_hook(task) && object) {
        awaited->logs = hook_logs_follow(waiter->arena, run, object);
    }
}

static void conclude_wait(Waiter *waiter, Awaited *awaited) {
    SCRATCH(scratch);
    Run *run = waiter->run;
    Task *task = awaited->step->task;
    hook_logs_end(awaited->logs);
    tracker_leave(waiter->tracker, task->change.id);
    task->ended = api_time(run->api);
    if (awaited->step->kind == STEP_WAIT && !object_id_is(task->change.id, KIND_DEFINITION)) {
        Text detail = buffer_text(&awaited->detail);
        run_say(run, "%s %s (%s)%s%s",
                task_is_hook(task) ? "finished"
                : detail.length    ? "held"
                                   : "ready",
                object_id_describe(scratch, task->change.id).data,
                duration_format(scratch, clock_steady() - awaited->started).data, detail.length ? ": " : "",
                detail.data);
    }
    run_step_done(run, awaited->step);
}

static void collect_news(Waiter *waiter) {
    size_t kept = 0;
    waiter->has_news = false;
    for (size_t index = 0; index < waiter->awaited.count; index++) {
        Awaited *awaited = waiter->awaited.items[index];
        if (awaited->over && !awaited->failed) {
            conclude_wait(waiter, awaited);
            continue;
        }
        waiter->awaited.items[kept++] = awaited;
        waiter->gave_up |= awaited->failed;
    }
    waiter->awaited.count = kept;
}

// After a failure, the others that are still under way are no fault.
static ObjectIds unready(Arena *arena, const Waiter *waiter, bool failed_only) {
    ObjectIds ids = {0};
    for (size_t index = 0; index < waiter->awaited.count; index++) {
        const Awaited *awaited = waiter->awaited.items[index];
        ObjectId id = awaited->step->task->change.id;
        if (!awaited->settled && (awaited->failed || !failed_only) && snapshot_get(waiter->run->live, id)) {
            VECTOR_PUSH(arena, &ids, id);
        }
    }
    return ids;
}

static void diagnose(Waiter *waiter) {
    SCRATCH(scratch);
    Run *run = waiter->run;
    Findings causes = {.arena = scratch};
    ObjectIds ids = unready(scratch, waiter, false);
    bool hopeless = ids.count && diagnoser_update(waiter->diagnoser, ids.items, ids.count, &causes);
    waiter->gave_up |= hopeless && run->fail_fast;
    for (size_t index = 0; !waiter->gave_up && index < causes.count; index++) {
        const Finding *cause = causes.items[index];
        Awaited *awaited = object_table_get(&waiter->by_object, cause->chain.items[0]);
        awaited->has_crashed |= text_among(text_of(cause->rule), "container-crash out-of-memory");
        run->progress->cause(run->progress, cause);
    }
}

static void look(Waiter *waiter) {
    SCRATCH(scratch);
    Run *run = waiter->run;
    VECTOR(Waiting) waiting = {0};
    Milliseconds longest = 0;
    waiter->timed_out = 0;
    for (size_t index = 0; index < waiter->awaited.count; index++) {
        Awaited *awaited = waiter->awaited.items[index];
        ObjectId id = awaited->step->task->change.id;
        if (!awaited->over) {
            judge(waiter, awaited, snapshot_get(run->live, id), NULL);
        }
        Milliseconds waited = clock_steady() - awaited->started;
        longest = waited > longest && !awaited->settled && !awaited->over ? waited : longest;
        bool is_longer = awaited->stages.count && run->machine_timeout > run->timeout;
        Milliseconds limit = is_longer ? run->machine_timeout : run->timeout;
        if (!awaited->settled && !awaited->over && clock_steady() - awaited->moved > limit) {
            waiter->timed_out = limit ? limit : 1;
        }
        if (!awaited->over) {
            Text detail = redact_text(scratch, run->redactor, buffer_text(&awaited->detail));
            VECTOR_PUSH(scratch, &waiting, (Waiting){id, detail, waited});
        }
    }
    run->progress->view(run->progress, &(ProgressView){waiting.items, waiting.count, run->done, run->total});
    tracker_turn(waiter->tracker);

    if (longest > LOOK_EVERY * 2) {
        diagnose(waiter);
    }
}

void waiter_turn(Waiter *waiter) {
    // Looking costs as much as there is to look at.
    Milliseconds pause = waiter->awaited.count > 500 ? SECONDS(1) : LOOK_EVERY;
    if (clock_steady() - waiter->looked >= pause) {
        waiter->looked = clock_steady();
        look(waiter);
    } else if (waiter->awaited.count < 100) {
        tracker_turn(waiter->tracker);
    }
    if (waiter->has_news) {
        collect_news(waiter);
    }
    if (waiter->gave_up || waiter->timed_out) {
        SCRATCH(scratch);
        Text limit = duration_format(scratch, waiter->timed_out);
        run_stop(waiter->run,
                 waiter->gave_up ? TEXT("") : text_format(scratch, "not ready after %s", limit.data));
    }
}

void waiter_finish(Waiter *waiter) {
    SCRATCH(scratch);
    Run *run = waiter->run;
    bool any_failed = false;
    for (size_t index = 0; index < waiter->awaited.count; index++) {
        Awaited *awaited = waiter->awaited.items[index];
        hook_logs_end(awaited->logs);
        any_failed |= awaited->failed;
        awaited->step->task->failed = waiter->gave_up || waiter->timed_out;
        awaited->step->task->ended = api_time(run->api);
    }
    run->progress->view(run->progress, &(ProgressView){0});
    ObjectIds ids = unready(scratch, waiter, any_failed);
    if (ids.count && (waiter->gave_up || waiter->timed_out)) {
        diagnoser_conclude(waiter->diagnoser, ids.items, ids.count, run->findings);
    }
}
