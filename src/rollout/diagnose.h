// Finds out why awaited objects are not ready, while the caller polls the API. It reads only what a
// diagnosis needs, adds that to the caller's snapshot, and carries on without what it may not read.
#pragma once

#include "kube/redact.h"
#include "kube/snapshot.h"
#include "net/api.h"

typedef struct Diagnoser Diagnoser;

// The caller keeps the awaited objects themselves current in `live`. Secrets that the diagnosed pods use
// are added to `redactor`. Watches end when `arena` is freed, which must happen before the Api's is and not
// from a callback; `live` and `redactor` must last until then.
Diagnoser *diagnoser_new(Arena *arena, Api *api, const Discovery *discovery, Snapshot *live,
                         Redactor *redactor);

// Adds to `causes` what holds the awaited objects back now: each cause once, with its chain, evidence and
// fix, redacted, and copied into the arena of `causes`. Never blocks, and is cheap while nothing changes.
// Not for use inside a callback. `awaited` is all that is not yet ready in the release, whatever its kind.
//
// Returns true where waiting longer is pointless. Until then a cause may pass, so it is only progress to
// show: a chain starts at the awaited object that it holds back.
bool diagnoser_update(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes);

// The last word, after a timeout, a failed Job or hook, or diagnoser_update's true. Call it before any
// rollback or clean-up. It polls for up to three seconds for what is still missing, such as logs. Every
// awaited object that is not ready gets an error, even where no cause is known.
void diagnoser_conclude(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes);
