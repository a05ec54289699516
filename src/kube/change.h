// What an upgrade does to one object. `check` knows only the two releases; `plan` adds the cluster.
#pragma once

#include "kube/release.h"

typedef enum Action {
    ACTION_UNCHANGED,
    ACTION_CREATE,
    ACTION_UPDATE,
    ACTION_REPLACE, // deleted, then created
    ACTION_DELETE,
    ACTION_KEEP, // leaves the release, but stays in the cluster
} Action;

// A field that the release sets, and that has another value in the cluster or is gone.
typedef struct FieldDrift {
    Text path;
    Text manager; // who set it; empty if it was removed
    bool by_hand; // with kubectl or a console, not by a controller
} FieldDrift;

typedef VECTOR(FieldDrift) FieldDrifts;

// The server's answer to a write or a dry run that it did not accept.
typedef struct Refusal {
    int status; // HTTP; 0 where there was no refusal
    Text message;
    const Value *causes; // Status.details.causes
} Refusal;

// Whether it is about the object alone, and would be the same whatever else the cluster held.
bool refusal_is_about_content(const Refusal *refusal);

// Whether the server's words hold one of `phrases`, which are separated by "|".
bool refusal_says(const Refusal *refusal, const char *phrases);

typedef struct Change {
    Action action;
    ObjectId id;
    const Release *release;
    const Object *wanted;   // NULL where it leaves the release
    const Object *previous; // in the old release; NULL where it is new
    const Object *live;     // NULL where it is absent, or there is no cluster

    // With a cluster only.
    Value *body;         // what is sent: `wanted` with the ownership marks, less what controllers keep
    const Value *result; // what the object will be: the dry run's answer, or else a prediction
    FieldDrifts drifts;
    bool accepted; // the server accepted its dry run, so `result` is its answer
    Refusal refusal;
    Text deferred; // what its dry run has to wait for
    Text note;     // why this action or this place in the order
    bool adopts;   // takes over the fields of a client-side or kubectl apply
    bool restarts; // its pods are replaced

    // The answer to a dry run of one of its pods, where one was made and the answer means something.
    const Value *admitted_pod;
    Refusal pod_refusal;

    // A run that failed or was cut short may have written something else than `previous`, or nothing.
    bool uncertain;
    bool done; // carried out
} Change;

typedef VECTOR(Change *) Changes;

// From the releases alone, in the new one's order and then the departing objects. Hooks are included.
// `old_release` may be NULL.
Changes changes_between(Arena *arena, const Release *old_release, const Release *new_release);

// `wanted`, or else `previous`: the one to point at.
const Object *change_object(const Change *change);

// What it is compared with: `live`, or `previous` where there is no cluster. NULL if it is new.
const Object *change_before(const Change *change);

bool change_writes(const Change *change);
bool change_deletes(const Change *change);

// Whether pods are made from a template that has not run yet.
bool change_starts_pods(const Change *change);

// Whether annotations say to leave it in the cluster when it leaves the release.
bool change_keep_annotated(const Value *object);

const char *action_name(Action action);
