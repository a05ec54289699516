// What will exist once the upgrade is done: the cluster, less what is pruned, with every release of the
// graph.
#pragma once

#include "check/rule.h"

typedef struct Outcome {
    Arena *arena;
    const Facts *facts;
    // Indexes, filled on first use.
    Table changes;
    Table workloads;
    bool has_changes;
    bool has_workloads;
} Outcome;

Outcome *outcome_new(Arena *arena, const Facts *facts);

// This release's change to an object that is not a hook, or NULL.
const Change *outcome_change(Outcome *outcome, ObjectId id);

bool outcome_removes(Outcome *outcome, ObjectId id);
bool outcome_writes(Outcome *outcome, ObjectId id);

// As a release of the graph has it, hooks included; or NULL.
const Object *outcome_planned(const Outcome *outcome, ObjectId id);

// The planned object, or else the one that stays in the cluster; or NULL.
const Object *outcome_get(Outcome *outcome, ObjectId id);

// Whether it is known that outcome_get's NULL means that there will be none.
bool outcome_lacks(Outcome *outcome, ObjectId id);

// What the graph's releases hold of these kinds (NULL: all), as for object_is.
Objects outcome_planned_list(const Outcome *outcome, const char *kinds);

// The planned objects of the scope's kind, hooks aside, and those that were read and stay.
Objects outcome_list(Outcome *outcome, ObjectId scope);

// The planned workloads of a namespace whose pods have these labels, hooks aside. Empty for no labels.
Objects outcome_workloads(Outcome *outcome, Text namespace, const Value *labels);

// The Namespace's value, or NULL where it is not known.
const Value *outcome_namespace(Outcome *outcome, Text name);

// Whether the release changes a quota or a LimitRange of the namespace, so that dry runs meet the wrong ones.
bool outcome_changes_limits(const Outcome *outcome, Text namespace);

// The plural under which objects of this kind are, or will be, served.
Text outcome_resource(const Outcome *outcome, ObjectId id);

// "pre-upgrade" or "post-upgrade", as suits the operation.
Text facts_hook_event(const Facts *facts, bool before);

// Whether the change writes, and is not a hook of some other operation.
bool facts_will_write(const Facts *facts, const Change *change);
