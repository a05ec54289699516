// Keeps current in a snapshot what explanations want, while the caller polls the API. Nothing here blocks.
#pragma once

#include "explain/explain.h"
#include "net/api.h"

typedef struct Watcher Watcher;

// The snapshot has the discovery. Every Secret that is seen is added to `redactor`. The watches end when
// `arena` is freed.
Watcher *watcher_new(Arena *arena, Api *api, Snapshot *snapshot, Redactor *redactor);

// Starts what is new among them, and reads again the logs that have grown old.
void watcher_want(Watcher *watcher, const Wants *wants);

// Makes the next watcher_want read its logs again, whatever their age.
void watcher_expire_logs(Watcher *watcher);

// Copies an object into the snapshot, unless that has it in the same version or a later one.
void watcher_put(Watcher *watcher, const Value *object);

// Whether the snapshot has changed since this was last asked.
bool watcher_take_change(Watcher *watcher);

// Whether a first answer is still due, and whether that of a list of Secrets is, or has failed.
bool watcher_is_reading(const Watcher *watcher);
bool watcher_lacks_secrets(const Watcher *watcher);

// Why a watch has ended for good, for another reason than a lack of rights; empty where none has.
Text watcher_failure(const Watcher *watcher);
