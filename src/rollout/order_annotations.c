// The order that a release asks for: numbered waves, and objects to follow.
#include "rollout/order.h"

typedef struct Placed {
    Task *task;
    int64_t wave;
    bool annotated;
} Placed;

static const Value *annotation(const Task *task, const char *key) {
    return value_get(value_at(task->change.wanted->value, "metadata.annotations"), text_of(key));
}

static const Value *wave_annotation(const Task *task) {
    const Value *own = annotation(task, "refit.dev/order");
    own = own ? own : annotation(task, "kots.io/creation-phase");
    return own ? own : annotation(task, "argocd.argoproj.io/sync-wave");
}

bool order_is_late(const Task *task) {
    int64_t wave = 0;
    return annotation(task, "refit.dev/after") ||
           (text_to_integer(value_text(wave_annotation(task)), &wave) && wave > 0);
}

static Placed place(const Ordering *ordering, Task *task) {
    const Value *wave = wave_annotation(task);
    Placed placed = {task, 0, wave != NULL};
    if (value_is(wave, VALUE_STRING) && !text_to_integer(text_trim(value_text(wave)), &placed.wave)) {
        Finding *finding =
            findings_add_about(&ordering->part->plan->findings, "syntax", SEVERITY_ERROR, task->change.wanted,
                               wave, "has a wave that is not a whole number");
        finding_set_fix(finding, "write a number in quotes, such as \"-1\" or \"2\"; lower waves go first");
    }
    return placed;
}

static int compare_waves(const void *left, const void *right) {
    int64_t left_wave = ((const Placed *)left)->wave;
    int64_t right_wave = ((const Placed *)right)->wave;
    return (left_wave > right_wave) - (left_wave < right_wave);
}

// KOTS goes on to the next phase without waiting, and its releases rely on that.
static bool holds_up_next_wave(const Ordering *ordering, const Task *task) {
    return !release_leads(ordering->part->release) || annotation(task, "refit.dev/order") ||
           text_is(value_text(annotation(task, "kots.io/wait-for-ready")), "true") ||
           annotation(task, "kots.io/wait-for-properties");
}

// An object with no annotation is in wave 0, unless one in an earlier wave needs it.
static void order_waves(const Ordering *ordering) {
    VECTOR(Placed) placed = {0};
    bool any = false;
    for (size_t index = 0; index < ordering->tasks.count; index++) {
        VECTOR_PUSH(ordering->scratch, &placed, place(ordering, ordering->tasks.items[index]));
        any = any || placed.items[index].wave;
    }
    VECTOR_SORT(&placed, compare_waves);
    Step *before = NULL;
    Step *after = NULL;
    for (size_t index = 0; any && index < placed.count; index++) {
        Placed entry = placed.items[index];
        if (!index || entry.wave != placed.items[index - 1].wave) {
            before = after;
            after = steps_append(ordering->steps, before, STEP_GATE, NULL);
        }
        steps_link(ordering->steps, before, entry.task->first,
                   entry.annotated ? BOND_WAVE : BOND_DEFAULT_WAVE);
        steps_link(ordering->steps,
                   holds_up_next_wave(ordering, entry.task) ? order_done(ordering, entry.task)
                                                            : entry.task->last,
                   after, BOND_WAVE);
    }
}

static void follow(const Ordering *ordering, Task *task, const Value *node, Text argument) {
    const Tasks *named =
        table_get(&ordering->names, text_from(argument, text_find_last(argument, TEXT("/")) + 1));
    bool found = false;
    for (size_t index = 0; named && index < named->count; index++) {
        Task *earlier = named->items[index];
        if (object_id_matches(earlier->change.id, argument)) {
            Step *done = order_done(ordering, earlier);
            steps_link(ordering->steps, done ? done : earlier->first, task->first, BOND_AFTER);
            found = true;
        }
    }
    if (!found) {
        Finding *finding = findings_add_about(
            &ordering->part->plan->findings, "dangling-reference", SEVERITY_ERROR, task->change.wanted, node,
            "is to follow %.*s, which is not in the release", TEXT_ARG(argument));
        finding_set_fix(finding, "name objects of this release as KIND/NAME, separated by commas");
    }
}

void order_by_annotations(const Ordering *ordering) {
    order_waves(ordering);
    for (size_t index = 0; index < ordering->tasks.count; index++) {
        Task *task = ordering->tasks.items[index];
        const Value *node = annotation(task, "refit.dev/after");
        Text rest = value_text(node);
        for (Text argument; text_next(&rest, ',', &argument);) {
            follow(ordering, task, node, text_trim(argument));
        }
    }
}
