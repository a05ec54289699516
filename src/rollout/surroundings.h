// Reads what the rules need to know of the cluster beyond the release's own objects. It takes a few parallel
// rounds, grows with the changes and not with the cluster, and asks nothing where nothing changes.
#pragma once

#include "check/rule.h"
#include "rollout/reader.h"

// So that a plan's reads do not grow with the cluster, these stand for the rest.
#define MOST_NODES 100

// `facts` needs its operation, releases, graph, changes (with actions, `live` and `restarts`) and `cluster`,
// which is the reader's snapshot. Sets `facts->access`. With `try_pods`, a pod of each changed template gets
// a dry run, whose answer goes into its Change. Fails only where the server is out of reach.
bool surroundings_read(Arena *arena, Api *api, Reader *reader, Facts *facts, bool try_pods, Error *error);
