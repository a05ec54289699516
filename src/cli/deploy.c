#include "cli/deploy.h"

#include "base/interrupt.h"
#include "cli/progress.h"
#include "cli/rollout_flags.h"
#include "report/page.h"
#include "rollout/rollout.h"

#include <inttypes.h>

// Helm shows no sign of life, so waiting long for it would most often be waiting for the dead.
#define HELM_PATIENCE SECONDS(15)

const FlagGroup hook_flags = {"Charts",
                              (const Flag[]){{"no-hooks", 0, NULL, "do not run the chart's hooks"}, {0}}};

typedef struct Deploy {
    const Invocation *invocation;
    Connection connection;
    ReportStyle style;
    RolloutOptions options;
    Progress *progress;
    Milliseconds started;
    size_t shown; // findings that have been printed
    Text ending;
    Value *rollback; // how the rollback after a failure went
} Deploy;

History *cli_find_release(const Invocation *invocation, Histories *histories, Text namespace, Error *error) {
    Text name = invocation->arguments.items[0];
    History *history = histories_find(histories, name, namespace, error);
    if (history && !history->records.count) {
        error_set(error, "there is no release %.*s in namespace %.*s; `refit list -A` shows all",
                  TEXT_ARG(name), TEXT_ARG(namespace));
        return NULL;
    }
    return history;
}

static bool is_recorded(const Part *part) {
    return part->record && value_at(part->record->secret, "metadata.uid");
}

static void print_findings(Deploy *deploy, Plan *plan, Buffer *output) {
    Findings rest = {plan->arena, plan->findings.items + deploy->shown, plan->findings.count - deploy->shown};
    Value *more = value_new_map(plan->arena);
    if (deploy->style.format == REPORT_JSON) {
        const Part *head = plan_head(plan);
        const Record *record = is_recorded(head) ? head->record : history_last(head->history);
        value_set(plan->arena, more, "changes",
                  report_changes_value(plan->arena, deploy->style, &plan->changes, plan->schemas));
        value_set(plan->arena, more, "release",
                  record ? record_summary(plan->arena, record) : value_new_null(plan->arena));
        value_set_text(plan->arena, more, "summary", deploy->ending);
        if (deploy->rollback) {
            value_set(plan->arena, more, "rollback", deploy->rollback);
        }
    }
    report_findings(output, deploy->style, &rest, more);
    deploy->shown = plan->findings.count;
}

// Other formats are one document, which comes at the end.
static void print_plan(Deploy *deploy, Plan *plan) {
    SCRATCH(scratch);
    Buffer output = {.arena = scratch};
    if (deploy->style.format == REPORT_TEXT) {
        report_changes(&output, deploy->style, &plan->changes, plan->schemas);
        print_findings(deploy, plan, &output);
        cli_print(buffer_text(&output));
    }
}

static ExitStatus finish(Deploy *deploy, Plan *plan, bool succeeded, Text ending) {
    SCRATCH(scratch);
    Buffer output = {.arena = scratch};
    deploy->ending = redact_text(scratch, plan->redactor, ending);
    print_findings(deploy, plan, &output);
    report_summary(&output, deploy->style, &plan->findings, text_string(scratch, deploy->ending));
    cli_print(buffer_text(&output));
    return succeeded ? EXIT_CLEAN : EXIT_FOUND;
}

static ExitStatus finish_with_page(const Deploy *deploy, Plan *plan, bool passes) {
    const Release *release = plan_head(plan)->release;
    cli_print(page_of_plan(plan->arena, &(PagePlan){.name = release->name,
                                                    .namespace = release->namespace,
                                                    .server = api_server(plan->api),
                                                    .command = deploy->options.command,
                                                    .time = api_time(plan->api),
                                                    .passes = passes,
                                                    .changes = &plan->changes,
                                                    .schemas = plan->schemas,
                                                    .findings = &plan->findings,
                                                    .redactor = plan->redactor}));
    return passes ? EXIT_CLEAN : EXIT_FOUND;
}

