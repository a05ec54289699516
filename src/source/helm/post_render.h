// Passes a chart's documents through the user's program.
#pragma once

#include "source/helm/manifest.h"

// Replaces parsed manifests with what the program prints, not yet parsed.
bool post_render(Arena *arena, const ChartOptions *options, Manifests *manifests, Error *error);
