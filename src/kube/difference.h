// What a change does to an object, field by field, with nothing secret in it.
#pragma once

#include "kube/change.h"
#include "kube/redact.h"
#include "kube/schema.h"

typedef struct FieldChange {
    Text path;           // an item of a keyed list is named, as in containers[name=web].image
    const Value *before; // NULL where absent
    const Value *after;
} FieldChange;

typedef VECTOR(FieldChange) FieldChanges;

// Leaves out the ownership marks and what the server keeps for itself. `redactor` may be NULL.
FieldChanges difference_between(Arena *arena, Schema schema, const Value *before, const Value *after,
                                const Redactor *redactor);

// From the live object to the result; empty unless it is updated or replaced.
FieldChanges difference_of_change(Arena *arena, const Change *change, const Schemas *schemas,
                                  const Redactor *redactor);
