// Which subcharts take part, under which names, and the values that they hand up.
#pragma once

#include "source/helm/chart.h"

// A copy of the chart with aliases, conditions, tags and import-values carried out for the user's `values`.
Chart *dependencies_resolve(Arena *arena, const Chart *chart, const Value *values, Error *error);
