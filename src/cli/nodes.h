// The parts of `refit nodes`.
#pragma once

#include "cli/common.h"

ExitStatus nodes_status_run(const Invocation *invocation, ReportStyle style);
ExitStatus nodes_upgrade_run(const Invocation *invocation, ReportStyle style);

// From --to, with a leading "v". An upgrade needs all three numbers.
bool nodes_target_version(const Invocation *invocation, bool needs_patch, Text *version, Error *error);

// Prints `output`, the findings and the summary.
void nodes_print(Buffer *output, ReportStyle style, const Findings *findings, const Value *more,
                 const char *ending);
