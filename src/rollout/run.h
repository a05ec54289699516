// Carries out a graph of steps, as many at once as the order allows, and stops at the first failure.
#pragma once

#include "kube/progress.h"
#include "kube/redact.h"
#include "rollout/steps.h"
#include "store/lock.h"

typedef struct Waiter Waiter;

struct Run {
    Arena *arena;
    Api *api;
    Discovery *discovery; // gains the kinds that the run defines
    Snapshot *live;       // the awaited objects, kept current; the caller adds the definitions and classes
    Redactor *redactor;
    Progress *progress;
    Findings *findings;           // receives the causes of a failure
    Milliseconds timeout;         // of each wait
    Milliseconds machine_timeout; // where machines are awaited, if it is the longer
    bool fail_fast;
    bool only_watches;    // so a failure from before it counts; an apply may follow a cure, such as a pushed
                          // image
    VECTOR(Lock *) locks; // nothing is written while one of them is in doubt

    // The rest is the run's own.
    bool stopped;
    Text reason; // why, where no finding says it
    VECTOR(Step *) ready;
    size_t in_flight;
    size_t done;
    size_t total;
    Waiter *waiter;
};

// The steps are sorted. Says whether all were done. It may be called again with other steps, to clean up.
bool run_steps(Run *run, const Steps *steps);

// For the code that carries out a step. None of these polls.
void run_step_done(Run *run, Step *step);
void run_stop(Run *run, Text reason);
PRINTF_LIKE(2) void run_say(Run *run, const char *format, ...);
