// Tells a refusal that an earlier step of the plan will lift from one that stays.
#include "rollout/stages.h"

#include "kube/api_versions.h"
#include "kube/hook.h"
#include "kube/reference.h"
#include "kube/webhook.h"

#define BINDINGS "RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io"
#define POLICIES                                                                                             \
    "ValidatingAdmissionPolicy.admissionregistration.k8s.io "                                                \
    "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io"

typedef struct Inquiry {
    Arena *arena;
    Plan *plan;
    Task *task;
    const Refusal *refusal;
} Inquiry;

static bool changes(const Task *task) {
    return task && (change_writes(&task->change) || task->change.action == ACTION_DELETE);
}

static bool defer_until(Plan *plan, Task *task, Task *earlier) {
    const Change *change = &earlier->change;
    const char *outcome = change->wanted ? "is written" : "is deleted";
    VECTOR_PUSH(plan->arena, &task->awaits, earlier);
    if (!change->wanted && !earlier->leaves_first) {
        earlier->leaves_first = true;
        earlier->change.note = text_format(plan->arena, "it goes first, because it is in the way of %s",
                                           object_id_describe(plan->arena, task->change.id).data);
    }
    task->change.deferred =
        text_format(plan->arena, "until %s %s", object_id_describe(plan->arena, change->id).data,
                    changes(earlier) ? outcome : "is ready");
    return true;
}

static Task *definition_task(const Plan *plan, const Task *task) {
    SCRATCH(scratch);
    return task->kind && !api_group_is_built_in(task->kind->group)
               ? plan_find(plan, api_kind_definition_id(scratch, task->kind))
               : NULL;
}

static Task *api_service_task(const Plan *plan, const Task *task) {
    SCRATCH(scratch);
    Text name =
        text_format(scratch, "%.*s.%.*s", TEXT_ARG(api_version_version(task->change.wanted->api_version)),
                    TEXT_ARG(task->change.id.group));
    return plan_find(plan, OBJECT_ID("apiregistration.k8s.io", "APIService", TEXT(""), name));
}

// Charts do this to get around a field that cannot change.
static Task *deleting_hook(const Part *part, const Task *task) {
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *hook = part->tasks.items[index];
        if (!text_starts_with(hook->event, TEXT("pre-"))) {
            break;
        }
        Text text = hook->change.wanted->hook->manifest;
        if (object_id_is(hook->change.id, "Job.batch Pod") && text_contains(text, TEXT("kubectl")) &&
            text_contains(text, TEXT(" delete")) && text_contains(text, task->change.id.name)) {
            return hook;
        }
    }
    return NULL;
}

// An operator that an earlier step starts may define kinds of its own.
static bool may_be_defined_later(const Part *part, const Task *task) {
    bool follows_a_release = false;
    for (size_t index = 0; index < part->after.count; index++) {
        follows_a_release |= part->after.items[index]->record != NULL;
    }
    return !api_group_is_built_in(task->change.id.group) &&
           (follows_a_release || order_is_late(task) || text_starts_with(task->event, TEXT("post-")));
}

bool defer_beforehand(Plan *plan, Part *part, Task *task) {
    Change *change = &task->change;
    if (task->terminating) {
        change->deferred = TEXT("until the old one is gone");
        return true;
    }
    if (!task->kind) {
        Task *service = api_service_task(plan, task);
        if (service && service->change.wanted) {
            return defer_until(plan, task, service);
        }
        change->deferred =
            may_be_defined_later(part, task) ? TEXT("until an earlier step has defined its kind") : TEXT("");
        return change->deferred.length != 0;
    }
    Task *definition = definition_task(plan, task);
    if (definition &&
        !discovery_find(plan->discovery, task->kind->group, task->kind->version, task->kind->kind)) {
        return defer_until(plan, task, definition);
    }
    Task *namespace = plan_find(plan, object_id_of_namespace(change->id.namespace));
    return namespace && namespace->change.action == ACTION_CREATE && defer_until(plan, task, namespace);
}

static bool names(const Inquiry *inquiry, const char *before, Text name, const char *after) {
    return text_contains(inquiry->refusal->message,
                         text_format(inquiry->arena, "%s%.*s%s", before, TEXT_ARG(name), after));
}

static Task *by_definition(const Inquiry *inquiry) {
    Task *definition = definition_task(inquiry->plan, inquiry->task);
    return changes(definition) && definition->change.wanted && inquiry->refusal->status != 403 ? definition
                                                                                               : NULL;
}

static Task *by_holder(const Inquiry *inquiry) {
    const Tasks *holders = &inquiry->task->awaits;
    return holders->count && refusal_says(inquiry->refusal, "already") ? holders->items[0] : NULL;
}

static Task *by_reference(const Inquiry *inquiry) {
    References references = references_of(inquiry->arena, inquiry->task->change.wanted);
    for (size_t index = 0; !refusal_is_about_content(inquiry->refusal) && index < references.count; index++) {
        ObjectId id = references.items[index].target;
        Task *target = plan_find(inquiry->plan, id);
        bool escalates =
            object_id_is(inquiry->task->change.id, BINDINGS) && text_ends_with(id.kind, TEXT("Role")) &&
            refusal_says(inquiry->refusal, "not currently held") && target && target->change.live;
        bool missing = names(inquiry, "", id.name, "") &&
                       refusal_says(inquiry->refusal, "not found|was found|not exist|webhook \"");
        if (changes(target) && target->change.wanted && (missing || escalates)) {
            return target;
        }
    }
    return NULL;
}

