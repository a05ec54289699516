// Whether something in the releases may make an object, or fill it in, while they run.
#pragma once

#include "check/future.h"

typedef enum Production {
    PRODUCED_NEVER,
    PRODUCED_PERHAPS, // a workload has the right to make such objects
    PRODUCED_LIKELY,  // a custom resource, a Job, a role or an annotation names it
} Production;

typedef struct Producers Producers;

// Costs nothing until it is asked.
Producers *producers_new(Future *future);

Production producers_make(Producers *producers, ObjectId id);
