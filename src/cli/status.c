#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/progress.h"
#include "cli/rollout_flags.h"
#include "rollout/rollout.h"
#include "rollout/standing.h"

#include <inttypes.h>

static const FlagGroup status_flags = {
    "Watching",
    (const Flag[]){
        {"watch", 'w', NULL, "follow the release until it is ready or has failed"},
        {"timeout", 0, "DURATION", "how long to watch (default: 5m)"},
        {"no-fail-fast", 0, NULL, "watch until the timeout, even what will not heal"},
        {0},
    },
};

typedef struct Status {
    const Invocation *invocation;
    Connection connection;
    RolloutOptions options;
} Status;

static Plan *compare(Arena *arena, const Status *status, Error *error) {
    Plan *plan = plan_new(arena, status->connection.api, status->connection.discovery, &status->options);
    History *history =
        cli_find_release(status->invocation, plan->histories, status->connection.namespace, error);
    return history && plan_status(plan, history, error) ? plan : NULL;
}

// Another run may be writing the release, so this looks again until that one has ended too. Gives the plan
// whose findings hold the causes of a failure, or else one that is up to date.
static Plan *watch(Arena *arena, const Status *status, Outcome *outcome, Error *error) {
    Progress *progress = cli_progress_new(status->invocation);
    Milliseconds deadline = clock_steady() + status->options.timeout;
    for (;;) {
        Plan *plan = compare(arena, status, error);
        *outcome = plan ? rollout_run(plan, progress) : (Outcome){0};
        if (!outcome->succeeded) {
            return plan;
        }
        const Part *locked = rollout_locked_part(plan);
        if (!locked || !rollout_await_lock(locked->history, deadline, progress)) {
            return compare(arena, status, error);
        }
    }
}

static Text readiness(Arena *arena, const Value *member) {
    return text_format(arena, "%" PRId64 "/%" PRId64, value_integer_at(member, "ready", 0),
                       value_integer_at(member, "objects", 0));
}

static Text age(Arena *arena, const Value *member, Milliseconds now) {
    return duration_format(arena, now - time_parse(value_text_at(member, "updated")));
}

static void print_components(Buffer *output, ReportStyle style, const Value *components, Milliseconds now) {
    Arena *arena = output->arena;
    ReportRows rows = {0};
    const Text none = TEXT("-");
    const Text heading[] = {TEXT("COMPONENT"), TEXT("NAMESPACE"), TEXT("WANTED"), TEXT("RUNNING"),
                            TEXT("STATE"),     TEXT("READY"),     TEXT("AGE")};
    report_add_row(arena, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < value_length(components); index++) {
        const Value *component = components->items[index];
        bool exists = value_at(component, "updated") != NULL;
        const Text cells[] = {value_text_at(component, "name"),
                              value_text_at(component, "namespace"),
                              text_or(value_text_at(component, "wanted"), none),
                              text_or(value_text_at(component, "running"), none),
                              value_text_at(component, "state"),
                              exists ? readiness(arena, component) : none,
                              exists ? age(arena, component, now) : none};
        report_add_row(arena, &rows, cells, COUNT_OF(cells));
    }
    report_table(output, style, &rows);
    buffer_add_byte(output, '\n');
}

static void print_members(Buffer *output, ReportStyle style, const Value *members, Milliseconds now) {
    Arena *arena = output->arena;
    ReportRows rows = {0};
    const Text heading[] = {TEXT("RELEASE"), TEXT("NAMESPACE"), TEXT("CHART"),
                            TEXT("STATUS"),  TEXT("READY"),     TEXT("AGE")};
    report_add_row(arena, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < value_length(members); index++) {
        const Value *member = members->items[index];
        const Text cells[] = {value_text_at(member, "name"),  value_text_at(member, "namespace"),
                              value_text_at(member, "chart"), value_text_at(member, "status"),
                              readiness(arena, member),       age(arena, member, now)};
        report_add_row(arena, &rows, cells, COUNT_OF(cells));
    }
    report_table(output, style, &rows);
    buffer_add_byte(output, '\n');
}

