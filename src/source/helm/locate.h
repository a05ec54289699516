// From what the user named to a whole chart.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/options.h"

bool locate_is_chart(const ChartOptions *options, Text path);

// With the dependencies that its charts/ folder lacks. Errors are as in chart_from_folder.
Chart *locate_chart(Arena *arena, const ChartOptions *options, Text path, Error *error);
