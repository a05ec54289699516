// What `why` says of a release beyond the state of its objects. It works on a summary, which a support bundle
// keeps: troubleshoot.sh's entry for a Helm release, with more fields.
//
//     {releaseName, namespace, source, chart,
//      releaseHistory: [{revision, date, status, description, values, findings,
//                        recorded, ended, alive, hooks: [{kind, name, phase, started_at, completed_at}]}],
//      objects: [{apiVersion, kind, namespace, name, hook, changed}],
//      members: [{releaseName, namespace, source, revision, needs}]}
//
// `recorded` is `date` by the server's clock. `alive` is there for a pending revision with a heartbeat.
// `changed` marks what a revision that is not deployed has different from the one that is.
#pragma once

#include "explain/explain.h"

// Those of its newest revision, hooks included. A summary with no list, or only a name and a namespace, gives
// the objects of the snapshot that carry the release's marks.
ObjectIds summary_objects(Arena *arena, const Value *summary, const Snapshot *snapshot);

// Adds to the causes that hold now: objects that are gone, a lock that is held, and the diagnosis that was
// kept of the latest failure.
void summary_explain(const Value *summary, const Snapshot *snapshot, Findings *findings);
