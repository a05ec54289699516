// What will exist once the upgrade is done: the cluster, less what is pruned, with every release of the
// graph.
#pragma once

#include "check/rule.h"

typedef struct Future {
    Arena *arena;
    const Facts *facts;
    // Indexes, filled on first use.
    Table changes;
    Table workloads;
    bool has_changes;
    bool has_workloads;
} Future;

Future *future_new(Arena *arena, const Facts *facts);

// This release's change to an object that is not a hook, or NULL.
const Change *future_change(Future *future, ObjectId id);

bool future_removes(Future *future, ObjectId id);
bool future_writes(Future *future, ObjectId id);

// As a release of the graph has it, hooks included; or NULL.
const Object *future_planned(const Future *future, ObjectId id);

// The planned object, or else the one that stays in the cluster; or NULL.
const Object *future_get(Future *future, ObjectId id);

// Whether it is known that future_get's NULL means that there will be none.
bool future_lacks(Future *future, ObjectId id);

// What the graph's releases hold of these kinds (NULL: all), as for object_is.
Objects future_planned_list(const Future *future, const char *kinds);

// The planned objects of the scope's kind, hooks aside, and those that were read and stay.
Objects future_list(Future *future, ObjectId scope);

// The planned workloads of a namespace whose pods have these labels, hooks aside. Empty for no labels.
Objects future_workloads(Future *future, Text namespace, const Value *labels);

// The Namespace's value, or NULL where it is not known.
const Value *future_namespace(Future *future, Text name);

// Whether the release changes a quota or a LimitRange of the namespace, so that dry runs meet the wrong ones.
bool future_changes_limits(const Future *future, Text namespace);

// The plural under which objects of this kind are, or will be, served.
Text future_resource(const Future *future, ObjectId id);

// "pre-upgrade" or "post-upgrade", as suits the operation.
Text facts_hook_event(const Facts *facts, bool before);

// Whether the change writes, and is not a hook of some other operation.
bool facts_will_write(const Facts *facts, const Change *change);
