#include "base/file.h"
#include "cli/commands.h"
#include "cli/why.h"
#include "rollout/collect.h"

static const FlagGroup support_flags = {
    "Bundle",
    (const Flag[]){{"to", 0, "FILE", "where to write the bundle, a tar.gz"}, {0}},
};

static void report(const Inquest *inquest, ReportStyle style, Text path, size_t size) {
    Arena *arena = inquest->arena;
    const Snapshot *snapshot = inquest->bundle.snapshot;
    size_t objects = snapshot_all(arena, snapshot).count;
    Buffer output = {.arena = arena};
    style.redactor = inquest->redactor;
    if (style.format == REPORT_JSON) {
        Value *more = value_new_map(arena);
        value_set_text(arena, more, "file", path);
        value_set(arena, more, "bytes", value_new_integer(arena, (int64_t)size));
        value_set(arena, more, "objects", value_new_integer(arena, (int64_t)objects));
        value_set(arena, more, "logs", value_new_integer(arena, (int64_t)snapshot->logs.count));
        value_set(arena, more, "unread", inquest->bundle.failures);
        report_findings(&output, style, &inquest->findings, more);
    } else {
        report_print(&output, style, COLOR_BOLD,
                     "Wrote %.*s: %zu object%s, %zu log%s and %zu finding%s of %.*s.%s\n", TEXT_ARG(path),
                     objects, text_plural(objects), snapshot->logs.count, text_plural(snapshot->logs.count),
                     inquest->findings.count, text_plural(inquest->findings.count),
                     TEXT_ARG(inquest->subject), cli_unread_sentence(inquest));
        report_print(&output, style, COLOR_NONE,
                     "Secret values and credentials are hidden. Read it with: refit why --from %s\n",
                     text_shell_word(arena, path).data);
    }
    cli_print(buffer_text(&output));
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Text path = flag_text(invocation, "to");
    Error error;
    if (!path.length || text_is(path, "-") || file_kind(path) == FILE_FOLDER ||
        file_kind(path) == FILE_OTHER) {
        error_set(&error, "support needs --to FILE, the name of the file to write");
        return cli_fail(&error);
    }
    ReportStyle style;
    Connection connection;
    Text namespace;
    if (!cli_plain_style(invocation, &style, &error) || !cli_connect(invocation, &connection, &error) ||
        !cli_inquest_namespace(invocation, &connection, &namespace, &error)) {
        return cli_fail(&error);
    }
    Inquest *inquest = inquest_of_cluster(arena, connection.api, connection.discovery, true);
    Text release = invocation->arguments.count ? invocation->arguments.items[0] : TEXT("");
    Text bytes;
    if (!collect(inquest, connection.api, release, namespace, &error) ||
        !bundle_write(arena, &inquest->bundle, &inquest->findings, inquest->redactor, &bytes, &error) ||
        !file_write(path, bytes, &error)) {
        return cli_fail(&error);
    }
    report(inquest, style, path, bytes.length);
    return EXIT_CLEAN;
}

const Command support_command = {
    .name = "support",
    .usage = "[NAME] --to FILE",
    .summary = "write a redacted support bundle",
    .description =
        "Collects the objects, events, logs, nodes, release history and diagnosis of a release, the\n"
        "namespace (no argument) or the cluster (-A). `refit why --from FILE` reads it with no cluster.",
    .examples = "refit support shop -n prod --to shop.tar.gz\n"
                "refit support -A --to cluster.tar.gz",
    .most_arguments = 1,
    .groups = {&support_flags, &all_namespaces_flags, &cluster_flags, &output_flags},
    .run = run,
};
