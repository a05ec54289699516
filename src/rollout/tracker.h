// Keeps chosen objects current in a snapshot: by one watch for those that share a kind, a namespace and
// labels, and by asking where a watch is refused or silent.
#pragma once

#include "rollout/task.h"

typedef struct Tracker Tracker;

// `object` is NULL once it is gone, and `last` is then how it looked at the end, where that is known.
typedef void TrackerNews(void *context, ObjectId id, const Object *object, const Value *last);

// Its watches end when the arena is freed. It calls `news` from api_poll.
Tracker *tracker_new(Arena *arena, Api *api, Snapshot *snapshot, TrackerNews *news, void *context);

// From now on a watch that sees this object keeps it, since its news may come before it is followed.
void tracker_expect(Tracker *tracker, ObjectId id);

// Stores what a request has answered, unless something newer is known. NULL says that it is gone.
void tracker_offer(Tracker *tracker, ObjectId id, const Value *value);

void tracker_follow(Tracker *tracker, const Task *task);
void tracker_leave(Tracker *tracker, ObjectId id);

// Asks about the objects that are due.
void tracker_turn(Tracker *tracker);
