// Chooses what is done to each object.
#include "rollout/stages.h"

#include "kube/data.h"
#include "kube/hook.h"
#include "kube/immutable.h"
#include "kube/managed_fields.h"
#include "kube/marks.h"
#include "kube/pod.h"
#include "rollout/scaling.h"
#include "value/json_patch.h"

typedef struct Decider {
    Plan *plan;
    Part *part;
    Scalers *scalers;
    DataOwners owners;
} Decider;

static bool is_foreign_definition(const Task *task) {
    const Change *change = &task->change;
    return change->wanted->role == ROLE_DEFINITION && change->live &&
           !marks_name_release(change->live->value, change->release);
}

static bool same_members(const Value *left, const Value *right, const char *ignored) {
    for (size_t index = 0; index < value_member_count(left) + value_member_count(right); index++) {
        Text key = index < value_member_count(left) ? left->members[index].key
                                                    : right->members[index - left->count].key;
        if (!text_among(key, ignored) && !value_equal(value_get(left, key), value_get(right, key))) {
            return false;
        }
    }
    return true;
}

static bool stays_the_same(const Task *task, const Value *result) {
    const Value *live = task->change.live->value;
    // A definition that is shared is left to whoever has it, for as long as it fits.
    if (is_foreign_definition(task)) {
        return value_equal(value_at(live, "spec"), value_at(result, "spec"));
    }
    return result == live || (same_members(live, result, "metadata status") &&
                              same_members(value_at(live, "metadata"), value_at(result, "metadata"),
                                           "managedFields resourceVersion generation"));
}

static bool restarts_pods(const Task *task, const Value *result) {
    const Object *live = task->change.live;
    Object after = {live->id, live->api_version, (Value *)result};
    if (!object_is(live, "Deployment.apps StatefulSet.apps DaemonSet.apps") ||
        value_integer_at(result, "spec.replicas", 1) == 0 || value_true_at(result, "spec.paused") ||
        text_is(value_text_at(result, "spec.updateStrategy.type"), "OnDelete")) {
        return false;
    }
    return !value_equal(pod_template(live), pod_template(&after));
}

void decide_by_result(Task *task, const Value *result) {
    Change *change = &task->change;
    change->result = result;
    if (!change->live || task_is_hook(task)) {
        return;
    }
    change->restarts = restarts_pods(task, result);
    if (stays_the_same(task, result)) {
        change->action = ACTION_UNCHANGED;
        change->result = change->live->value;
        change->drifts.count = 0;
        change->adopts = false;
        change->note = TEXT("");
        task->refreshes = change->previous && !value_equal(change->previous->value, change->wanted->value);
    }
}

// Empty where nothing speaks for keeping it.
static Text reason_to_keep(const Decider *decider, const Change *change) {
    const Plan *plan = decider->plan;
    const Task *successor = plan_find(plan, change->id);
    const Value *live = change->live->value;
    if (successor && successor->change.wanted && successor->change.release != change->release) {
        return text_format(plan->arena, "it moves to the release %.*s",
                           TEXT_ARG(successor->change.release->name));
    }
    if (change->action == ACTION_KEEP || change_keep_annotated(live)) {
        return TEXT("an annotation says to keep it");
    }
    bool is_spent_hook =
        change->previous->role == ROLE_HOOK && object_annotation(live, "helm.sh/hook").length;
    if (!is_spent_hook && !marks_name_release(live, change->release)) {
        return marks_owner(live).name.length ? TEXT("it belongs to another release by now")
                                             : TEXT("it does not have this release's marks");
    }
    const Part *resident = plan_part_in(plan, change->id);
    if (resident && resident->operation != OPERATION_UNINSTALL) {
        return TEXT("it holds the release's record");
    }
    bool holds_data = data_at_stake(plan->arena, &decider->owners, change->live).length != 0;
    return plan->options->keep_data && holds_data ? TEXT("it holds data") : TEXT("");
}

// Says whether the task stays in the plan.
static bool decide_departure(const Decider *decider, Task *task) {
    Change *change = &task->change;
    if (!change->live) {
        change->refusal = reader_refusal(decider->plan->reader, change->id);
        if (snapshot_presence(decider->plan->cluster, change->id) == PRESENCE_UNREAD &&
            !change->refusal.status && discovery_group_failed(decider->plan->discovery, change->id.group)) {
            change->refusal = (Refusal){503, TEXT("its API group does not answer")};
        }
        return change->refusal.status && change->action == ACTION_DELETE;
    }
    change->note = reason_to_keep(decider, change);
    change->action = change->note.length ? ACTION_KEEP : ACTION_DELETE;
    return true;
}

static Value *without_nodes(Arena *arena, Value *value, const Values *nodes) {
    Value *copy = value_copy_shallow(arena, value);
    for (size_t index = 0; index < value_length(copy); index++) {
        copy->items[index] = without_nodes(arena, copy->items[index], nodes);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        Member member = value->members[index];
        value_put(arena, copy, member.key, without_nodes(arena, member.value, nodes));
        for (size_t node = 0; node < nodes->count; node++) {
            if (nodes->items[node] == member.value) {
                value_remove(copy, member.key);
            }
        }
    }
    return copy;
}

static bool may_replace(const Plan *plan, const Task *task) {
    const Value *live = task->change.live->value;
    for (size_t index = 0; index < plan->options->recreate.count; index++) {
        if (object_id_matches(task->change.id, plan->options->recreate.items[index])) {
            return true;
        }
    }
    return object_id_is(task->change.id, "Job.batch") &&
           (object_condition_holds(live, "Complete") || object_condition_holds(live, "Failed"));
}

