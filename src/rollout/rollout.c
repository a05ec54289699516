#include "rollout/rollout.h"

#include "kube/pool.h"

#include "kube/data.h"
#include "rollout/order.h"
#include "rollout/run.h"

#include <inttypes.h>

#define LOCK_POLL (SECONDS(1) / 4)
#define HEALTH_CONTEXT KIND_DEFINITION " StorageClass.storage.k8s.io"

// What the plan has read is out of date once it writes, so the run starts with only what health depends on.
static Snapshot *starting_snapshot(Plan *plan) {
    SCRATCH(scratch);
    Snapshot *live = snapshot_new(plan->arena);
    live->discovery = plan->discovery;
    live->time = api_time(plan->api);
    Objects read = snapshot_all(scratch, plan->cluster);
    for (size_t index = 0; index < read.count; index++) {
        if (object_is(read.items[index], HEALTH_CONTEXT)) {
            snapshot_put(live, read.items[index]->value);
        }
    }
    for (size_t index = 0; index < plan->changes.count; index++) {
        const Task *task = (const Task *)plan->changes.items[index];
        const Change *change = &task->change;
        Text class = change->body ? value_text_at(change->body, "spec.storageClassName") : TEXT("");
        ObjectId id = OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""), class);
        if (object_id_is(change->id, "PersistentVolumeClaim") &&
            snapshot_presence(plan->cluster, id) == PRESENCE_FORBIDDEN) {
            snapshot_mark(live, (ObjectId){.group = id.group, .kind = id.kind}, PRESENCE_FORBIDDEN);
        }
        if (change_writes(change) && !task->terminating && object_id_is(change->id, HEALTH_CONTEXT)) {
            snapshot_put(live, change->body);
        }
        if (task->kind) {
            discovery_add(plan->discovery, *task->kind);
        }
    }
    return live;
}

static void add_clean_up(const Part *part, Steps *steps) {
    order_hook_clean_up(part, steps);
    for (size_t index = 0; part->plan->options->cleanup_on_fail && index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        const Change *change = &task->change;
        if (change->done && change->action == ACTION_CREATE && change->wanted->role == ROLE_MAIN &&
            !change->previous && !object_id_is(change->id, DATA_KINDS) && !data_may_be_owned_by(change->id)) {
            steps_add(steps, STEP_DELETE, task);
        }
    }
}

static void fail(Plan *plan, Run *run, Outcome *outcome) {
    Steps clean_up = {.arena = plan->arena};
    outcome->reason = run->reason;
    for (size_t index = 0; index < plan->parts.count; index++) {
        add_clean_up(plan->parts.items[index], &clean_up);
    }
    steps_sort(&clean_up);
    run_steps(run, &clean_up);
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        Error error;
        if (part->lock && !revision_fail(part, outcome->first_cause, outcome->reason, &error) &&
            !text_is(outcome->reason, error.message)) {
            run_say(run, "%s", error.message);
        }
    }
}

static Milliseconds longest_wait(const Plan *plan) {
    Milliseconds longest = plan->options->timeout;
    for (size_t index = 0; index < plan->graph.count && !plan->options->timeout_given; index++) {
        Milliseconds wished = value_integer_at(release_wish(plan->graph.items[index], "timeout"), "", 0);
        longest = wished > longest ? wished : longest;
    }
    return longest;
}

Outcome rollout_run(Plan *plan, Progress *progress) {
    Run run = {.arena = plan->arena,
               .api = plan->api,
               .discovery = plan->discovery,
               .live = starting_snapshot(plan),
               .redactor = plan->redactor,
               .progress = progress,
               .findings = &plan->findings,
               .timeout = longest_wait(plan),
               .machine_timeout = plan->options->timeout_given ? 0 : MACHINE_TIMEOUT,
               .fail_fast = !plan->options->no_fail_fast,
               .only_watches = plan->parts.count && plan->parts.items[0]->operation == OPERATION_STATUS};
    Outcome outcome = {.first_cause = plan->findings.count};
    outcome.succeeded = run_steps(&run, &plan->steps);
    if (!outcome.succeeded) {
        fail(plan, &run, &outcome);
    }
    return outcome;
}

const Part *rollout_locked_part(const Plan *plan) {
    for (size_t count = plan->parts.count; count; count--) {
        const Part *part = plan->parts.items[count - 1];
        if (part->facts.lock.revision && !part->facts.lock.abandoned) {
            return part;
        }
    }
    return NULL;
}

bool rollout_await_lock(const History *history, Milliseconds deadline, Progress *progress) {
    for (bool first = true; clock_steady() < deadline; first = false) {
        SCRATCH(scratch);
        Error ignored;
        const History *now = history_relist(scratch, history, &ignored);
        const Record *last = now ? history_last(now) : NULL;
        if (!last || !record_is_pending(last) ||
            (lock_heartbeat(last) && api_time(history->api) - lock_heartbeat(last) > LOCK_DEAD_AFTER)) {
            return true;
        }
        if (first) {
            progress->say(progress,
                          text_format(scratch,
                                      "waiting for revision %" PRId64 " of %.*s, which %.*s has not finished",
                                      last->revision, TEXT_ARG(history->name),
                                      TEXT_ARG(text_or(lock_holder(last), TEXT("Helm")))));
        }
        api_pause(history->api, LOCK_POLL);
    }
    return false;
}
