// The versions that OLM steps through in a channel.
#pragma once

#include "source/olm/catalog.h"

typedef struct Hop {
    const ChannelEntry *entry;
    const char *edge; // as from edges_lead_from
} Hop;

typedef VECTOR(Hop) Hops;

typedef struct Route {
    const CatalogBundle *start;
    const Channel *channel;   // NULL where there is no such channel
    const ChannelEntry *head; // NULL unless there is exactly one
    Hops hops;                // OLM v0's: to the successor that is nearest the head
    Hops v1_hops;             // OLM v1's: to the successor with the highest version
} Route;

// The installed bundle by its version or its name. The catalog need not have it. NULL if it is neither.
const CatalogBundle *route_start(Arena *arena, const Package *package, Text from);

// Reports what is wrong with the channel, and a route that does not end at its head. An empty channel is the
// package's default.
Route route_find(Arena *arena, const Package *package, Text channel, const CatalogBundle *start,
                 Findings *findings);

// "2.4.0", or its name where it has no version.
Text route_label(const CatalogBundle *bundle);
