// Where Helm keeps the user's settings and caches, which refit shares.
#pragma once

#include "source/helm/options.h"

typedef enum Place {
    PLACE_REPOSITORY_LIST,
    PLACE_INDEX_CACHE,
    PLACE_CHART_CACHE,
    PLACE_PLUGINS, // folders, separated by colons
} Place;

// From its flag, Helm's variables or the XDG folders. Empty where the user has no home.
Text helm_place(Arena *arena, const ChartOptions *options, Place place);