// The part of a backend that the plan changes or waits for, or NULL where it stays as it is.
static Task *moving_backend(const Inquiry *inquiry, const Value *webhook) {
    Tasks backend = backend_tasks(inquiry->arena, inquiry->plan, webhook_backend(webhook));
    bool unreachable = refusal_says(inquiry->refusal, "failed calling webhook|conversion webhook");
    for (size_t index = backend.count; index; index--) {
        Task *task = backend.items[index - 1];
        const Object *live = task->change.live;
        if (changes(task) || (unreachable && live &&
                              !health_is_settled(health_of(inquiry->arena, live, inquiry->plan->cluster)))) {
            return task;
        }
    }
    return NULL;
}

static Task *by_webhook(const Inquiry *inquiry, Task *other) {
    const Object *live = other->change.live;
    if (object_is(live, KIND_DEFINITION) && refusal_says(inquiry->refusal, "conversion webhook")) {
        return moving_backend(inquiry, definition_conversion_webhook(live->value));
    }
    const Value *webhooks = object_is(live, KIND_WEBHOOKS) ? value_at(live->value, "webhooks") : NULL;
    for (size_t index = 0; index < value_length(webhooks); index++) {
        if (names(inquiry, "webhook \"", value_text_at(webhooks->items[index], "name"), "\"")) {
            bool respecified = !value_equal(webhooks, value_at(other->change.result, "webhooks"));
            return changes(other) && respecified ? other : moving_backend(inquiry, webhooks->items[index]);
        }
    }
    return NULL;
}

static bool binds_the_user(const Inquiry *inquiry, const Object *binding) {
    const Value *subjects = value_at(binding->value, "subjects");
    for (size_t index = 0; index < value_length(subjects); index++) {
        Text name = value_text_at(subjects->items[index], "name");
        if (names(inquiry, "User \"", name, "\" cannot") || names(inquiry, ":", name, "\" cannot")) {
            return true;
        }
    }
    return false;
}

// Whether `other` is a rule of the cluster that has refused the task, and that the plan changes.
static bool is_changing_rule(const Inquiry *inquiry, const Task *other) {
    const Change *change = &other->change;
    ObjectId id = inquiry->task->change.id;
    bool beside = text_equal(change->id.namespace, id.namespace);
    if (object_id_is(change->id, POLICIES)) {
        return names(inquiry, "'", change->id.name, "'");
    }
    if (object_id_is(change->id, BINDINGS)) {
        return change->wanted && (beside || !change->id.namespace.length) &&
               binds_the_user(inquiry, change->wanted);
    }
    if (object_id_is(change->id, "Namespace")) {
        return change->wanted && text_equal(change->id.name, id.namespace) &&
               refusal_says(inquiry->refusal, "PodSecurity");
    }
    if (object_id_is(change->id, "LimitRange")) {
        return beside && refusal_says(inquiry->refusal, " usage per |must specify");
    }
    bool makes_room = object_id_is(change->id, "ResourceQuota") ||
                      (!change->wanted && text_equal(change->id.kind, id.kind));
    return beside && makes_room && refusal_says(inquiry->refusal, "exceeded quota|failed quota");
}

static bool defer_to_others(const Inquiry *inquiry) {
    bool deferred = false;
    for (size_t index = 0; index < inquiry->plan->parts.count; index++) {
        const Tasks *tasks = &inquiry->plan->parts.items[index]->tasks;
        for (size_t position = 0; position < tasks->count; position++) {
            Task *other = tasks->items[position];
            Task *earlier =
                changes(other) && is_changing_rule(inquiry, other) ? other : by_webhook(inquiry, other);
            if (earlier && earlier != inquiry->task) {
                deferred = defer_until(inquiry->plan, inquiry->task, earlier);
            }
        }
    }
    return deferred;
}

bool defer_refusal(Plan *plan, Part *part, Task *task) {
    static Task *(*const explanations[])(const Inquiry *) = {by_holder, by_reference, by_definition};
    SCRATCH(scratch);
    Change *change = &task->change;
    Inquiry inquiry = {scratch, plan, task, &change->refusal};
    if (refusal_says(&change->refusal, "does not support dry run")) {
        change->deferred = TEXT("until it is written, because a webhook does not support dry runs");
        return true;
    }
    if (change->action == ACTION_REPLACE && refusal_says(&change->refusal, "already|exceeded quota")) {
        change->deferred = TEXT("until the old one is gone");
        return true;
    }
    Task *hook =
        change->action == ACTION_UPDATE && change->refusal.status == 422 ? deleting_hook(part, task) : NULL;
    if (hook && !task_is_hook(task)) {
        change->action = ACTION_CREATE;
        change->note = TEXT("a hook deletes it first");
        return defer_until(plan, task, hook);
    }
    if (!refusal_is_about_content(&change->refusal) && defer_to_others(&inquiry)) {
        return true;
    }
    for (size_t index = 0; index < COUNT_OF(explanations); index++) {
        Task *earlier = explanations[index](&inquiry);
        if (earlier) {
            return defer_until(plan, task, earlier);
        }
    }
    bool follows_a_hook = !task_is_hook(task) && text_starts_with(part->tasks.items[0]->event, TEXT("pre-"));
    if (follows_a_hook && refusal_says(&change->refusal, "not found") &&
        !refusal_says(&change->refusal, "failed calling")) {
        change->deferred = TEXT("until the hooks have run");
    }
    return change->deferred.length != 0;
}
