// What a server-side apply would do to a live object, worked out from the object's managedFields.
#pragma once

#include "kube/change.h"
#include "kube/schema.h"

typedef struct FieldApply {
    Schema schema;
    const Value *live;
    const Value *entries; // the managedFields in force: the object's own, or those from managed_fields_adopt
    const char *manager;
    const Value *body;
    const Value *previous; // the body that was applied last; NULL where that is not known for certain
} FieldApply;

typedef struct FieldMerge {
    const Value *result; // `live` itself where nothing would change
    bool sets_fields;    // it would do more than remove fields
    FieldDrifts drifts;
    // Empty nodes of the body for fields that a controller has filled in, such as a caBundle. The result is
    // that of a body without them.
    Values placeholders;
} FieldMerge;

FieldMerge managed_fields_merge(Arena *arena, const FieldApply *apply);

// The entries to store before `body` is applied, so that `manager` holds the fields of whoever deployed the
// object before it, and the apply removes those that the body lacks. NULL where they can stay as they are.
const Value *managed_fields_adopt(Arena *arena, const Value *live, const Value *body, const char *manager);

// The same for an object with no managedFields: the manager holds what `previous`, or else kubectl's
// annotation, says was deployed. NULL where neither does.
const Value *managed_fields_assume(Arena *arena, const FieldApply *apply);

// The entry of a manager that has applied these fields of `live`.
Value *managed_fields_entry(Arena *arena, const Value *live, const char *manager, Value *fields);

// Whether the entry is this manager's server-side apply.
bool managed_fields_is_apply(const Value *entry, const char *manager);

// Whether a manager is a person at kubectl or a console.
bool managed_fields_by_hand(Text manager);
