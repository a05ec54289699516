// Whether an object's newest generation is running, from the object alone.
#pragma once

#include "kube/snapshot.h"

typedef enum HealthState {
    HEALTH_READY,
    HEALTH_HELD, // will not move until someone acts, by design: paused, OnDelete, suspended, awaiting a
                 // consumer
    HEALTH_PROGRESSING,
    HEALTH_FAILED, // will not heal by itself
} HealthState;

typedef struct Health {
    HealthState state;
    Text detail;        // "1 of 3 replicas updated"; may be empty when ready
    Milliseconds since; // of a failure that a later change may still heal; else 0
} Health;

// The snapshot (may be NULL) gives a claim's StorageClass and a custom resource's definition.
Health health_of(Arena *arena, const Object *object, const Snapshot *snapshot);

// A hook is ready when it has run to its end, even if it is a Pod.
Health health_of_hook(Arena *arena, const Object *object);

// Whether there is nothing left to wait for.
bool health_is_settled(Health health);

// Whether objects of this kind have anything to wait for. The others are ready once they exist.
bool health_is_judged(ObjectId id);

const char *health_state_name(HealthState which);
