#include "rollout/writer.h"

#include "check/rule.h"
#include "kube/managed_fields.h"
#include "net/api_discovery.h"
#include "rollout/reader.h"
#include "rollout/waiter.h"

// The server's caches learn of a new namespace, kind, account or role a moment after it is written, and a
// webhook that is ready may still lack its route or its certificate.
#define CACHE_PATIENCE SECONDS(5)
#define WEBHOOK_PATIENCE SECONDS(30)
#define RETRY_PAUSE (SECONDS(1) / 4)

enum {
    MOST_ADOPTION_TRIES = 8
};

typedef struct Attempt {
    Writer *writer;
    Step *step;
    Milliseconds first_refused;
    Milliseconds due;
    unsigned adoptions;
    bool adopted;
} Attempt;

struct Writer {
    Arena *arena;
    Run *run;
    VECTOR(Attempt *) paused;
    Milliseconds discovered;
};

Writer *writer_new(Arena *arena, Run *run) {
    Writer *writer = ARENA_NEW(arena, Writer);
    *writer = (Writer){.arena = arena, .run = run};
    return writer;
}

static bool may_send(void *context) {
    const Run *run = ((const Attempt *)context)->writer->run;
    bool may = !run->stopped;
    for (size_t index = 0; may && index < run->locks.count; index++) {
        may = lock_may_write(run->locks.items[index]);
    }
    return may;
}

static void send_request(Attempt *attempt, ApiRequest request, ApiDone *done) {
    request.may_send = may_send;
    request.done = done;
    request.context = attempt;
    api_send(attempt->writer->run->api, &request);
}

static void succeed(const Attempt *attempt) {
    attempt->writer->run->in_flight--;
    run_step_done(attempt->writer->run, attempt->step);
}

static Milliseconds patience_for(const Task *task, const Refusal *refusal) {
    if (!task->kind || refusal_says(refusal, "failed calling webhook|conversion webhook")) {
        return WEBHOOK_PATIENCE;
    }
    bool lags = refusal->status == 404 || refusal->status == 409 ||
                refusal_says(refusal, "not found|status unknown for quota|no PriorityClass with name");
    return lags || task->change.deferred.length || task->change.action == ACTION_REPLACE ? CACHE_PATIENCE : 0;
}

static void fail(Attempt *attempt, const ApiResponse *response) {
    Writer *writer = attempt->writer;
    Run *run = writer->run;
    Task *task = attempt->step->task;
    Refusal refusal = refusal_from_response(run->arena, response);
    Milliseconds now = clock_steady();
    attempt->first_refused = attempt->first_refused ? attempt->first_refused : now;
    if (!run->stopped && refusal.status && now - attempt->first_refused < patience_for(task, &refusal)) {
        attempt->due = now + RETRY_PAUSE;
        VECTOR_PUSH(writer->arena, &writer->paused, attempt);
        return;
    }
    run->in_flight--;
    if (!refusal.status) {
        run_stop(run, text_format(writer->arena, "the connection to the cluster was lost: %s",
                                  refusal.message.data));
        return;
    }
    task->failed = true;
    task->change.refusal = refusal;
    server_refused_report(&task->change, run->findings);
    run_stop(run, TEXT(""));
}

static void on_checked(const ApiResponse *response, void *context) {
    Attempt *attempt = context;
    SCRATCH(scratch);
    Refusal refusal = refusal_from_response(scratch, response);
    // Anything else may depend on steps that are still to come.
    if (refusal_is_about_content(&refusal)) {
        fail(attempt, response);
    } else {
        succeed(attempt);
    }
}

static void on_written(const ApiResponse *response, void *context) {
    Attempt *attempt = context;
    Run *run = attempt->writer->run;
    Task *task = attempt->step->task;
    if (!api_succeeded(response)) {
        fail(attempt, response);
        return;
    }
    Change *change = &task->change;
    if (!change->id.name.length) {
        change->id.name = text_copy(run->arena, value_text_at(response->value, "metadata.name"));
    }
    change->done = true;
    task->started = api_time(run->api);
    if (task->ready || task->patches) {
        waiter_offer(run->waiter, task, response->value);
    }
    static const char *const verbs[] = {
        [ACTION_CREATE] = "created", [ACTION_UPDATE] = "updated", [ACTION_REPLACE] = "replaced"};
    if (change_writes(change)) {
        SCRATCH(scratch);
        run_say(run, "%s %s", verbs[task_is_hook(task) ? ACTION_CREATE : change->action],
                object_id_describe(scratch, change->id).data);
    }
    succeed(attempt);
}

