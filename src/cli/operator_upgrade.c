#include "cli/operator.h"

#include "base/interrupt.h"
#include "cli/image_flags.h"
#include "cli/progress.h"
#include "rollout/operator_upgrade.h"

#define DEFAULT_TIMEOUT SECONDS(600)

static bool prepare(const Invocation *invocation, OperatorUpgrade *upgrade, Error *error) {
    Arena *arena = invocation->arena;
    if (invocation->arguments.count != 2 || flag_given(invocation, "from")) {
        error_set(error, "usage: refit operator upgrade SUBSCRIPTION [--channel NAME] [--source NAME]");
        return false;
    }
    Text name = invocation->arguments.items[1];
    Connection connection;
    *upgrade = (OperatorUpgrade){.arena = arena,
                                 .channel = flag_text(invocation, "channel"),
                                 .source = OLM_ID("CatalogSource", flag_text(invocation, "source-namespace"),
                                                  flag_text(invocation, "source")),
                                 .catalogs = flag_texts(invocation, "catalog"),
                                 .timeout = DEFAULT_TIMEOUT,
                                 .fail_fast = !flag_on(invocation, "no-fail-fast"),
                                 .progress = cli_progress_new(invocation)};
    if (!cli_read_verdict(invocation, &upgrade->verdict, error) ||
        !cli_image_options(invocation, true, &upgrade->images, error) ||
        !flag_duration(invocation, "timeout", &upgrade->timeout, error) ||
        !operator_reach_registries(invocation, &upgrade->request, error) ||
        !cli_connect(invocation, &connection, error)) {
        return false;
    }
    upgrade->api = connection.api;
    upgrade->discovery = connection.discovery;
    upgrade->id =
        OLM_ID("Subscription", connection.namespace, text_without_prefix(name, TEXT("subscription/")));
    return operator_upgrade_check(upgrade, error);
}

// People see the route and its findings before they are asked, and afterwards only what is new.
static size_t show_plan(const OperatorUpgrade *upgrade, ReportStyle style, Text package) {
    if (style.format != REPORT_TEXT) {
        return 0;
    }
    Buffer output = {.arena = upgrade->arena};
    operator_print_route(&output, style, package, &upgrade->route, NULL);
    report_findings(&output, style, &upgrade->findings, NULL);
    cli_print(buffer_text(&output));
    return upgrade->findings.count;
}

static void show_result(const OperatorUpgrade *upgrade, ReportStyle style, Text package, size_t shown) {
    Arena *arena = upgrade->arena;
    Findings later = {.arena = arena};
    for (size_t index = shown; index < upgrade->findings.count; index++) {
        VECTOR_PUSH(arena, &later, upgrade->findings.items[index]);
    }
    Value *more = operator_route_to_value(arena, package, &upgrade->route, NULL);
    value_set_text(arena, more, "installed", upgrade->installed ? upgrade->installed->id.name : TEXT(""));
    Buffer output = {.arena = arena};
    report_findings(&output, style, &later, more);
    report_summary(&output, style, &upgrade->findings, text_string(arena, upgrade->outcome));
    cli_print(buffer_text(&output));
}

ExitStatus operator_upgrade_command(const Invocation *invocation) {
    OperatorUpgrade upgrade = {0};
    ReportStyle style;
    Error error;
    if (!cli_report_style(invocation, &style, &error) || !prepare(invocation, &upgrade, &error)) {
        return cli_fail(&error);
    }
    style.redactor = upgrade.redactor;
    Text package = value_text_at(upgrade.subscription->value, "spec.name");
    bool succeeded = verdict_passes(&upgrade.verdict, &upgrade.findings) && upgrade.installed;
    size_t shown = show_plan(&upgrade, style, package);
    upgrade.outcome = TEXT("Nothing was changed.");
    if (succeeded && !flag_on(invocation, "dry-run")) {
        succeeded = !operator_upgrade_writes(&upgrade) || cli_confirm(invocation, "Upgrade?");
        interrupt_catch();
        succeeded = succeeded && operator_upgrade_run(&upgrade);
    }
    show_result(&upgrade, style, package, shown);
    return succeeded ? EXIT_CLEAN : EXIT_FOUND;
}