// Objects that are ready as soon as they exist are only counted.
static void print_objects(Buffer *output, ReportStyle style, const Value *objects) {
    Arena *arena = output->arena;
    ReportRows rows = {0};
    const Text heading[] = {TEXT("OBJECT"), TEXT("HEALTH"), TEXT("DETAIL")};
    report_add_row(arena, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < value_length(objects); index++) {
        const Value *entry = objects->items[index];
        ObjectId id = object_id_from_value(value_at(entry, "object"));
        const Text cells[] = {object_id_describe(arena, id), value_text_at(entry, "health"),
                              value_text_at(entry, "detail")};
        if (cells[2].length || (health_is_judged(id) && !object_id_is(id, KIND_DEFINITION))) {
            report_add_row(arena, &rows, cells, COUNT_OF(cells));
        }
    }
    if (rows.count > 1) {
        report_table(output, style, &rows);
        buffer_add_byte(output, '\n');
    }
}

static Text summarize(Arena *arena, const Value *standing, Milliseconds now) {
    const Value *release = value_at(standing, "release");
    const Value *objects = value_at(standing, "objects");
    size_t ready = 0;
    for (size_t index = 0; index < value_length(objects); index++) {
        ready += text_among(value_text_at(objects->items[index], "health"), "ready held");
    }
    return text_format(arena, "Revision %" PRId64 " of %.*s is %.*s (%s old); %zu of %zu objects are ready.",
                       value_integer_at(release, "revision", 0), TEXT_ARG(value_text_at(release, "name")),
                       TEXT_ARG(value_text_at(release, "status")), age(arena, release, now).data, ready,
                       value_length(objects));
}

static ExitStatus run(const Invocation *invocation) {
    SCRATCH(arena);
    Status status = {invocation};
    ReportStyle style;
    Error error;
    if (!cli_report_style(invocation, &style, &error) ||
        !cli_rollout_options(invocation, &status.options, &error) ||
        !cli_connect(invocation, &status.connection, &error)) {
        return cli_fail(&error);
    }
    Outcome outcome = {.succeeded = true};
    Plan *plan = flag_on(invocation, "watch") ? watch(arena, &status, &outcome, &error)
                                              : compare(arena, &status, &error);
    if (!plan) {
        return cli_fail(&error);
    }
    if (outcome.succeeded) {
        standing_diagnose(plan);
    }
    Value *standing = standing_value(arena, plan);
    Milliseconds now = api_time(plan->api);
    Buffer output = {.arena = arena};
    style.redactor = plan->redactor;
    if (style.format == REPORT_TEXT && value_at(standing, "components")) {
        print_components(&output, style, value_at(standing, "components"), now);
    } else if (style.format == REPORT_TEXT && value_at(standing, "releases")) {
        print_members(&output, style, value_at(standing, "releases"), now);
    }
    if (style.format == REPORT_TEXT) {
        print_objects(&output, style, value_at(standing, "objects"));
    }
    report_findings(&output, style, &plan->findings, standing);
    report_summary(&output, style, &plan->findings, summarize(arena, standing, now).data);
    cli_print(buffer_text(&output));
    return outcome.succeeded && standing_is_good(plan) && plan_passes(plan) ? EXIT_CLEAN : EXIT_FOUND;
}

const Command status_command = {
    .name = "status",
    .usage = "NAME",
    .summary = "show a release's health, and where the cluster differs from it",
    .description =
        "Compares the last revision with the cluster, and names the cause of whatever is not ready.\n"
        "It exits with 1 unless the release is deployed, whole, unchanged and healthy.",
    .examples = "refit status shop\n"
                "refit status shop --watch",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&status_flags, &cluster_flags, &output_flags},
    .run = run,
};
