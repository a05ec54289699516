// A plan as one graph of steps. rollout/run.h carries it out.
#pragma once

#include "rollout/task.h"

typedef enum StepKind {
    STEP_GATE,   // does nothing: many steps wait for many others through it
    STEP_CALL,   // a function, which may poll
    STEP_CHECK,  // a dry run that had to wait for an earlier step
    STEP_WRITE,  // applies or patches the task's object
    STEP_WAIT,   // until that is ready
    STEP_DELETE, // asks for its deletion
    STEP_GONE,   // until that is complete
} StepKind;

// Why one step follows another. Where they form a cycle, the weakest reason gives way.
typedef enum Bond {
    BOND_GUESS,
    BOND_HABIT,
    BOND_WEBHOOK,
    BOND_DEFAULT_WAVE,
    BOND_REFERENCE,
    BOND_WAVE,
    BOND_AFTER,
    BOND_NEED,
} Bond;

typedef struct Link Link;
typedef struct Run Run;

// False stops the run; the function has then added a finding, or called run_stop.
typedef bool StepCall(Run *run, Step *step);

struct Step {
    StepKind kind;
    Task *task;
    StepCall *call;
    void *context;
    VECTOR(Link *) earlier;
    VECTOR(Step *) later; // filled in by steps_sort
    size_t pending;       // earlier steps that are not done
    size_t position;      // in the sorted order
    bool done;
    bool overruled; // a BOND_AFTER to it was part of a cycle
};

typedef struct Steps {
    Arena *arena;
    Step **items;
    size_t count;
    size_t capacity;
} Steps;

Step *steps_add(Steps *steps, StepKind kind, Task *task);
Step *steps_add_call(Steps *steps, StepCall *call, void *context);

// Adds a step that needs `earlier`, which may be NULL.
Step *steps_append(Steps *steps, Step *earlier, StepKind kind, Task *task);

// Does nothing where either is NULL.
void steps_link(Steps *steps, Step *earlier, Step *later, Bond bond);

// Breaks cycles, and puts the steps in an order in which they can be done. Call it once, before running.
void steps_sort(Steps *steps);
