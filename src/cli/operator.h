// The two halves of `refit operator`.
#pragma once

#include "cli/common.h"
#include "source/olm/route.h"

ExitStatus operator_path_run(const Invocation *invocation);
ExitStatus operator_upgrade_run(const Invocation *invocation);

// `checked` says of each hop whether it was, and may be NULL.
void operator_print_route(Buffer *output, ReportStyle style, Text package, const Route *route,
                          const bool *checked);
Value *operator_route_to_value(Arena *arena, Text package, const Route *route, const bool *checked);
