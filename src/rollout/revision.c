// The record of each part: whether it needs one, and the steps that begin and end it.
#include "rollout/stages.h"

#include "rollout/run.h"

#include <inttypes.h>

// Helm has no heartbeat. No run of its takes this long, unless a hook holds it up.
#define HELM_DEAD_AFTER SECONDS(3600)

static bool changes_objects(const Part *part) {
    for (size_t index = 0; index < part->tasks.count; index++) {
        const Task *task = part->tasks.items[index];
        if (!task->dormant && (task_writes(task) || change_deletes(&task->change))) {
            return true;
        }
    }
    return false;
}

static int64_t adopted_revision(const Part *head, const Part *part) {
    SCRATCH(scratch);
    const Records *standing = &head->history->standing;
    for (size_t index = 0; index < standing->count; index++) {
        RecordMembers members = record_members(scratch, standing->items[index]);
        for (size_t position = 0; position < members.count; position++) {
            if (record_member_is(&members.items[position], part->release)) {
                return members.items[position].adopted;
            }
        }
    }
    const History *history = part->history;
    return history->previous && !history->previous->never_deployed ? history->current->revision : 0;
}

static void add_members(const Part *head, Record *record) {
    const Plan *plan = head->plan;
    for (size_t index = 0; index + 1 < plan->parts.count; index++) {
        const Part *part = plan->parts.items[index];
        const Release *release = part->release;
        const Record *own = part->record ? part->record : history_last(part->history);
        if (!part->is_let_go &&
            (part->operation != OPERATION_UNINSTALL || head->operation == OPERATION_UNINSTALL)) {
            record_add_member(plan->arena, record,
                              (RecordMember){release->name, release->namespace, release->format,
                                             own->revision, release->needs, adopted_revision(head, part)});
        }
    }
}

// An object that is not written keeps its client-side owner, with which a server-side Helm would conflict.
static bool leaves_client_side_owners(const Part *part) {
    for (size_t index = 0; part->lenient && index < part->tasks.count; index++) {
        const Task *task = part->tasks.items[index];
        if (task->managed_fields && !task_writes(task) && task->change.wanted->role == ROLE_MAIN) {
            return true;
        }
    }
    return false;
}

static Record *next_record(const Part *part) {
    const Plan *plan = part->plan;
    const History *history = part->history;
    const Record *last = history_last(history);
    const Release *content =
        part->operation == OPERATION_UNINSTALL && history->previous ? history->previous : part->release;
    Record *record = record_new(plan->arena, content, last ? last->revision + 1 : 1, clock_now());
    Value *first = history->current ? value_at(history->current->payload, "info.first_deployed") : NULL;
    if (first) {
        value_set(plan->arena, value_at(record->payload, "info"), "first_deployed", first);
    }
    // Helm has to go on client-side with a chart that it could not apply server-side.
    if (part->softened || leaves_client_side_owners(part)) {
        value_set_text(plan->arena, record->payload, "apply_method", TEXT("csa"));
    }
    if (part == plan_head(plan)) {
        add_members(part, record);
    }
    return record;
}

// A run that dies between its last two writes leaves this, and the next revision tidies it up.
static bool is_deployed_twice(const History *history) {
    size_t deployed = 0;
    for (size_t index = 0; index < history->records.count; index++) {
        deployed += text_is(history->records.items[index]->status, "deployed");
    }
    return deployed > 1;
}

static bool needs_revision(const Part *part, const Record *record) {
    const Plan *plan = part->plan;
    const Record *last = history_last(part->history);
    bool is_head = part == plan_head(plan);
    for (size_t index = 0; is_head && index + 1 < plan->parts.count; index++) {
        if (plan->parts.items[index]->record) {
            return true;
        }
    }
    return !last || !text_is(last->status, "deployed") || part->operation == OPERATION_UNINSTALL ||
           (is_head && part->operation == OPERATION_ROLLBACK) || plan->options->labels ||
           is_deployed_twice(part->history) || !record_same_content(last, record) || changes_objects(part);
}

static void drop_dormant(Part *part) {
    size_t kept = 0;
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (task->dormant) {
            task->change.action = ACTION_UNCHANGED;
            task->change.refusal = (Refusal){0};
        }
        if (!task_is_hook(task)) {
            part->tasks.items[kept++] = task;
        }
    }
    part->tasks.count = kept;
}

void revisions_plan(Plan *plan, bool final) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        if (!final || part->record) {
            // Only the members of a head can have changed since.
            bool current = final && (plan->parts.count == 1 || part != plan_head(plan));
            Record *record = current ? part->record : next_record(part);
            part->record = needs_revision(part, record) ? record : NULL;
        }
        if (final && !part->record) {
            drop_dormant(part);
        }
    }
}

static bool has_running_hook(const Part *part, const Record *pending) {
    const Value *hooks = value_at(pending->payload, "hooks");
    for (size_t index = 0; index < value_length(hooks); index++) {
        const Value *hook = hooks->items[index];
        bool is_job = text_is(value_text_at(hook, "kind"), "Job");
        ObjectId id = {is_job ? TEXT("batch") : TEXT(""), value_text_at(hook, "kind"), pending->namespace,
                       value_text_at(hook, "name")};
        Error ignored;
        if (!text_is(value_text_at(hook, "last_run.phase"), "Running") ||
            !object_id_is(id, "Job.batch Pod")) {
            continue;
        }
        reader_get(part->plan->reader, id);
        const Object *live =
            reader_finish(part->plan->reader, &ignored) ? snapshot_get(part->plan->cluster, id) : NULL;
        if (live ? health_of_hook(part->plan->arena, live).state == HEALTH_PROGRESSING
                 : snapshot_presence(part->plan->cluster, id) != PRESENCE_ABSENT) {
            return true;
        }
    }
    return false;
}

