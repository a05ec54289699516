// A change, with what it takes to carry it out, and the requests that do so.
#pragma once

#include "kube/change.h"
#include "kube/health.h"
#include "net/api.h"

typedef struct Step Step;
typedef struct Task Task;
typedef VECTOR(Task *) Tasks;

struct Task {
    Change change;
    const ApiKind *kind; // NULL where nothing serves it yet
    const char *manager;
    Text selector; // labels that the object has, to watch it together with others; may be empty

    // `change.body` is a merge patch for an object that exists, and not a whole object to apply.
    bool patches;
    // To store before the apply: see managed_fields_adopt.
    const Value *managed_fields;
    // The whole change as a merge patch, sent with those where the object has none. An older server neither
    // tracks nor applies to an object that repeats a key in a list.
    const Value *repair;
    // Stands in for health_of while the object is awaited.
    Health (*judge)(Arena *arena, const Task *task, const Object *object, const Snapshot *snapshot);
    void *context;

    bool is_foreign; // only awaited: something else makes its object, perhaps later

    // What the plan has found out.
    Text event;                // that a hook runs at
    bool refreshes;            // it stays the same, but is written so that its fields have the right owner
    bool may_replace;          // it is deleted and created anew if it cannot be updated
    bool dormant;              // it is written only if something else makes a new revision
    bool content_checked;      // a stand-in has shown that the object is valid in itself
    bool leaves_first;         // a departing object that holds what a new one needs
    const Object *terminating; // the object of its name, which has to be gone first
    Tasks awaits;              // without these done, the server would refuse it

    // Its place in the order. Any may be NULL.
    Step *first;
    Step *last; // the write, or for a departing object the end of its deletion
    Step *ready;

    Milliseconds started; // of its write, by the server's clock
    Milliseconds ended;   // of the wait for it
    bool failed;
};

// For a write outside any release, such as a merge patch of `live` or an apply of `body`.
Task *task_new(Arena *arena, const ApiKind *kind, const Object *live, Value *body, bool patches);

// Turns an update into a deletion and a creation.
void task_replace(Task *task);

bool task_writes(const Task *task);
bool task_is_hook(const Task *task);

// The caller adds `done` and `context` to these.
ApiRequest task_write_request(Arena *arena, const Task *task);
ApiRequest task_delete_request(Arena *arena, const Task *task);
ApiRequest task_read_request(Arena *arena, const Task *task);

// Stores `entries` as the managedFields of `live`, unless that has changed since it was read.
ApiRequest task_adopt_request(Arena *arena, const Task *task, const Value *live, const Value *entries);

// A dry run that shows what the write would. With a `stand_in` namespace, that of creating the object there.
ApiRequest task_check_request(Arena *arena, const Task *task, Text stand_in);

// Whether the answer to that means that the write would be accepted.
bool task_check_passed(const Task *task, const ApiResponse *response);
