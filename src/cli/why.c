#include "cli/why.h"

#include "cli/commands.h"

#define MOST_KINDS_NAMED 3

const FlagGroup why_flags = {
    "Judging",
    (const Flag[]){
        {"from", 0, "FILE",
         "a support bundle or the output of kubectl get -o json or yaml, instead of a cluster"},
        {"at", 0, "TIME", "judge the file's ages from this time, such as 2025-03-01T10:00:00Z"},
        {"stuck-after", 0, "DURATION", "when a machine counts as stuck (default: 3 times what others took)"},
        {0},
    },
};

bool cli_inquest_namespace(const Invocation *invocation, const Connection *connection, Text *namespace,
                           Error *error) {
    bool is_everywhere = flag_on(invocation, "all-namespaces");
    if (is_everywhere && invocation->arguments.count) {
        return error_set(error, "-A takes no name; give the namespace with -n");
    }
    *namespace = is_everywhere ? TEXT("") : connection->namespace;
    return true;
}

Texts cli_unread_kinds(const Inquest *inquest) {
    const Value *failures = inquest->bundle.failures;
    Texts kinds = {0};
    for (size_t index = 0; index < value_length(failures); index++) {
        Text kind = value_text_at(failures->items[index], "kind");
        if (!texts_contain(&kinds, kind)) {
            VECTOR_PUSH(inquest->arena, &kinds, kind);
        }
    }
    return kinds;
}

const char *cli_unread_sentence(const Inquest *inquest) {
    Texts kinds = cli_unread_kinds(inquest);
    size_t more = kinds.count > MOST_KINDS_NAMED ? kinds.count - MOST_KINDS_NAMED : 0;
    kinds.count -= more;
    const char *rest =
        more ? text_format(inquest->arena, " and %zu more kind%s", more, text_plural(more)).data : "";
    return kinds.count ? text_format(inquest->arena, " Could not read: %s%s.",
                                     text_join(inquest->arena, &kinds, TEXT(", ")).data, rest)
                             .data
                       : "";
}

static Inquest *open_file(const Invocation *invocation, Text *namespace, Error *error) {
    Text at = flag_text(invocation, "at");
    if (flag_given(invocation, "at") && time_parse(at) <= 0) {
        error_set(error, "--at takes a time such as 2025-03-01T10:00:00Z, not \"%.*s\"", TEXT_ARG(at));
        return NULL;
    }
    Bundle bundle;
    if (!bundle_read(invocation->arena, flag_text(invocation, "from"), &bundle, error)) {
        return NULL;
    }
    bundle.snapshot->time = at.length ? time_parse(at) : bundle.snapshot->time;
    *namespace = flag_on(invocation, "all-namespaces")
                     ? TEXT("")
                     : text_or(flag_text(invocation, "namespace"), bundle.namespace);
    return inquest_of_bundle(invocation->arena, &bundle);
}

static Inquest *open_cluster(const Invocation *invocation, Text *namespace, Error *error) {
    if (flag_given(invocation, "at")) {
        error_set(error, "--at needs --from: a cluster is judged as it is now");
        return NULL;
    }
    Connection connection;
    if (!cli_connect(invocation, &connection, error) ||
        !cli_inquest_namespace(invocation, &connection, namespace, error)) {
        return NULL;
    }
    return inquest_of_cluster(invocation->arena, connection.api, connection.discovery, false);
}

Inquest *cli_open_inquest(const Invocation *invocation, Text *namespace, Error *error) {
    Milliseconds stuck_after = 0;
    if (!flag_duration(invocation, "stuck-after", &stuck_after, error)) {
        return NULL;
    }
    Inquest *inquest =
        (flag_given(invocation, "from") ? open_file : open_cluster)(invocation, namespace, error);
    if (inquest) {
        inquest->stuck_after = stuck_after;
    }
    return inquest;
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    ReportStyle style;
    Error error;
    if (!cli_report_style(invocation, &style, &error)) {
        return cli_fail(&error);
    }
    Text namespace = {0};
    Text target = invocation->arguments.count ? invocation->arguments.items[0] : TEXT("");
    if (invocation->arguments.count > 1) {
        target = text_format(arena, "%.*s/%.*s", TEXT_ARG(target), TEXT_ARG(invocation->arguments.items[1]));
    }
    Inquest *inquest = cli_open_inquest(invocation, &namespace, &error);
    if (!inquest || !inquest_ask(inquest, target, namespace, &error)) {
        return cli_fail(&error);
    }
    const Findings *findings = &inquest->findings;
    bool is_wrong = findings_count(findings, SEVERITY_ERROR) || findings_count(findings, SEVERITY_WARNING);
    Value *more = value_new_map(arena);
    value_set(arena, more, "examined", value_new_integer(arena, (int64_t)inquest->examined));
    value_set(arena, more, "unread", inquest->bundle.failures);
    Text ending = text_format(arena,
                              is_wrong ? "Looked at %zu object%s of %.*s.%s"
                                       : "Looked at %zu object%s: nothing is wrong with %.*s.%s",
                              inquest->examined, text_plural(inquest->examined), TEXT_ARG(inquest->subject),
                              cli_unread_sentence(inquest));
    Buffer output = {.arena = arena};
    style.redactor = inquest->redactor;
    report_findings(&output, style, findings, more);
    report_summary(&output, style, findings, ending.data);
    cli_print(buffer_text(&output));
    return is_wrong ? EXIT_FOUND : EXIT_CLEAN;
}

const Command why_command = {
    .name = "why",
    .usage = "[NAME | KIND/NAME]",
    .summary = "name the root cause of whatever is not ready",
    .description =
        "Follows owners, selectors and references down to the deepest cause, whoever installed the\n"
        "objects. It takes a release, an object, the namespace (no argument) or the cluster (-A).",
    .examples = "refit why shop -n prod\n"
                "refit why deployment/web\n"
                "refit why -A\n"
                "refit why --from support.tar.gz",
    .most_arguments = 2,
    .groups = {&why_flags, &all_namespaces_flags, &cluster_flags, &output_flags},
    .run = run,
};
