// Lays out the steps of each part: definitions, hooks, writes and waits, deletions, hooks, and the record.
#include "rollout/order.h"

#include "kube/api_versions.h"

Step *order_ready(Steps *steps, Task *task) {
    const Change *change = &task->change;
    bool exists = change->wanted && (change->live || task->last);
    if (!task->ready && exists && task->first && health_is_judged(change->id)) {
        task->ready = steps_append(steps, task->last ? task->last : task->first, STEP_WAIT, task);
    }
    return task->ready ? task->ready : task->last;
}

Step *order_done(const Ordering *ordering, Task *task) {
    return ordering->part->plan->options->no_wait ? task->last : order_ready(ordering->steps, task);
}

static void add_task_steps(const Part *part, Steps *steps, Task *task) {
    const Change *change = &task->change;
    task->first = steps_add(steps, STEP_GATE, task);
    if (!task_writes(task) || part->operation == OPERATION_STATUS) {
        return;
    }
    Step *step = task->first;
    if (change->action == ACTION_REPLACE && object_id_is(change->id, "StatefulSet.apps")) {
        step = steps_add_call(steps, relabel_pods, task);
        steps_link(steps, task->first, step, BOND_NEED);
    }
    if (change->action == ACTION_REPLACE) {
        step = steps_append(steps, step, STEP_DELETE, task);
    }
    if (change->action == ACTION_REPLACE || task->terminating) {
        step = steps_append(steps, step, STEP_GONE, task);
    }
    task->last = steps_append(steps, step, STEP_WRITE, task);
}

// Hooks need these, as Helm's hooks need the crds/ folder.
static bool comes_before_hooks(const Task *task) {
    return task->change.wanted->role == ROLE_DEFINITION ||
           (object_id_is(task->change.id, "Namespace") && task->change.action == ACTION_CREATE);
}

// A record cannot be stored before its namespace exists, so that alone is written with no record.
static bool holds_a_record(const Plan *plan, const Task *task) {
    return task->change.action == ACTION_CREATE && plan_part_in(plan, task->change.id);
}

static Step *order_foundations(Part *part) {
    Steps *steps = &part->plan->steps;
    Step *end = steps_append(steps, part->start, STEP_GATE, NULL);
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (task->change.wanted && !task_is_hook(task) && comes_before_hooks(task)) {
            steps_link(steps, holds_a_record(part->plan, task) ? NULL : part->start, task->first, BOND_NEED);
            steps_link(steps, task->last ? order_ready(steps, task) : NULL, end, BOND_NEED);
        }
    }
    return end;
}

static void link_to_namespace(const Plan *plan, Steps *steps, Text name, Step *step) {
    const Task *namespace = plan_find(plan, object_id_of_namespace(name));
    if (namespace && namespace->change.wanted) {
        steps_link(steps, namespace->last, step, BOND_NEED);
    }
}

// What could not be checked for want of a definition is checked before anything else is written.
static void order_by_needs(const Ordering *ordering, Task *task, Step *checked) {
    Plan *plan = ordering->part->plan;
    Steps *steps = ordering->steps;
    Task *definition = task->kind && !api_group_is_built_in(task->kind->group)
                           ? plan_find(plan, api_kind_definition_id(ordering->scratch, task->kind))
                           : NULL;
    Step *defined =
        definition && definition->change.wanted && definition->last ? order_ready(steps, definition) : NULL;
    link_to_namespace(plan, steps, task->change.id.namespace, task->first);
    steps_link(steps, defined, task->first, BOND_NEED);
    for (size_t index = 0; index < task->awaits.count; index++) {
        Task *earlier = task->awaits.items[index];
        bool serves = object_id_is(earlier->change.id, "APIService.apiregistration.k8s.io");
        steps_link(steps, serves ? order_ready(steps, earlier) : earlier->last, task->first, BOND_REFERENCE);
    }
    if (defined && task->change.deferred.length && !task->content_checked) {
        Step *check = steps_append(steps, defined, STEP_CHECK, task);
        link_to_namespace(plan, steps, task->change.id.namespace, check);
        steps_link(steps, check, checked, BOND_GUESS);
    }
    if (!object_id_is(task->change.id, KIND_DEFINITION)) {
        steps_link(steps, checked, task->first, BOND_HABIT);
    }
}

