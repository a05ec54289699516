// The life of Kubernetes' built-in APIs, from the table that scripts/schemas derives from real API servers.
// A minor of 0, or one outside the table, stands for the nearest that is known: the newest, for 0.
#pragma once

#include "kube/discovery.h"

int api_newest_minor(void);

// What a server of that minor serves by default, as if it had been asked.
Discovery *api_built_in_discovery(Arena *arena, int minor);

// False where no version of Kubernetes has the kind.
bool api_built_in_scope(Text group, Text kind, bool *namespaced);

// Whether only Kubernetes itself defines kinds in this group.
bool api_group_is_built_in(Text group);

typedef enum ApiState {
    API_UNKNOWN, // not built in
    API_NOT_YET,
    API_OPTIONAL, // served only where the cluster has turned it on
    API_SERVED,
    API_REMOVED,
} ApiState;

typedef struct ApiLife {
    ApiState state; // in the minor that was asked about
    int introduced; // the first minor that has it, or the oldest in the table
    int deprecated; // 0 where it is not
    int removed;    // the first minor without it; 0 where none is planned
} ApiLife;

ApiLife api_life(Text api_version, Text kind, int minor);

// The API version to write for this kind in that minor. Empty where the kind is not served there.
Text api_successor(Text api_version, Text kind, int minor);

// The built-in kind that this is most likely a misspelling of, or the empty Text.
Text api_nearest_kind(Text kind);
