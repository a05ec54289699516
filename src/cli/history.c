#include "cli/commands.h"
#include "cli/deploy.h"

#include <inttypes.h>

static Value *history_value(Arena *arena, const History *history) {
    Value *result = value_new_map(arena);
    Value *revisions = value_new_list(arena);
    value_set(arena, result, "revisions", revisions);
    for (size_t index = 0; index < history->records.count; index++) {
        const Record *record = history->records.items[index];
        Findings findings = {.arena = arena};
        record_findings(record, &findings);
        Value *entry = record_summary(arena, record);
        value_set(arena, entry, "findings", findings_to_value(arena, &findings));
        value_push(arena, revisions, entry);
    }
    return result;
}

static void print_history(Buffer *output, ReportStyle style, const History *history) {
    Arena *arena = output->arena;
    bool chart = history->format == RELEASE_CHART;
    ReportRows rows = {0};
    const Text heading[] = {TEXT("REVISION"), TEXT("UPDATED"), chart ? TEXT("CHART") : TEXT(""),
                            TEXT("STATUS"), TEXT("DESCRIPTION")};
    report_add_row(arena, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < history->records.count; index++) {
        const Record *record = history->records.items[index];
        const Text cells[] = {text_format(arena, "%" PRId64, record->revision),
                              time_format(arena, record_time(record)), record_chart(arena, record),
                              record->status, record_description(record)};
        report_add_row(arena, &rows, cells, COUNT_OF(cells));
    }
    report_table(output, style, &rows);
    for (size_t index = 0; index < history->records.count; index++) {
        Findings findings = {.arena = arena};
        record_findings(history->records.items[index], &findings);
        if (findings.count) {
            report_print(output, style, COLOR_BOLD, "\nRevision %" PRId64 ":\n",
                         history->records.items[index]->revision);
            report_findings(output, style, &findings, NULL);
            output->length--;
        }
    }
}

static ExitStatus run(const Invocation *invocation) {
    SCRATCH(arena);
    ReportStyle style;
    Connection connection;
    Error error;
    if (!cli_plain_style(invocation, &style, &error) || !cli_connect(invocation, &connection, &error)) {
        return cli_fail(&error);
    }
    History *history = cli_find_release(
        invocation, histories_new(arena, connection.api, connection.discovery), connection.namespace, &error);
    if (!history || !history_load(history, &history->records, &error)) {
        return cli_fail(&error);
    }
    Buffer output = {.arena = arena};
    if (style.format == REPORT_JSON) {
        report_json(&output, history_value(arena, history));
    } else {
        print_history(&output, style, history);
    }
    cli_print(buffer_text(&output));
    return EXIT_CLEAN;
}

const Command history_command = {
    .name = "history",
    .usage = "NAME",
    .summary = "list a release's revisions, with the cause of each failure",
    .description =
        "Shows each revision that is kept, what was allowed in it, and the diagnosis of one that failed.",
    .examples = "refit history shop\n"
                "refit history shop -o json",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&cluster_flags, &output_flags},
    .run = run,
};