static ExitStatus finish_success(Deploy *deploy, Plan *plan) {
    static const char *const verbs[] = {"Installed", "Upgraded", "Rolled back", "Uninstalled"};
    Arena *arena = plan->arena;
    const Part *head = plan_head(plan);
    const Record *record = head->record ? head->record : history_last(head->history);
    Text notes =
        head->record && head->operation != OPERATION_UNINSTALL ? text_trim(head->release->notes) : TEXT("");
    if (notes.length && deploy->style.format == REPORT_TEXT && !flag_on(deploy->invocation, "hide-notes")) {
        Buffer output = {.arena = arena};
        report_print(&output, deploy->style, COLOR_NONE, "\n%.*s\n\n",
                     TEXT_ARG(redact_text(arena, plan->redactor, notes)));
        cli_print(buffer_text(&output));
    }
    Text revision = head->operation == OPERATION_UNINSTALL
                        ? TEXT("")
                        : text_format(arena, ", revision %" PRId64, record->revision);
    return finish(deploy, plan, true,
                  text_format(arena, "%s %.*s%.*s: %s, in %s%s.",
                              head->record ? verbs[head->operation] : "Nothing to change in",
                              TEXT_ARG(record->name), TEXT_ARG(revision),
                              report_change_counts(arena, &plan->changes, true).data,
                              duration_format(arena, clock_steady() - deploy->started).data,
                              deploy->options.no_wait ? ", without waiting" : ""));
}

// A first install that fails is uninstalled. Its history stays, since it holds the diagnosis.
static Text roll_back(Deploy *deploy, Plan *failed) {
    Arena *arena = failed->arena;
    const Part *head = plan_head(failed);
    RolloutOptions *options = ARENA_NEW(arena, RolloutOptions);
    *options = deploy->options;
    options->keep_data = options->keep_history = true;
    options->verdict.strict = options->cleanup_on_fail = false;
    options->description = TEXT("");
    options->command = text_format(arena, "refit rollback %.*s -n %.*s", TEXT_ARG(head->release->name),
                                   TEXT_ARG(text_shell_word(arena, head->release->namespace)));
    Plan *plan = plan_new(arena, failed->api, failed->discovery, options);
    bool uninstalls = head->operation == OPERATION_INSTALL;
    deploy->progress->say(deploy->progress,
                          uninstalls ? TEXT("uninstalling the failed release") : TEXT("rolling back"));
    Error error = {0};
    History *history = histories_get(plan->histories, head->release->name, head->release->namespace,
                                     head->release->format, &error);
    bool planned = history && (uninstalls ? plan_uninstall(plan, history, &error)
                                          : plan_rollback(plan, history, 0, &error));
    Outcome outcome = planned && plan_passes(plan) ? rollout_run(plan, deploy->progress)
                                                   : (Outcome){.reason = text_of(error.message)};
    deploy->rollback = value_new_map(arena);
    value_set(arena, deploy->rollback, "succeeded", value_new_boolean(arena, outcome.succeeded));
    for (size_t index = 0; !outcome.succeeded && index < plan->findings.count; index++) {
        Finding *finding = plan->findings.items[index];
        if (finding->severity == SEVERITY_ERROR && !finding->allowed) {
            redact_finding(plan->redactor, finding);
            finding->message = text_format(arena, "in the rollback, %.*s", TEXT_ARG(finding->message));
            VECTOR_PUSH(arena, &failed->findings, finding);
        }
    }
    if (!outcome.succeeded) {
        return text_format(arena, " The rollback failed too%s%.*s.", outcome.reason.length ? ": " : "",
                           TEXT_ARG(outcome.reason));
    }
    value_set(arena, deploy->rollback, "restored", value_new_integer(arena, plan_head(plan)->restores));
    return uninstalls ? TEXT(" It was uninstalled again, apart from its data and its history.")
                      : text_format(arena, " Rolled back to revision %" PRId64 ", which is healthy again.",
                                    plan_head(plan)->restores);
}

