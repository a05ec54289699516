// Writing a revision. Creating its pending record is the lock, as it is for Helm; a heartbeat on that record
// lets the next run tell a dead holder from a slow one. These functions poll, but for lock_may_write.
#pragma once

#include "store/history.h"

// The holder stops writing well before this, so that its last write has landed by then.
#define LOCK_DEAD_AFTER SECONDS(11)

typedef struct Lock Lock;

typedef enum LockResult {
    LOCK_TAKEN,
    LOCK_RACED, // the history is no longer what was read, so the plan is out of date
    LOCK_FAILED,
} LockResult;

// Stores `record`, which has a pending status, as the revision after the history's last. If that one is
// still pending it is marked failed first: the caller has decided that its run is over.
// The heartbeat runs inside api_poll until the lock is released or the arena is freed.
LockResult lock_take(Arena *arena, History *history, Record *record, Lock **lock, Error *error);

// False while the heartbeat is overdue, and for good once the lock is lost.
bool lock_may_write(const Lock *lock);
bool lock_is_lost(const Lock *lock);

// Stores the record's final status and its notes.
bool lock_release(Lock *lock, Error *error);

// After a success: supersedes earlier revisions, and deletes all but the newest `most` (0: keeps all).
bool lock_tidy(Lock *lock, int64_t most, Error *error);

// Ends an uninstall: deletes every revision, the lock's own last.
bool lock_erase(Lock *lock, Error *error);

// Who holds a pending record, for people, and when they last showed life. 0 for Helm, which does not say.
Text lock_holder(const Record *record);
Milliseconds lock_heartbeat(const Record *record);

// Whether the record is pending, and its heartbeat has stopped.
bool lock_holder_is_dead(const Record *record, Milliseconds now);
