// The two halves of `refit operator`.
#pragma once

#include "cli/common.h"
#include "source/olm/route.h"

ExitStatus operator_path_command(const Invocation *invocation);
ExitStatus operator_upgrade_command(const Invocation *invocation);

// Registries for images whose absence only leaves something unchecked: they are not waited for long.
bool operator_reach_registries(const Invocation *invocation, SourceRequest *request, Error *error);

// `checked` says of each hop whether it was, and may be NULL.
void operator_print_route(Buffer *output, ReportStyle style, Text package, const Route *route,
                          const bool *checked);
Value *operator_route_to_value(Arena *arena, Text package, const Route *route, const bool *checked);
