// What in a plan stands behind a Service.
#include "rollout/stages.h"

#include "kube/webhook.h"

Tasks backend_tasks(Arena *arena, const Plan *plan, ObjectId service) {
    Tasks found = {0};
    Task *own = plan_find(plan, service);
    if (!own || !own->change.wanted) {
        return found;
    }
    VECTOR_PUSH(arena, &found, own);
    for (size_t index = 0; index < plan->parts.count; index++) {
        const Tasks *tasks = &plan->parts.items[index]->tasks;
        for (size_t position = 0; position < tasks->count; position++) {
            Task *task = tasks->items[position];
            if (task->change.wanted && !task_is_hook(task) &&
                !object_id_is(task->change.id, "Job.batch CronJob.batch") &&
                service_selects(own->change.wanted, task->change.wanted)) {
                VECTOR_PUSH(arena, &found, task);
            }
        }
    }
    return found;
}
