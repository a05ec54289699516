// What is known of a cluster at one time. It tells what is absent from what was not read.
// Rules, health and root causes are pure functions of it; watches keep a live one current.
#pragma once

#include "base/clock.h"
#include "kube/discovery.h"

typedef enum Presence {
    PRESENCE_UNREAD,
    PRESENCE_FORBIDDEN,
    PRESENCE_ABSENT,
    PRESENCE_PRESENT,
} Presence;

typedef struct Snapshot {
    Arena *arena;
    const Discovery *discovery; // NULL for a dump
    Milliseconds time;          // by the API server's clock
    Table objects;
    Table kinds;
    Table scopes;
    Table logs;
} Snapshot;

Snapshot *snapshot_new(Arena *arena);

// Borrows the value, which needs its apiVersion and kind.
void snapshot_put(Snapshot *snapshot, Value *value);

// For watches: keeps its own copy and frees the one before, so what was read from that one is dead.
void snapshot_update(Snapshot *snapshot, const Value *value);

// The object is known to be absent from now on.
void snapshot_remove(Snapshot *snapshot, ObjectId id);

// Says what it means that an object in `scope` is not here: PRESENCE_ABSENT after a complete read.
// An empty name is every object of the kind in the namespace; an empty namespace too, in the cluster.
void snapshot_mark(Snapshot *snapshot, ObjectId scope, Presence missing);

// Readers accept a NULL snapshot, where all is unread.
Object *snapshot_get(const Snapshot *snapshot, ObjectId id);

// For a scope with no name: PRESENCE_ABSENT if it was read completely.
Presence snapshot_presence(const Snapshot *snapshot, ObjectId id);

// The objects of the scope's kind in its namespace, or in all if that is empty. The name is ignored.
Objects snapshot_list(Arena *arena, const Snapshot *snapshot, ObjectId scope);
Objects snapshot_all(Arena *arena, const Snapshot *snapshot);

// A scope for each kind that it holds objects of.
ObjectIds snapshot_kinds(Arena *arena, const Snapshot *snapshot);

typedef struct ScopeMark {
    ObjectId scope;
    Presence missing;
} ScopeMark;

typedef VECTOR(ScopeMark) ScopeMarks;

// All that snapshot_mark and snapshot_remove were told, for saving.
ScopeMarks snapshot_marks(Arena *arena, const Snapshot *snapshot);

// The CustomResourceDefinition of a kind that discovery knows, where it was read.
Object *snapshot_definition(const Snapshot *snapshot, Text group, Text kind);

typedef struct LogId {
    Text namespace;
    Text pod;
    Text container;
    bool previous;
} LogId;

typedef struct KeptLog {
    LogId id;
    Text text;
    Arena *own;
} KeptLog;

// Copies the last LIMIT_LOG_BYTES of the log, and frees the one before; `logs` holds each as a KeptLog.
// snapshot_log gives NULL for one that was not read.
void snapshot_put_log(Snapshot *snapshot, LogId id, Text log);
const Text *snapshot_log(const Snapshot *snapshot, LogId id);
