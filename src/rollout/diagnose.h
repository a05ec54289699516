// Finds out why awaited objects are not ready, while the caller polls the API. It reads only what a
// diagnosis needs, keeps that to itself, and carries on without what it may not read.
#pragma once

#include "kube/redact.h"
#include "kube/snapshot.h"
#include "net/api.h"

typedef struct Diagnoser Diagnoser;

// The caller keeps the awaited objects themselves current in `live`. The Secrets of a namespace with a
// fault are added to `redactor`. Watches end when `arena` is freed, which must happen before the Api's is and
// not from a callback; `live` and `redactor` must last until then. Make it before the first write: a failure
// from before then may be what this run cures, so it ends no wait.
Diagnoser *diagnoser_new(Arena *arena, Api *api, const Discovery *discovery, Snapshot *live,
                         Redactor *redactor);

// For one who only watches: nothing was written, so failures from before count too.
void diagnoser_count_past(Diagnoser *diagnoser);

// Adds to `causes` what holds the awaited objects back now: each cause once, with its chain, evidence and
// fix, redacted, and copied into the arena of `causes`. Never blocks, and is cheap while nothing changes.
// Not for use inside a callback. `awaited` is all that is not yet ready in the release, whatever its kind.
//
// Returns true where waiting longer is pointless. Until then a cause may pass, so it is only progress to
// show: a chain starts at the awaited object that it holds back.
bool diagnoser_update(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes);

// The last word, after a timeout, a failed Job or hook, or diagnoser_update's true. Call it before any
// rollback or clean-up. It polls for up to three seconds for what is still missing, such as logs. Every
// awaited object that is not ready gets an error, even where no cause is known, unless it was only slow when
// diagnoser_update gave up on another.
void diagnoser_conclude(Diagnoser *diagnoser, const ObjectId *awaited, size_t count, Findings *causes);