static void consider_replacing(const Plan *plan, Task *task) {
    SCRATCH(scratch);
    Change *change = &task->change;
    task->may_replace = may_replace(plan, task);
    if (object_is(change->live, "Job.batch") && object_condition_holds(change->live->value, "Failed")) {
        task_replace(task);
        change->note = TEXT("it has failed, and runs again");
    } else if (task->may_replace && change->action == ACTION_UPDATE) {
        ImmutableChanges found =
            immutable_changes(scratch, change->live, change->wanted, change->previous, plan->schemas);
        for (size_t index = 0; index < found.count; index++) {
            if (found.items[index].certain || plan->options->no_server_check) {
                task_replace(task);
            }
        }
    }
}

static const Value *previous_body(Arena *arena, const Decider *decider, const Task *task, Schema schema) {
    const Change *change = &task->change;
    bool softened = false;
    if (!change->previous || change->previous->role != ROLE_MAIN || change->uncertain) {
        return NULL;
    }
    return body_of(arena, change->previous, schema, decider->part->lenient, &softened);
}

static void decide_update(const Decider *decider, Task *task, Schema schema) {
    SCRATCH(scratch);
    const Plan *plan = decider->plan;
    Change *change = &task->change;
    const Value *live = change->live->value;
    scaling_leave_count(decider->scalers, task);
    FieldApply apply = {schema,        live,         value_at(live, "metadata.managedFields"),
                        task->manager, change->body, previous_body(scratch, decider, task, schema)};
    bool is_tracked = apply.entries != NULL;
    task->managed_fields = is_tracked ? managed_fields_adopt(plan->arena, live, change->body, task->manager)
                                      : managed_fields_assume(plan->arena, &apply);
    apply.entries = task->managed_fields ? task->managed_fields : apply.entries;
    FieldMerge merge = managed_fields_merge(plan->arena, &apply);
    task->repair = is_tracked ? NULL : merge_patch_between(plan->arena, live, merge.result);
    change->drifts = scaling_without_drift(merge.drifts);
    if (merge.placeholders.count) {
        change->body = without_nodes(plan->arena, change->body, &merge.placeholders);
    }
    // An earlier deployer holds the server's defaults too, which are not stale.
    bool as_before = task->managed_fields && !merge.sets_fields &&
                     ((apply.previous && value_equal(change->previous->value, change->wanted->value)) ||
                      is_foreign_definition(task));
    change->action = ACTION_UPDATE;
    change->adopts = task->managed_fields != NULL;
    if (!change->previous && change->wanted->role == ROLE_MAIN &&
        !marks_name_release(live, change->release)) {
        change->note = TEXT("it exists, and is taken over");
    }
    decide_by_result(task, as_before ? live : merge.result);
    if (decider->part->operation != OPERATION_STATUS) {
        consider_replacing(plan, task);
    }
    if (is_foreign_definition(task)) {
        marks_add(plan->arena, change->body, change->release, ROLE_DEFINITION);
    }
}

static void decide_hook(const Plan *plan, Task *task) {
    Change *change = &task->change;
    bool replaces = hook_has_policy(change->wanted->hook, "before-hook-creation") &&
                    !object_id_is(change->id, KIND_DEFINITION);
    if (change->live) {
        change->action = replaces ? ACTION_REPLACE : ACTION_UPDATE;
    }
    change->note = text_format(plan->arena, "a %.*s hook", TEXT_ARG(task->event));
    task->dormant = true;
}

static void decide_arrival(const Decider *decider, Task *task) {
    const Plan *plan = decider->plan;
    Change *change = &task->change;
    Schema schema = schemas_find(plan->schemas, change->wanted);
    if (change->body) {
        change->result = change->body;
        return;
    }
    change->body =
        body_of(plan->arena, change->wanted, schema, decider->part->lenient, &decider->part->softened);
    change->result = change->body;
    change->action = ACTION_CREATE;
    if (task_is_hook(task)) {
        decide_hook(plan, task);
        return;
    }
    if (decider->part->operation != OPERATION_STATUS && change->live &&
        value_at(change->live->value, "metadata.deletionTimestamp")) {
        task->terminating = change->live;
        change->live = NULL;
        change->note = TEXT("it is being deleted, and is created again once it is gone");
    }
    if (!is_foreign_definition(task)) {
        marks_add(plan->arena, change->body, change->release, change->wanted->role);
    }
    if (change->live) {
        decide_update(decider, task, schema);
    }
    // It has run, and deleted itself.
    task->dormant = !change->live && value_at(change->body, "spec.ttlSecondsAfterFinished") &&
                    change->previous && !change->uncertain &&
                    value_equal(change->previous->value, change->wanted->value);
}

void decide_actions(Plan *plan) {
    SCRATCH(scratch);
    Decider decider = {plan, NULL, scaling_find(scratch, plan), data_owners(scratch, plan->cluster)};
    for (size_t index = 0; index < plan->parts.count; index++) {
        decider.part = plan->parts.items[index];
        Tasks *tasks = &decider.part->tasks;
        size_t kept = 0;
        for (size_t position = 0; position < tasks->count; position++) {
            Task *task = tasks->items[position];
            if (task->change.wanted) {
                decide_arrival(&decider, task);
            } else if (decider.part->operation == OPERATION_STATUS || !decide_departure(&decider, task)) {
                task->change.action = ACTION_UNCHANGED;
                continue;
            }
            tasks->items[kept++] = task;
        }
        tasks->count = kept;
    }
}
