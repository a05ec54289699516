// What `why` says of a release beyond the state of its objects. It works on a summary, which a support bundle
// keeps: troubleshoot.sh's entry for a Helm release, with more fields.
//
//     {releaseName, namespace, chart, releaseHistory: [{revision, date, status, description, values,
//     findings}],
//      objects: [{apiVersion, kind, namespace, name, hook}]}
#pragma once

#include "explain/explain.h"

// Those of its newest revision, hooks included. A summary with no list, or only a name and a namespace, gives
// the objects of the snapshot that carry the release's marks.
ObjectIds summary_objects(Arena *arena, const Value *summary, const Snapshot *snapshot);

// Adds to the causes that hold now: objects that are gone, a lock that is held, and the diagnosis that was
// kept of the latest failure.
void summary_explain(const Value *summary, const Snapshot *snapshot, Findings *findings);
