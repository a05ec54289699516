// What rollout/observe.c and rollout/observe_watch.c share: how a want is put to the server.
#pragma once

#include "explain/explain.h"
#include "net/api.h"

// Whether the scope is a node_pods_scope.
bool scope_is_of_node(ObjectId scope);

// A field selector that leaves out what no explanation looks at.
Text scope_fields(Arena *arena, ObjectId scope);

// The object without its bulk. With `lean`, a pod or ReplicaSet that is well keeps only what places it and
// ties it to others, so that a large cluster fits into little memory. The result shares the object's nodes.
const Value *observed_part(Arena *arena, const Value *object, bool lean);

// For the end of one container's log. The caller adds `done` and `context`.
ApiRequest log_request(Arena *arena, LogId id);

// Puts an answer to that request into the snapshot, and says whether it held a log.
bool log_keep(Snapshot *snapshot, LogId id, const ApiResponse *response);