static Table index_names(Arena *arena, const Part *part) {
    Table names = {.arena = arena};
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (!task->change.wanted || task_is_hook(task)) {
            continue;
        }
        if (!table_get(&names, task->change.id.name)) {
            table_put(&names, task->change.id.name, ARENA_NEW(arena, Tasks));
        }
        Tasks *named = table_get(&names, task->change.id.name);
        VECTOR_PUSH(arena, named, task);
    }
    return names;
}

static Step *order_objects(Part *part, Step *start) {
    SCRATCH(scratch);
    Steps *steps = &part->plan->steps;
    Ordering ordering = {scratch, part, steps, .names = index_names(scratch, part),
                         .end = steps_append(steps, start, STEP_GATE, NULL)};
    Step *checked = steps_append(steps, start, STEP_GATE, NULL);
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (task->leaves_first) {
            steps_link(steps, checked, task->first, BOND_NEED);
            steps_link(steps, task->last, ordering.end, BOND_NEED);
        } else if (task->change.wanted && !task_is_hook(task) && !comes_before_hooks(task)) {
            VECTOR_PUSH(scratch, &ordering.tasks, task);
            steps_link(steps, start, task->first, BOND_NEED);
            steps_link(steps, order_done(&ordering, task), ordering.end, BOND_NEED);
            if (task->last) {
                order_by_needs(&ordering, task, checked);
            }
        }
    }
    if (part->operation != OPERATION_STATUS) {
        order_by_references(&ordering);
        order_by_annotations(&ordering);
        order_by_webhooks(&ordering);
        order_by_machines(&ordering);
    }
    return ordering.end;
}

static Step *add_call(Part *part, Step *earlier, StepCall *call) {
    Step *step = steps_add_call(&part->plan->steps, call, part);
    steps_link(&part->plan->steps, earlier, step, BOND_NEED);
    return step;
}

static void link_to_own_namespace(const Part *part, Step *step) {
    const Task *namespace = plan_find(part->plan, object_id_of_namespace(part->release->namespace));
    if (namespace && holds_a_record(part->plan, namespace)) {
        steps_link(&part->plan->steps, namespace->last, step, BOND_NEED);
    }
}

static void prepare_part(Part *part) {
    Steps *steps = &part->plan->steps;
    part->start = steps_add(steps, STEP_GATE, NULL);
    part->written = steps_add(steps, STEP_GATE, NULL);
    part->end = steps_add(steps, STEP_GATE, NULL);
    for (size_t index = 0; index < part->tasks.count; index++) {
        Task *task = part->tasks.items[index];
        if (task->change.action == ACTION_DELETE) {
            task->first = steps_add(steps, STEP_DELETE, task);
            bool waits = task->leaves_first || !part->plan->options->no_wait;
            task->last = waits ? steps_append(steps, task->first, STEP_GONE, task) : task->first;
        } else if (task->change.wanted && !task_is_hook(task)) {
            add_task_steps(part, steps, task);
            // Gives way where the object needs a definition that a member brings.
            steps_link(steps, task->last, part->written, BOND_GUESS);
        }
    }
}

static bool is_led_by(const Part *part, const Part *other) {
    if (part == other || !release_leads(other->release)) {
        return false;
    }
    SCRATCH(scratch);
    return other == plan_head(part->plan) ||
           value_has_text(release_wish(other->release, "followers"),
                          release_key(scratch, part->release->namespace, part->release->name));
}

// The head's record is the lock on the whole, so it begins first and ends last.
static void order_part(Part *part, Step *head_begun, Step *all_done) {
    Plan *plan = part->plan;
    Steps *steps = &plan->steps;
    bool own_record = part->record && part != plan_head(plan);
    Step *turn = steps_append(steps, head_begun, STEP_GATE, NULL);
    for (size_t index = 0; index < part->after.count; index++) {
        steps_link(steps, part->after.items[index]->end, turn, BOND_NEED);
    }
    for (size_t index = 0; index < plan->parts.count; index++) {
        if (is_led_by(part, plan->parts.items[index])) {
            steps_link(steps, plan->parts.items[index]->written, turn, BOND_NEED);
        }
    }
    link_to_own_namespace(part, turn);
    steps_link(steps, own_record ? add_call(part, turn, revision_begin) : turn, part->start, BOND_NEED);
    Step *step = order_hooks(part, "pre-", order_foundations(part));
    step = order_deletions(part, order_objects(part, step));
    if (part->record && part->operation != OPERATION_UNINSTALL) {
        step = add_call(part, step, read_back);
    }
    step = order_hooks(part, "post-", step);
    steps_link(steps, own_record ? add_call(part, step, revision_finish) : step, part->end, BOND_NEED);
    steps_link(steps, part->end, all_done, BOND_NEED);
}