static ExitStatus finish_failure(Deploy *deploy, Plan *plan, const Outcome *outcome) {
    Arena *arena = plan->arena;
    const Part *head = plan_head(plan);
    if (deploy->style.format == REPORT_TEXT) {
        Buffer output = {.arena = arena};
        buffer_add_byte(&output, '\n');
        print_findings(deploy, plan, &output);
        report_done_changes(&output, deploy->style, &plan->changes);
        cli_print(buffer_text(&output));
    }
    Buffer ending = {.arena = arena};
    if (is_recorded(head)) {
        buffer_format(&ending, "Revision %" PRId64 " of %.*s failed", head->record->revision,
                      TEXT_ARG(head->release->name));
    } else {
        buffer_format(&ending,
                      head->record ? "No object of %.*s was changed"
                                   : "Nothing was to change, but %.*s is not healthy",
                      TEXT_ARG(head->release->name));
    }
    buffer_format(&ending, "%s%.*s.", outcome->reason.length ? ": " : "", TEXT_ARG(outcome->reason));
    if (is_recorded(head) && flag_on(deploy->invocation, "rollback-on-failure") && !interrupt_requested()) {
        buffer_add(&ending, roll_back(deploy, plan));
    }
    return finish(deploy, plan, false, buffer_text(&ending));
}

// Says whether the lock has come free, so that the plan is out of date.
static bool await_lock(const Deploy *deploy, Plan *plan) {
    const Part *part = rollout_locked_part(plan);
    if (!part) {
        return false;
    }
    Milliseconds patience = deploy->options.timeout;
    if (!part->facts.lock.has_heartbeat) {
        bool allowed = verdict_allows(&deploy->options.verdict, "release-locked", (ObjectId){0});
        patience = allowed ? 0 : patience < HELM_PATIENCE ? patience : HELM_PATIENCE;
    }
    if (rollout_await_lock(part->history, deploy->started + patience, deploy->progress)) {
        return true;
    }
    // Nothing allows writing beside a run that is known to be alive.
    plan->hopeless |= part->facts.lock.has_heartbeat;
    return false;
}

// Says whether to plan again.
static bool attempt(Deploy *deploy, Planner *planner, bool only_plans, ExitStatus *status) {
    SCRATCH(arena);
    Plan *plan = plan_new(arena, deploy->connection.api, deploy->connection.discovery, &deploy->options);
    Error error;
    if (!planner(deploy->invocation, plan, deploy->connection.namespace, &error)) {
        *status = cli_fail(&error);
        return false;
    }
    if (!plan->parts.count || (!only_plans && await_lock(deploy, plan))) {
        return plan->parts.count != 0;
    }
    bool passes = plan_passes(plan);
    deploy->style.redactor = plan->redactor;
    deploy->shown = 0;
    print_plan(deploy, plan);
    Text counts = report_change_counts(arena, &plan->changes, false);
    if (deploy->style.format == REPORT_HTML) {
        *status = finish_with_page(deploy, plan, passes);
    } else if (only_plans) {
        *status = finish(deploy, plan, passes, text_format(arena, "Plan: %s.", counts.data));
    } else if (plan->hopeless && verdict_passes(&deploy->options.verdict, &plan->findings)) {
        *status = finish(deploy, plan, false, TEXT("Nothing was changed: --allow cannot get past this."));
    } else if (!passes ||
               (plan_writes(plan) &&
                !cli_confirm(deploy->invocation, text_format(arena, "%s. Go on?", counts.data).data))) {
        *status = finish(deploy, plan, false, TEXT("Nothing was changed."));
    } else {
        if (plan_writes(plan)) {
            interrupt_catch();
        }
        Outcome outcome = rollout_run(plan, deploy->progress);
        if (plan->raced && !interrupt_requested()) {
            return true;
        }
        *status = outcome.succeeded ? finish_success(deploy, plan) : finish_failure(deploy, plan, &outcome);
    }
    return false;
}

ExitStatus cli_deploy(const Invocation *invocation, Planner *planner, bool only_plans) {
    Deploy deploy = {
        .invocation = invocation, .progress = cli_progress_new(invocation), .started = clock_steady()};
    Error error;
    only_plans = only_plans || flag_on(invocation, "dry-run");
    if (!release_name_check(invocation->arguments.items[0], &error) ||
        !(only_plans ? cli_plan_style : cli_report_style)(invocation, &deploy.style, &error) ||
        !cli_rollout_options(invocation, &deploy.options, &error) ||
        !cli_connect(invocation, &deploy.connection, &error)) {
        return cli_fail(&error);
    }
    ExitStatus status = EXIT_CLEAN;
    while (attempt(&deploy, planner, only_plans, &status)) {
    }
    return status;
}
