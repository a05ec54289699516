#include "cli/commands.h"
#include "cli/deploy.h"

#include <inttypes.h>

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    ReportStyle style;
    Connection connection;
    Records records = {0};
    Error error;
    if (!cli_plain_style(invocation, &style, &error) || !cli_connect(invocation, &connection, &error) ||
        !history_list(arena, connection.api,
                      flag_on(invocation, "all-namespaces") ? TEXT("") : connection.namespace, &records,
                      &error)) {
        return cli_fail(&error);
    }
    Value *result = value_new_map(arena);
    Value *releases = value_new_list(arena);
    value_set(arena, result, "releases", releases);
    ReportRows rows = {0};
    const Text heading[] = {TEXT("NAME"),   TEXT("NAMESPACE"), TEXT("REVISION"),
                            TEXT("STATUS"), TEXT("AGE"),       TEXT("SOURCE")};
    report_add_row(arena, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < records.count; index++) {
        const Record *record = records.items[index];
        Value *entry = record_summary(arena, record);
        value_push(arena, releases, entry);
        const Text cells[] = {record->name,
                              record->namespace,
                              text_format(arena, "%" PRId64, record->revision),
                              record->status,
                              duration_format(arena, api_time(connection.api) - record_time(record)),
                              value_text_at(entry, "source")};
        report_add_row(arena, &rows, cells, COUNT_OF(cells));
    }
    Buffer output = {.arena = arena};
    if (style.format == REPORT_JSON) {
        report_json(&output, result);
    } else {
        report_table(&output, style, &rows);
    }
    cli_print(buffer_text(&output));
    return EXIT_CLEAN;
}

const Command list_command = {
    .name = "list",
    .usage = "",
    .summary = "list the releases, refit's and Helm's",
    .description = "Shows the last revision of each release, whatever its status.",
    .examples = "refit list\n"
                "refit list -A -o json",
    .groups = {&all_namespaces_flags, &cluster_flags, &output_flags},
    .run = run,
};