static void on_deleted(const ApiResponse *response, void *context) {
    Attempt *attempt = context;
    Run *run = attempt->writer->run;
    Task *task = attempt->step->task;
    // A conflict means that the name is another object's by now, or that a deletion is under way.
    if (!api_succeeded(response) && response->status != 404 && response->status != 409) {
        fail(attempt, response);
        return;
    }
    bool lingers = value_text_at(response->value, "metadata.deletionTimestamp").length != 0;
    waiter_offer(run->waiter, task, lingers ? response->value : NULL);
    task->change.done |= task->change.action == ACTION_DELETE;
    if (api_succeeded(response) && task->change.action == ACTION_DELETE) {
        SCRATCH(scratch);
        run_say(run, "deleted %s", object_id_describe(scratch, task->change.id).data);
    }
    succeed(attempt);
}

static void send_step(Attempt *attempt);
static void on_adopted(const ApiResponse *response, void *context);

static bool is_tracked(const ApiResponse *response) {
    return value_at(response->value, "metadata.managedFields") != NULL;
}

static void on_read_again(const ApiResponse *response, void *context) {
    SCRATCH(scratch);
    Attempt *attempt = context;
    const Task *task = attempt->step->task;
    if (!api_succeeded(response) && response->status != 404) {
        fail(attempt, response);
        return;
    }
    const Value *entries = NULL;
    if (api_succeeded(response)) {
        entries = is_tracked(response)
                      ? managed_fields_adopt(scratch, response->value, task->change.body, task->manager)
                      : task->managed_fields;
    }
    if (entries) {
        send_request(attempt, task_adopt_request(scratch, task, response->value, entries), on_adopted);
    } else {
        attempt->adopted = true;
        send_step(attempt);
    }
}

static void on_adopted(const ApiResponse *response, void *context) {
    SCRATCH(scratch);
    Attempt *attempt = context;
    // The write that repairs an object is not tracked itself.
    bool again = response->status == 409 || (api_succeeded(response) && !is_tracked(response));
    if (again && ++attempt->adoptions < MOST_ADOPTION_TRIES) {
        send_request(attempt, task_read_request(scratch, attempt->step->task), on_read_again);
    } else if (api_succeeded(response) || response->status == 404) {
        attempt->adopted = true;
        send_step(attempt);
    } else {
        fail(attempt, response);
    }
}

static void send_step(Attempt *attempt) {
    SCRATCH(scratch);
    const Task *task = attempt->step->task;
    if (!task->kind) {
        Text message =
            text_format(scratch, "the cluster does not serve %.*s in %.*s", TEXT_ARG(task->change.id.kind),
                        TEXT_ARG(task->change.wanted->api_version));
        fail(attempt, &(ApiResponse){.status = 404, .message = message});
    } else if (attempt->step->kind == STEP_CHECK) {
        send_request(attempt, task_check_request(scratch, task, TEXT("")), on_checked);
    } else if (attempt->step->kind == STEP_DELETE) {
        send_request(attempt, task_delete_request(scratch, task), on_deleted);
    } else if (task->managed_fields && !attempt->adopted) {
        send_request(attempt,
                     task_adopt_request(scratch, task, task->change.live->value, task->managed_fields),
                     on_adopted);
    } else {
        send_request(attempt, task_write_request(scratch, task), on_written);
    }
}

void writer_start(Writer *writer, Step *step) {
    Attempt *attempt = ARENA_NEW(writer->arena, Attempt);
    *attempt = (Attempt){.writer = writer, .step = step};
    writer->run->in_flight++;
    send_step(attempt);
}

// An earlier step, such as an operator that has started, may have defined the kind.
static void find_kind(Writer *writer, Task *task) {
    Run *run = writer->run;
    Error ignored;
    if (clock_steady() - writer->discovered > SECONDS(1)) {
        const Discovery *now = api_discover(run->api, run->discovery->arena, &ignored);
        for (size_t index = 0; now && index < now->kinds.count; index++) {
            discovery_add(run->discovery, *now->kinds.items[index]);
        }
        writer->discovered = clock_steady();
    }
    ObjectId *id = &task->change.id;
    task->kind = discovery_find(run->discovery, id->group,
                                api_version_version(task->change.wanted->api_version), id->kind);
    id->namespace = task->kind && !task->kind->namespaced ? TEXT("") : id->namespace;
}

void writer_turn(Writer *writer) {
    for (size_t index = 0; index < writer->paused.count;) {
        Attempt *attempt = writer->paused.items[index];
        if (attempt->due > clock_steady()) {
            index++;
            continue;
        }
        writer->paused.items[index] = writer->paused.items[--writer->paused.count];
        if (!attempt->step->task->kind) {
            find_kind(writer, attempt->step->task);
        }
        send_step(attempt);
    }
}

void writer_finish(Writer *writer) {
    Run *run = writer->run;
    run->in_flight -= writer->paused.count;
    writer->paused.count = 0;
    while (run->in_flight) {
        api_drop_guarded(run->api);
        api_poll(run->api, run->in_flight ? RETRY_PAUSE : 0);
    }
}