// A namespace takes the records in it with it, so it goes after they are closed.
static void order_record_namespaces(Plan *plan, Step *finished) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        Task *task = plan_find(plan, object_id_of_namespace(plan->parts.items[index]->release->namespace));
        if (task && task->change.action == ACTION_DELETE) {
            steps_link(&plan->steps, finished, task->first, BOND_NEED);
        }
    }
}

// Gives the step after which the objects that the head names outside the graph are ready too.
static Step *await_foreign(Plan *plan, Step *earlier) {
    const Part *head = plan_head(plan);
    const Value *awaited = plan->options->no_wait || head->operation == OPERATION_STATUS
                               ? NULL
                               : release_wish(head->release, "awaited");
    Step *end = steps_append(&plan->steps, earlier, STEP_GATE, NULL);
    for (size_t index = 0; index < value_length(awaited); index++) {
        ObjectId id = object_id_from_value(awaited->items[index]);
        Task *task = ARENA_NEW(plan->arena, Task);
        *task = (Task){.change = {ACTION_UNCHANGED, id, head->release},
                       .kind = discovery_find(plan->discovery, id.group, TEXT(""), id.kind),
                       .is_foreign = true};
        if (task->kind) {
            steps_link(&plan->steps, steps_append(&plan->steps, earlier, STEP_WAIT, task), end, BOND_NEED);
        }
    }
    return end;
}

static size_t place_of(const Task *task) {
    const Step *step = task->change.wanted && task->last ? task->last : task->first;
    return step && (task->last || !task->change.wanted) ? step->position : SIZE_MAX;
}

static int compare_places(const void *left, const void *right) {
    size_t left_place = place_of(*(Task *const *)left);
    size_t right_place = place_of(*(Task *const *)right);
    return (left_place > right_place) - (left_place < right_place);
}

static void list_changes(Plan *plan) {
    SCRATCH(scratch);
    Tasks all = {0};
    for (size_t index = 0; index < plan->parts.count; index++) {
        for (size_t position = 0; position < plan->parts.items[index]->tasks.count; position++) {
            VECTOR_PUSH(scratch, &all, plan->parts.items[index]->tasks.items[position]);
        }
    }
    VECTOR_SORT(&all, compare_places);
    for (size_t index = 0; index < all.count; index++) {
        Task *task = all.items[index];
        VECTOR_PUSH(plan->arena, &plan->changes, &task->change);
        if (task->first && task->first->overruled) {
            const Value *annotations = value_at(task->change.wanted->value, "metadata.annotations");
            Finding *finding =
                findings_add_about(&plan->findings, "syntax", SEVERITY_ERROR, task->change.wanted,
                                   value_get(annotations, TEXT("refit.dev/after")),
                                   "is to follow an object that in turn has to follow it");
            finding_set_fix(finding, "take one of the objects of the cycle out of refit.dev/after");
        }
    }
}

void order_plan(Plan *plan) {
    Steps *steps = &plan->steps;
    Part *head = plan_head(plan);
    for (size_t index = 0; index < plan->parts.count; index++) {
        prepare_part(plan->parts.items[index]);
    }
    Step *begun = head->record ? add_call(head, NULL, revision_begin) : NULL;
    Step *all_done = steps_add(steps, STEP_GATE, NULL);
    link_to_own_namespace(head, begun);
    for (size_t index = 0; index < plan->parts.count; index++) {
        order_part(plan->parts.items[index], begun, all_done);
    }
    all_done = await_foreign(plan, all_done);
    order_record_namespaces(plan, head->record ? add_call(head, all_done, revision_finish) : all_done);
    steps_sort(steps);
    list_changes(plan);
}
