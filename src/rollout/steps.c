#include "rollout/steps.h"

struct Link {
    Step *earlier;
    Step *later;
    Bond bond;
    bool dropped;
};

typedef VECTOR(Link *) Links;

// What sorting knows of one step.
typedef struct Node {
    Links later;
    size_t waiting;
    size_t cursor; // its earlier links before this one are settled
    size_t visit;  // the last search for a cycle that came by
    bool placed;
} Node;

typedef struct Sorter {
    Node *nodes;
    Step **order;
    size_t placed;
    size_t searches;
} Sorter;

Step *steps_add(Steps *steps, StepKind kind, Task *task) {
    Step *step = ARENA_NEW(steps->arena, Step);
    *step = (Step){.kind = kind, .task = task, .position = steps->count};
    VECTOR_PUSH(steps->arena, steps, step);
    return step;
}

Step *steps_add_call(Steps *steps, StepCall *call, void *context) {
    Step *step = steps_add(steps, STEP_CALL, NULL);
    step->call = call;
    step->context = context;
    return step;
}

Step *steps_append(Steps *steps, Step *earlier, StepKind kind, Task *task) {
    Step *step = steps_add(steps, kind, task);
    steps_link(steps, earlier, step, BOND_NEED);
    return step;
}

void steps_link(Steps *steps, Step *earlier, Step *later, Bond bond) {
    if (earlier && later && (earlier != later || bond == BOND_AFTER)) {
        Link *link = ARENA_NEW(steps->arena, Link);
        *link = (Link){earlier, later, bond};
        VECTOR_PUSH(steps->arena, &later->earlier, link);
    }
}

static void release(Sorter *sorter, Step *step) {
    Node *node = &sorter->nodes[step->position];
    if (--node->waiting == 0) {
        node->placed = true;
        sorter->order[sorter->placed++] = step;
    }
}

// A step that is not placed always has one, once all that can be placed is.
static Link *blocking_link(Sorter *sorter, const Step *step) {
    Node *node = &sorter->nodes[step->position];
    Link *link = step->earlier.items[node->cursor];
    while (link->dropped || sorter->nodes[link->earlier->position].placed) {
        link = step->earlier.items[++node->cursor];
    }
    return link;
}

static void break_cycle(Sorter *sorter, const Step *step) {
    sorter->searches++;
    while (sorter->nodes[step->position].visit != sorter->searches) {
        sorter->nodes[step->position].visit = sorter->searches;
        step = blocking_link(sorter, step)->earlier;
    }
    Link *weakest = blocking_link(sorter, step);
    for (Link *link = weakest; link->earlier != step;) {
        link = blocking_link(sorter, link->earlier);
        weakest = link->bond < weakest->bond ? link : weakest;
    }
    weakest->dropped = true;
    weakest->later->overruled |= weakest->bond == BOND_AFTER;
    release(sorter, weakest->later);
}

static void place_all(Sorter *sorter, const Steps *steps) {
    size_t stuck = 0;
    for (size_t next = 0; next < steps->count; next++) {
        while (next == sorter->placed) {
            while (sorter->nodes[stuck].placed) {
                stuck++;
            }
            break_cycle(sorter, steps->items[stuck]);
        }
        Step *step = sorter->order[next];
        const Links *later = &sorter->nodes[step->position].later;
        for (size_t index = 0; index < later->count; index++) {
            Link *link = later->items[index];
            if (!link->dropped) {
                VECTOR_PUSH(steps->arena, &step->later, link->later);
                link->later->pending++;
                release(sorter, link->later);
            }
        }
    }
}

void steps_sort(Steps *steps) {
    SCRATCH(scratch);
    Sorter sorter = {.nodes = arena_allocate(scratch, steps->count, sizeof(Node)),
                     .order = arena_allocate(scratch, steps->count, sizeof(Step *))};
    for (size_t index = 0; index < steps->count; index++) {
        Step *step = steps->items[index];
        for (size_t position = 0; position < step->earlier.count; position++) {
            Link *link = step->earlier.items[position];
            VECTOR_PUSH(scratch, &sorter.nodes[link->earlier->position].later, link);
        }
        sorter.nodes[index].waiting = step->earlier.count + 1;
        release(&sorter, step);
    }
    place_all(&sorter, steps);
    for (size_t index = 0; index < steps->count; index++) {
        steps->items[index] = sorter.order[index];
        steps->items[index]->position = index;
    }
}
