// What the files that order a plan share.
#pragma once

#include "rollout/stages.h"

// The stretch of one part's work in which its ordinary objects are written and awaited.
typedef struct Ordering {
    Arena *scratch;
    Part *part;
    Steps *steps;
    Tasks tasks;
    Table names; // the Tasks of each name, for all of the part's objects, since a reference may lack the kind
    Step *end;
} Ordering;

// The step after which the task's object is ready, made on first use; NULL or its write where there is
// nothing to wait for.
Step *order_ready(Steps *steps, Task *task);

// The step that one who follows this task on purpose waits for: the same, unless the user does not wait.
Step *order_done(const Ordering *ordering, Task *task);

// order_references.c: what an object names, and what every workload builds on, goes before it.
void order_by_references(const Ordering *ordering);

// order_annotations.c: waves, and objects to follow. An order that cannot be read is a finding.
void order_by_annotations(const Ordering *ordering);

// order_webhooks.c: a webhook is registered and ready before the writes that it intercepts.
void order_by_webhooks(const Ordering *ordering);

// order_machines.c: Cluster API's control plane goes before its workers.
void order_by_machines(const Ordering *ordering);

// order_deletions.c: deletes what has left the release, after `earlier`. Gives the step that ends that.
Step *order_deletions(Part *part, Step *earlier);

// order_hooks.c: runs the hooks of the events that start with `prefix`, in turn. Gives the last step.
Step *order_hooks(Part *part, const char *prefix, Step *earlier);

// order_hooks.c: after a failure, deletes the hooks that their policies say to.
void order_hook_clean_up(const Part *part, Steps *steps);
