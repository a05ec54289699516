#include "cli/nodes.h"

#include "base/interrupt.h"
#include "cli/progress.h"
#include "report/changes.h"
#include "rollout/nodes.h"

#include <inttypes.h>

static bool read_amount(const Invocation *invocation, const char *name, Value **amount, Error *error) {
    Text given = flag_text(invocation, name);
    Text digits = text_without_suffix(given, TEXT("%"));
    int64_t number = 0;
    if (!flag_given(invocation, name)) {
        return true;
    }
    if (!text_to_integer(digits, &number) || number < 0 || number > INT32_MAX) {
        return error_set(error, "--%s takes a number or a percentage, not \"%.*s\"", name, TEXT_ARG(given));
    }
    *amount = digits.length < given.length && number ? value_new_string(invocation->arena, given)
                                                     : value_new_integer(invocation->arena, number);
    return true;
}

static bool read_options(const Invocation *invocation, NodesOptions *options, Error *error) {
    *options = (NodesOptions){.query.name = invocation->arguments.items[1],
                              .pool = flag_text(invocation, "pool"),
                              .template_settings = flag_texts(invocation, "template-set"),
                              .variable_settings = flag_texts(invocation, "set-variable"),
                              .timeout = MACHINE_TIMEOUT,
                              .replaces_stuck = flag_given(invocation, "replace-stuck")};
    return nodes_target_version(invocation, true, &options->version, error) &&
           read_amount(invocation, "max-surge", &options->max_surge, error) &&
           read_amount(invocation, "max-unavailable", &options->max_unavailable, error) &&
           read_amount(invocation, "control-plane-max-surge", &options->control_plane_max_surge, error) &&
           flag_duration(invocation, "timeout", &options->timeout, error) &&
           flag_duration(invocation, "stuck-after", &options->query.stuck_after, error) &&
           flag_duration(invocation, "replace-stuck", &options->query.stuck_after, error);
}

static void print_plan(Buffer *output, ReportStyle style, const NodesPlan *plan) {
    Arena *arena = plan->arena;
    size_t replaced = 0;
    for (size_t index = 0; index < plan->legs.count; index++) {
        const Leg *leg = &plan->legs.items[index];
        report_print(output, style, COLOR_BOLD, "%zu. %s", index + 1,
                     object_id_describe(arena, leg->object->id).data);
        if (text_equal(leg->from, plan->options->version)) {
            report_print(output, style, COLOR_NONE, " asks for %.*s already\n", TEXT_ARG(leg->from));
        } else {
            report_print(output, style, COLOR_NONE, " %.*s -> %.*s\n", TEXT_ARG(leg->from),
                         TEXT_ARG(plan->options->version));
        }
        if (leg->template) {
            report_print(output, style, COLOR_GREEN, "   creates %s first\n",
                         object_id_describe(arena, leg->template->change.id).data);
        }
        if (leg->replaced.count) {
            report_print(output, style, COLOR_NONE, "   replaces %s\n",
                         texts_abridge(arena, &leg->replaced).data);
        }
        if (leg->replaced.count && is_pool(leg->object->id)) {
            report_print(output, style, COLOR_DIM,
                         "   with at most %" PRId64 " extra and %" PRId64 " missing\n",
                         pool_max_surge(leg->object), pool_max_unavailable(leg->object));
        }
        replaced += leg->replaced.count;
    }
    report_print(output, style, COLOR_NONE,
                 "%zu machine%s to replace; at most %" PRId64 " will exist at once.\n\n", replaced,
                 text_plural(replaced), plan->most_machines);
}

static Value *plan_to_value(const NodesPlan *plan) {
    Arena *arena = plan->arena;
    Value *steps = value_new_list(arena);
    for (size_t index = 0; index < plan->legs.count; index++) {
        const Leg *leg = &plan->legs.items[index];
        Value *step = value_new_map(arena);
        value_set(arena, step, "object",
                  object_id_to_value(arena, leg->object->id, leg->object->api_version));
        value_set_text(arena, step, "from", leg->from);
        value_set_text(arena, step, "to", plan->options->version);
        value_set_text(arena, step, "template", pool_template(leg->object).name);
        value_set(arena, step, "replaces", value_new_texts(arena, &leg->replaced));
        value_push(arena, steps, step);
    }
    Value *value = value_new_map(arena);
    value_set(arena, value, "changes",
              report_changes_value(arena, (ReportStyle){.format = REPORT_JSON, .redactor = plan->redactor},
                                   &plan->changes, NULL));
    value_set(arena, value, "steps", steps);
    value_set(arena, value, "mostMachines", value_new_integer(arena, plan->most_machines));
    return value;
}

// For people, the plan and its findings come before the run, and only the run's findings after it.
static ExitStatus carry_out(const Invocation *invocation, ReportStyle style, NodesPlan *plan,
                            Buffer *output) {
    Arena *arena = plan->arena;

    if (style.format == REPORT_TEXT) {
        report_findings(output, style, &plan->findings, NULL);
        cli_print(buffer_text(output));
        output->length = 0;
        plan->findings = (Findings){.arena = arena};
    }
    if (plan->changes.count && !cli_confirm(invocation, "Upgrade the cluster?")) {
        nodes_print(output, style, &plan->findings, plan_to_value(plan), "Nothing was changed.");
        return EXIT_FOUND;
    }
    interrupt_catch();
    Milliseconds started = clock_steady();
    Text reason = {0};
    bool succeeded = nodes_run(plan, cli_progress_new(invocation), &reason);
    Text ending =
        succeeded
            ? text_format(arena, "Every machine of %.*s runs %.*s (%s).",
                          TEXT_ARG(text_or(plan->options->pool, plan->fleet->name)),
                          TEXT_ARG(plan->options->version),
                          duration_format(arena, clock_steady() - started).data)
            : text_format(
                  arena,
                  "Stopped%s%.*s. The controllers go on with what was written; so does the same command.",
                  reason.length ? ": " : "", TEXT_ARG(reason));
    Value *more = plan_to_value(plan);
    value_set(arena, more, "succeeded", value_new_boolean(arena, succeeded));
    nodes_print(output, style, &plan->findings, more, ending.data);
    return succeeded ? EXIT_CLEAN : EXIT_FOUND;
}

ExitStatus nodes_upgrade_run(const Invocation *invocation, ReportStyle style) {
    NodesOptions options;
    Connection connection;
    Verdict verdict;
    Error error;
    if (!read_options(invocation, &options, &error) || !cli_read_verdict(invocation, &verdict, &error) ||
        !cli_connect(invocation, &connection, &error)) {
        return cli_fail(&error);
    }
    options.query.namespace = connection.namespace;
    SCRATCH(arena);
    NodesPlan plan = {
        .arena = arena, .api = connection.api, .discovery = connection.discovery, .options = &options};
    if (!nodes_plan(&plan, &error)) {
        return cli_fail(&error);
    }
    Buffer output = {.arena = arena};
    style.redactor = plan.redactor;
    if (style.format == REPORT_TEXT) {
        print_plan(&output, style, &plan);
    }
    bool passes = verdict_passes(&verdict, &plan.findings);
    if (passes && !flag_on(invocation, "dry-run")) {
        return carry_out(invocation, style, &plan, &output);
    }
    nodes_print(&output, style, &plan.findings, plan_to_value(&plan), "Nothing was changed.");
    return passes ? EXIT_CLEAN : EXIT_FOUND;
}
