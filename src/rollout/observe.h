// Reads from a cluster what an explanation wants, until it wants no more. rollout/observe_watch.h does the
// same for one who keeps asking.
#pragma once

#include "explain/explain.h"
#include "net/api.h"

typedef struct Observer Observer;

// The snapshot has the discovery. Every Secret that is read is added to `redactor`. With `whole` objects are
// kept as they are, for a bundle; else only what an explanation looks at.
Observer *observer_new(Arena *arena, Api *api, Snapshot *snapshot, Redactor *redactor, bool whole);

// Reads them together, each at most once. Fails only where the server is out of reach.
bool observer_read(Observer *observer, const Wants *wants, Error *error);

// The explanation lives as long as the observer.
bool observer_explain(Observer *observer, const Question *question, Explanation *explanation, Error *error);

// What could not be read, as a list of {kind, namespace, name, status, message}.
Value *observer_failures(const Observer *observer);
