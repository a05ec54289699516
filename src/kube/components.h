// The parts of a custom resource that its own status shows to be on an old version, whatever it says of the
// whole.
#pragma once

#include "base/clock.h"
#include "kube/object.h"

typedef struct Laggard {
    Text name; // empty for the resource itself
    Text detail;
    Milliseconds since; // 0 where the status does not say
} Laggard;

typedef VECTOR(Laggard) Laggards;

// Entries of status.components (a map or a list) that are on another version than the wanted one, and the
// resource itself where its desired and current versions differ.
Laggards components_behind(Arena *arena, const Value *resource);

// The version that the resource is to run; empty where it names none.
Text components_wanted_version(const Value *resource);
