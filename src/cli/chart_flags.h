// Helm's flags for finding a chart, giving it values and rendering it.
#pragma once

#include "cli/command.h"
#include "source/helm/options.h"

extern const FlagGroup chart_flags;

// Those that choose what is printed, for `render` alone: elsewhere they would seem to limit an upgrade.
extern const FlagGroup chart_print_flags;

// Reads both groups.
bool chart_options_from_flags(const Invocation *invocation, ChartOptions *options, Error *error);
