// What most commands share: the connection, the source and the output.
#pragma once

#include "check/verdict.h"
#include "cli/command.h"
#include "report/report.h"

extern const FlagGroup cluster_flags;        // -n, --kubeconfig, --context, --as, ...
extern const FlagGroup all_namespaces_flags; // -A
extern const FlagGroup output_flags;         // -o, --color
extern const FlagGroup verdict_flags;        // --allow, --strict

typedef struct Connection {
    Api *api;
    Discovery *discovery;
    Text namespace;
} Connection;

bool cli_connect(const Invocation *invocation, Connection *connection, Error *error);

// From -o, --color, NO_COLOR and whether standard output is a terminal.
bool cli_report_style(const Invocation *invocation, ReportStyle *style, Error *error);

// The same, with HTML too.
bool cli_plan_style(const Invocation *invocation, ReportStyle *style, Error *error);

// The same, for commands whose results are not findings: only text and JSON.
bool cli_plain_style(const Invocation *invocation, ReportStyle *style, Error *error);

// The style for standard error, where progress goes.
ReportStyle cli_progress_style(const Invocation *invocation);

// "refit apply web app.yaml -n shop": this command again, for a fix to add its flag to.
Text cli_command_line(const Invocation *invocation);

// From --allow and --strict.
bool cli_read_verdict(const Invocation *invocation, Verdict *verdict, Error *error);

// Writes results to standard output.
void cli_print(Text text);
void cli_print_progress(Text text);
void cli_print_json(Arena *arena, const Value *value);

// Prints the error and gives EXIT_NOT_RUN.
ExitStatus cli_fail(const Error *error);

// The status to exit with: results that could not be written are a failure.
ExitStatus cli_finish(ExitStatus status);
