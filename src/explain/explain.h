// Root causes, as pure functions of a Snapshot and its time.
// Nothing is read here. What an explanation asks for and the snapshot lacks comes back as `wants`: whoever
// has a cluster reads those and asks again (rollout/observe.h), and whoever has a file is done.
#pragma once

#include "kube/redact.h"
#include "kube/snapshot.h"

// Whether waiting can help, from the most hopeful.
typedef enum Outlook {
    OUTLOOK_UNKNOWN,  // no fault was found: it may only be slow
    OUTLOOK_OPEN,     // a fault that a controller, an autoscaler or time may cure
    OUTLOOK_CRASHING, // a container has ended and will be started again
    OUTLOOK_LOOPING,  // and has had its three restarts
    OUTLOOK_FINAL,    // nothing but a change will cure it
} Outlook;

typedef struct Cause {
    Finding *finding;
    Outlook outlook;
    Milliseconds tried; // when the latest failed try began; 0 where trying again changes nothing
    size_t pods;        // how many have this fault
    Objects roots;      // what it holds back, among the objects asked about
} Cause;

typedef VECTOR(Cause *) Causes;

typedef enum WantKind {
    WANT_OBJECTS,  // one object, a scope as in snapshot_mark, or a node_pods_scope
    WANT_DELETING, // those objects of a scope that are being deleted
    WANT_LOG,
} WantKind;

typedef struct Want {
    WantKind kind;
    ObjectId scope;
    LogId log;
    bool met; // the snapshot has it; one who follows the cluster keeps it fresh
} Want;

typedef VECTOR(Want) Wants;

// A key for tables.
Text want_key(Arena *arena, const Want *want);

// For Question.stuck_after once the time is up: whatever machine is not ready is the cause.
#define STUCK_AT_ONCE 1

typedef struct Question {
    // Either these objects...
    const ObjectId *objects;
    size_t count;
    // ...or a survey of all in a namespace, or in the cluster where that is empty.
    bool survey;
    Text namespace;
    // A change has just been written: pods of an earlier revision are on their way out, and prove nothing.
    bool during_rollout;
    // When a machine that has no node counts as stuck; 0 goes by how long its siblings took.
    Milliseconds stuck_after;
} Question;

// It points into the snapshot, so it dies with the next change there. The findings own their text.
typedef struct Explanation {
    Causes causes; // each once, the most telling first, redacted
    Wants wants;
    size_t examined;
} Explanation;

// Whether the kind only mirrors or measures others, so that a survey passes it over.
bool kind_is_transient(ObjectId id);

// `redactor` may be NULL.
Explanation explain(Arena *arena, const Snapshot *snapshot, const Redactor *redactor,
                    const Question *question);
