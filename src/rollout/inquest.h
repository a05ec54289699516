// Answers `why` about a release, an object, a namespace or the cluster, from a live cluster or a saved one.
#pragma once

#include "rollout/observe.h"
#include "store/bundle.h"
#include "store/history.h"

typedef struct Inquest {
    Arena *arena;
    Bundle bundle; // all that is known; for a live cluster, all that has been read so far
    Redactor *redactor;
    Observer *observer; // NULL for a saved cluster, like the next two
    Api *api;
    Histories *histories;
    Milliseconds stuck_after; // as in Question

    // Filled in by inquest_ask.
    Text subject;      // "namespace shop"
    ObjectIds objects; // those that were named, or the release's
    size_t examined;
    Findings findings;
} Inquest;

// With `whole` everything that is read is fit to be saved, every revision of a release included.
Inquest *inquest_of_cluster(Arena *arena, Api *api, const Discovery *discovery, bool whole);
Inquest *inquest_of_bundle(Arena *arena, const Bundle *bundle);

// `target` is a release's NAME, KIND/NAME, or empty for all in the namespace. An empty namespace is every
// one. A NAME that no release has is tried as a workload's.
bool inquest_ask(Inquest *inquest, Text target, Text namespace, Error *error);

// Reads a release's history into the bundle, once. `*summary` is NULL where there is no such release.
bool inquest_read_release(Inquest *inquest, Text name, Text namespace, size_t revisions,
                          const Value **summary, Error *error);
