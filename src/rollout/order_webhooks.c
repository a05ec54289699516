// A webhook of the release is registered, and its backend is ready, before the writes that it intercepts.
#include "rollout/order.h"

#include "kube/webhook.h"

// The configuration follows the backend's write, and not its readiness: many a backend fills in the
// configuration's certificate before it says that it is ready. What the backend needs is thus written
// before the webhook can intercept it.
static void register_after_backend(const Ordering *ordering, const Task *configuration,
                                   const Tasks *backend) {
    for (size_t index = 0; index < backend->count; index++) {
        steps_link(ordering->steps, backend->items[index]->last, configuration->first, BOND_REFERENCE);
    }
}

static Step *serving_gate(const Ordering *ordering, Task *configuration, const Tasks *backend, bool waits) {
    Step *gate = steps_append(ordering->steps, configuration->last, STEP_GATE, NULL);
    for (size_t index = 0; index < backend->count; index++) {
        Task *task = backend->items[index];
        if (object_table_get(&ordering->part->index, task->change.id) == task) {
            steps_link(ordering->steps,
                       waits ? order_ready(ordering->steps, task) : order_done(ordering, task), gate,
                       BOND_REFERENCE);
        }
    }
    return gate;
}

static bool is_intercepted(const Ordering *ordering, const Task *configuration, const Value *webhook,
                           const Task *task) {
    const Change *change = &task->change;
    const Object *wanted = configuration->change.wanted;
    if (object_is(wanted, KIND_DEFINITION)) {
        ObjectId defined = definition_resources(wanted->value);
        return text_equal(defined.group, change->id.group) && text_equal(defined.kind, change->id.kind);
    }
    const Plan *plan = ordering->part->plan;
    ObjectId namespace_id = object_id_of_namespace(change->id.namespace);
    const Object *namespace = snapshot_get(plan->cluster, namespace_id);
    bool updates = change->live && change->action != ACTION_REPLACE;
    AdmissionRequest request = {.operation = updates ? "UPDATE" : "CREATE",
                                .id = change->id,
                                .api_version = change->wanted->api_version,
                                .resource = task->kind ? task->kind->resource : TEXT(""),
                                .object = change->body,
                                .before = updates ? change->live->value : NULL,
                                .namespace =
                                    namespace && !plan_find(plan, namespace_id) ? namespace->value : NULL};
    return webhook_intercepts(wanted, webhook, &request) != INTERCEPTS_NEVER;
}

static void order_webhook(const Ordering *ordering, Task *configuration, const Value *webhook) {
    const Object *wanted = configuration->change.wanted;
    bool converts = object_is(wanted, KIND_DEFINITION);
    Tasks backend = backend_tasks(ordering->scratch, ordering->part->plan, webhook_backend(webhook));
    // A controller crashes without its definitions.
    if (!converts) {
        register_after_backend(ordering, configuration, &backend);
    }
    Step *gate = NULL;
    for (size_t index = 0; index < ordering->tasks.count; index++) {
        Task *task = ordering->tasks.items[index];
        if (task->last && task != configuration && !object_id_is(task->change.id, KIND_DEFINITION) &&
            is_intercepted(ordering, configuration, webhook, task)) {
            bool waits = converts || webhook_fails_closed(wanted, webhook);
            gate = gate ? gate : serving_gate(ordering, configuration, &backend, waits);
            steps_link(ordering->steps, gate, task->first, BOND_WEBHOOK);
        }
    }
}

void order_by_webhooks(const Ordering *ordering) {
    const Tasks *tasks = &ordering->part->tasks;
    for (size_t index = 0; ordering->part->record && index < tasks->count; index++) {
        Task *task = tasks->items[index];
        const Object *wanted = task_is_hook(task) ? NULL : task->change.wanted;
        const Value *webhooks = object_is(wanted, KIND_WEBHOOKS) ? value_at(wanted->value, "webhooks") : NULL;
        for (size_t position = 0; position < value_length(webhooks); position++) {
            order_webhook(ordering, task, webhooks->items[position]);
        }
        if (object_is(wanted, KIND_DEFINITION) && definition_conversion_webhook(wanted->value)) {
            order_webhook(ordering, task, definition_conversion_webhook(wanted->value));
        }
    }
}