LockFacts revision_lock_facts(const Part *part) {
    const Record *last = history_last(part->history);
    if (!record_is_pending(last)) {
        return (LockFacts){0};
    }
    Milliseconds now = api_time(part->plan->api);
    LockFacts lock = {.revision = last->revision,
                      .status = last->status,
                      .holder = lock_holder(last),
                      .age = now - record_time(last),
                      .has_heartbeat = lock_heartbeat(last) != 0};
    lock.abandoned = lock.has_heartbeat ? lock_holder_is_dead(last, now)
                                        : lock.age > HELM_DEAD_AFTER && !has_running_hook(part, last);
    return lock;
}

static void note_findings(const Part *part, const Findings *findings, size_t first_cause) {
    const Plan *plan = part->plan;
    Value *kept = value_new_list(plan->arena);
    for (size_t index = 0; index < findings->count; index++) {
        Finding *finding = findings->items[index];
        bool own = part == plan_head(plan) || object_table_get(&part->index, finding->object) ||
                   (finding->chain.count && object_table_get(&part->index, finding->chain.items[0]));
        if (own && (finding->allowed || index >= first_cause)) {
            redact_finding(plan->redactor, finding);
            value_push(plan->arena, kept, finding_to_value(plan->arena, finding));
        }
    }
    if (kept->count) {
        value_set(plan->arena, part->record->notes, "findings", kept);
    }
}

static bool refuse(Run *run, const Error *error) {
    run_stop(run, text_of(error->message));
    return false;
}

bool revision_begin(Run *run, Step *step) {
    static const char *const statuses[] = {"pending-install", "pending-upgrade", "pending-rollback",
                                           "uninstalling"};
    Part *part = step->context;
    Plan *plan = part->plan;
    record_set_status(plan->arena, part->record, statuses[part->operation], TEXT("In progress"));
    record_set_labels(plan->arena, part->record, part->history->current, plan->options->labels);
    note_findings(part, &plan->findings, SIZE_MAX);
    Error error;
    LockResult result = lock_take(plan->arena, part->history, part->record, &part->lock, &error);
    if (result == LOCK_TAKEN) {
        VECTOR_PUSH(run->arena, &run->locks, part->lock);
        return true;
    }
    plan->raced = result == LOCK_RACED && part == plan_head(plan);
    if (result == LOCK_RACED) {
        error_set(&error, "another run has changed the release %.*s meanwhile",
                  TEXT_ARG(part->release->name));
    }
    return refuse(run, &error);
}

static bool release(Part *part, const char *status, Text description, Error *error) {
    Arena *arena = part->plan->arena;
    for (size_t index = 0; index < part->tasks.count; index++) {
        const Task *task = part->tasks.items[index];
        if (task_is_hook(task) && task->started) {
            record_note_hook(arena, part->record, task->change.wanted, task->failed ? "Failed" : "Succeeded",
                             task->started, task->ended ? task->ended : task->started);
        }
    }
    record_set_status(arena, part->record, status, description);
    Lock *lock = part->lock;
    part->lock = NULL;
    return lock_release(lock, error);
}

bool revision_finish(Run *run, Step *step) {
    static const char *const descriptions[] = {"Install complete", "Upgrade complete", "",
                                               "Uninstallation complete"};
    Part *part = step->context;
    const RolloutOptions *options = part->plan->options;
    Lock *lock = part->lock;
    bool uninstalls = part->operation == OPERATION_UNINSTALL;
    Error error;
    // A member that leaves keeps its history, so that the head can be rolled back.
    if (uninstalls && !options->keep_history && plan_head(part->plan)->operation == OPERATION_UNINSTALL) {
        part->lock = NULL;
        return lock_erase(lock, &error) || refuse(run, &error);
    }
    Text usual = part->operation == OPERATION_ROLLBACK
                     ? text_format(run->arena, "Rollback to %" PRId64, part->restores)
                     : text_of(descriptions[part->operation]);
    if (!release(part, uninstalls ? "uninstalled" : "deployed", text_or(options->description, usual),
                 &error)) {
        return refuse(run, &error);
    }
    // The release is deployed by now, and the next run tidies up again.
    if (!lock_tidy(lock, options->history_max, &error)) {
        run_say(run, "%s", error.message);
    }
    return true;
}

bool revision_fail(Part *part, size_t first_cause, Text reason, Error *error) {
    static const char *const operations[] = {"Install", "Upgrade", "Rollback", "Uninstall"};
    const Plan *plan = part->plan;
    note_findings(part, &plan->findings, first_cause);
    if (first_cause < plan->findings.count) {
        reason = plan->findings.items[first_cause]->message;
    }
    reason = redact_text(plan->arena, plan->redactor, reason);
    return release(part, "failed",
                   text_format(plan->arena, "%s failed: %.*s", operations[part->operation], TEXT_ARG(reason)),
                   error);
}
