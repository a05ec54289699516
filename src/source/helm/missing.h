// Dependencies that a chart declares and does not hold.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/options.h"

// Fetches them in the versions of the lock file, into memory: the user's folder is not written to.
// `folder` is empty for a chart that came as an archive, which may not name local files.
bool missing_dependencies_add(Arena *arena, const ChartOptions *options, Chart *chart, Text folder,
                              size_t *budget, Error *error);
