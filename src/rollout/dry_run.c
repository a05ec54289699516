// Asks the server about every write, before the first is made.
#include "rollout/stages.h"

enum {
    MOST_IN_FLIGHT = 96
};

typedef struct Checker {
    Plan *plan;
    size_t in_flight;
    Text outage;
} Checker;

typedef struct Check {
    Checker *checker;
    Part *part;
    Task *task;
    Text stand_in; // a namespace that exists, for an object whose own does not yet
} Check;

static void send_check(Check *check);

static void accept(const Check *check, const ApiResponse *response) {
    const Plan *plan = check->checker->plan;
    Task *task = check->task;
    Change *change = &task->change;
    // 200 says that it exists, so it may well be somebody else's.
    if (!change->live && response->status == 200) {
        change->refusal = reader_refusal(plan->reader, change->id);
    }
    change->accepted = !change->refusal.status;
    if (change->action == ACTION_UPDATE && value_is(response->value, VALUE_MAP)) {
        value_remove(response->value, TEXT("status"));
        value_remove(value_at(response->value, "metadata"), TEXT("managedFields"));
        decide_by_result(task, value_share(plan->arena, response->value, change->result));
    }
}

static void on_answer(const ApiResponse *response, void *context) {
    Check *check = context;
    Plan *plan = check->checker->plan;
    Task *task = check->task;
    check->checker->in_flight--;
    if (!response->status || response->status == 401) {
        check->checker->outage = text_copy(plan->arena, text_or(response->message, TEXT("no answer")));
        return;
    }
    Refusal refusal = api_succeeded(response) ? (Refusal){0} : refusal_from_response(plan->arena, response);
    if (check->stand_in.length) {
        task->content_checked = !refusal.status || refusal.status == 409;
        if (refusal_is_about_content(&refusal)) {
            task->change.refusal = refusal;
            task->change.deferred = TEXT("");
        }
    } else if (task_check_passed(task, response)) {
        accept(check, response);
    } else if (task->may_replace && task->change.action == ACTION_UPDATE && refusal.status == 422) {
        task_replace(task);
        send_check(check);
    } else {
        task->change.refusal = refusal;
    }
}

static void send_check(Check *check) {
    SCRATCH(scratch);
    ApiRequest request = task_check_request(scratch, check->task, check->stand_in);
    request.done = on_answer;
    request.context = check;
    check->checker->in_flight++;
    api_send(check->checker->plan->api, &request);
}

static Text stand_in_for(const Plan *plan, const Task *task) {
    const ApiKind *kind = task->kind;
    if (!kind || !kind->namespaced || task->terminating ||
        !discovery_find(plan->discovery, kind->group, kind->version, kind->kind)) {
        return TEXT("");
    }
    Text own = plan_head(plan)->release->namespace;
    bool exists = snapshot_presence(plan->cluster, object_id_of_namespace(own)) != PRESENCE_ABSENT;
    return exists ? own : TEXT("default");
}

static Refusal unserved(const Plan *plan, const Change *change) {
    bool dead = discovery_group_failed(plan->discovery, change->id.group);
    return (Refusal){
        404,
        text_format(plan->arena,
                    dead ? "the server of %.*s in %.*s does not answer"
                         : "the cluster does not serve %.*s in %.*s, and nothing in the release defines it",
                    TEXT_ARG(change->id.kind), TEXT_ARG(change->wanted->api_version))};
}

static void start_check(Arena *arena, Checker *checker, Part *part, Task *task) {
    Plan *plan = checker->plan;
    Change *change = &task->change;
    bool deferred = defer_beforehand(plan, part, task);
    Text stand_in = deferred ? stand_in_for(plan, task) : TEXT("");
    if (!task->kind && !deferred) {
        change->refusal = unserved(plan, change);
    } else if (plan->options->no_server_check) {
        change->deferred = TEXT("");
        change->refusal = deferred ? (Refusal){0} : reader_refusal(plan->reader, change->id);
        task->content_checked = true;
    } else if (!deferred || stand_in.length) {
        Check *check = ARENA_NEW(arena, Check);
        *check = (Check){checker, part, task, stand_in};
        send_check(check);
    }
}

static void await_checks(Checker *checker, size_t most) {
    while (checker->in_flight > most) {
        api_poll(checker->plan->api, SECONDS(1));
    }
}

// Only now is it known which other objects really change.
static void defer_refusals(Plan *plan, Part *part) {
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (task->change.wanted && task->kind && task->change.refusal.status &&
            defer_refusal(plan, part, task)) {
            task->change.refusal = (Refusal){0};
        }
    }
}

bool dry_run_writes(Plan *plan, Error *error) {
    SCRATCH(scratch);
    Checker checker = {plan};
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        for (size_t position = 0; part->record && position < part->tasks.count && !checker.outage.length;
             position++) {
            if (change_writes(&part->tasks.items[position]->change)) {
                start_check(scratch, &checker, part, part->tasks.items[position]);
                await_checks(&checker, MOST_IN_FLIGHT);
            }
        }
    }
    await_checks(&checker, 0);
    for (size_t index = 0; index < plan->parts.count; index++) {
        defer_refusals(plan, plan->parts.items[index]);
    }
    return !checker.outage.length || error_set(error, "cannot reach the cluster: %s", checker.outage.data);
}
