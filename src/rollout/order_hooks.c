// Hooks, as Helm runs them: one at a time, by weight and then by name.
#include "rollout/order.h"

#include "kube/hook.h"

static Health judge_hook(Arena *arena, const Task *task, const Object *object, const Snapshot *snapshot) {
    (void)task;
    (void)snapshot;
    return health_of_hook(arena, object);
}

static int compare_hooks(const void *left_task, const void *right_task) {
    const Object *left = (*(Task *const *)left_task)->change.wanted;
    const Object *right = (*(Task *const *)right_task)->change.wanted;
    if (left->hook->weight != right->hook->weight) {
        return left->hook->weight < right->hook->weight ? -1 : 1;
    }
    return text_compare(left->id.name, right->id.name);
}

static Step *delete_by_policy(Steps *steps, Step *earlier, Task *task, const char *policy) {
    // Deleting a definition would take every resource of its kind with it.
    if (!hook_has_policy(task->change.wanted->hook, policy) ||
        object_id_is(task->change.id, KIND_DEFINITION)) {
        return earlier;
    }
    return steps_append(steps, steps_append(steps, earlier, STEP_DELETE, task), STEP_GONE, task);
}

Step *order_hooks(Part *part, const char *prefix, Step *earlier) {
    SCRATCH(scratch);
    Steps *steps = &part->plan->steps;
    Tasks hooks = {0};
    for (size_t index = 0; index < part->tasks.count; index++) {
        if (text_starts_with(part->tasks.items[index]->event, text_of(prefix))) {
            VECTOR_PUSH(scratch, &hooks, part->tasks.items[index]);
        }
    }
    VECTOR_SORT(&hooks, compare_hooks);
    for (size_t index = 0; index < hooks.count; index++) {
        Task *task = hooks.items[index];
        task->judge = judge_hook;
        if (task->change.id.name.length) {
            earlier = delete_by_policy(steps, earlier, task, "before-hook-creation");
        }
        task->first = task->last = earlier = steps_append(steps, earlier, STEP_WRITE, task);
        if (object_id_is(task->change.id, "Job.batch Pod " KIND_DEFINITION)) {
            earlier = order_ready(steps, task);
        }
    }
    // Only now, since a later hook may use an earlier one.
    for (size_t count = hooks.count; count; count--) {
        earlier = delete_by_policy(steps, earlier, hooks.items[count - 1], "hook-succeeded");
    }
    return earlier;
}

void order_hook_clean_up(const Part *part, Steps *steps) {
    Text event = {0};
    for (size_t index = 0; index < part->tasks.count; index++) {
        event = part->tasks.items[index]->failed ? text_or(part->tasks.items[index]->event, event) : event;
    }
    for (size_t index = 0; event.length && index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (text_equal(task->event, event) && task->change.done) {
            delete_by_policy(steps, NULL, task, task->failed ? "hook-failed" : "hook-succeeded");
        }
    }
}
