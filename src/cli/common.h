// What most commands share: the connection, the source and the output.
#pragma once

#include "cli/command.h"
#include "report/report.h"

extern const FlagGroup cluster_flags; // -n, --kubeconfig, --context, --as, ...
extern const FlagGroup output_flags;  // -o, --color
extern const FlagGroup verdict_flags; // --allow, --strict

typedef struct Connection {
    Api *api;
    Discovery *discovery;
    Text namespace;
} Connection;

bool cli_connect(const Invocation *invocation, Connection *connection, Error *error);

// From -o, --color, NO_COLOR and whether standard output is a terminal.
bool cli_report_style(const Invocation *invocation, ReportStyle *style, Error *error);

// Applies --allow and --strict, and gives the exit status for these findings.
ExitStatus cli_judge(const Invocation *invocation, Findings *findings);

// Writes results to standard output.
void cli_print(Text text);

// Prints the error and gives EXIT_NOT_RUN.
ExitStatus cli_fail(const Error *error);
