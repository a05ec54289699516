#include "cli/nodes.h"

#include "cli/why.h"
#include "report/fleet.h"
#include "rollout/fleet_read.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[2J"

static Findings findings_of(Arena *arena, const FleetView *view) {
    Findings findings = {.arena = arena};
    for (size_t index = 0; index < view->explanation.causes.count; index++) {
        // That a pool is rolling stands in its table.
        if (view->explanation.causes.items[index]->finding->severity != SEVERITY_NOTE) {
            VECTOR_PUSH(arena, &findings, view->explanation.causes.items[index]->finding);
        }
    }
    return findings;
}

static bool is_over(Arena *arena, const FleetView *view) {
    for (size_t index = 0; index < view->fleets.count; index++) {
        if (!health_is_settled(fleet_health(arena, view->fleets.items[index]))) {
            return false;
        }
    }
    return true;
}

static bool overflows_terminal(const FleetView *view) {
    const size_t headings = 3;
    size_t lines = 0;
    for (size_t index = 0; index < view->fleets.count; index++) {
        const Fleet *fleet = view->fleets.items[index];
        lines += headings;
        for (size_t item = 0; item < fleet->pools.count; item++) {
            lines += headings + fleet->pools.items[item]->machines.count;
        }
    }
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && lines >= size.ws_row;
}

static ExitStatus print_view(Arena *arena, ReportStyle style, const FleetView *view, bool is_brief) {
    Buffer output = {.arena = arena};
    Value *more = value_new_map(arena);
    Value *clusters = value_new_list(arena);
    value_set(arena, more, "clusters", clusters);
    for (size_t index = 0; index < view->fleets.count; index++) {
        if (style.format == REPORT_TEXT) {
            report_fleet(&output, style, view->fleets.items[index], is_brief);
        } else {
            value_push(arena, clusters, fleet_to_value(arena, view->fleets.items[index]));
        }
    }
    Findings findings = findings_of(arena, view);
    const char *ending = findings.count         ? ""
                         : is_over(arena, view) ? "No rollout is under way."
                                                : "The rollout is under way, and nothing is stuck.";
    nodes_print(&output, style, &findings, more,
                view->is_stale ? "The cluster is out of reach; this is how it last was." : ending);
    return findings.count ? EXIT_FOUND : EXIT_CLEAN;
}

// Changes when there is news, and not as time passes.
static Text digest(Arena *arena, const FleetView *view) {
    Buffer buffer = {.arena = arena};
    for (size_t index = 0; index < view->fleets.count; index++) {
        const Fleet *fleet = view->fleets.items[index];
        for (size_t item = 0; item < fleet->pools.count; item++) {
            const Pool *pool = fleet->pools.items[item];
            buffer_add(&buffer, pool_health(arena, pool).detail);
            for (size_t machine = 0; machine < pool->machines.count; machine++) {
                buffer_add(&buffer, pool->machines.items[machine].object->id.name);
                buffer_add(&buffer, machine_phase(&pool->machines.items[machine]));
            }
        }
    }
    buffer_format(&buffer, "%zu %d", findings_of(arena, view).count, view->is_stale);
    return buffer_text(&buffer);
}

// A terminal is redrawn; elsewhere a table follows each change, and JSON comes once, at the end.
static ExitStatus watch_fleets(const Inquest *inquest, Api *api, ReportStyle style, FleetQuery query,
                               Milliseconds timeout) {
    SCRATCH(watches);
    FleetWatch *watch =
        fleet_watch_new(watches, api, inquest->bundle.snapshot->discovery, inquest->redactor, query);
    bool redraws = style.format == REPORT_TEXT && isatty(STDOUT_FILENO);
    Buffer shown = {.arena = watches};
    Milliseconds started = clock_steady();
    while (true) {
        SCRATCH(scratch);
        FleetView view = fleet_watch_next(scratch, watch);
        bool is_late = timeout && clock_steady() - started > timeout;
        if (!view.is_whole && !is_late) {
            continue;
        }
        // A log gets a table for every change, which for a large cluster would be mostly the same lines.
        bool is_brief = redraws ? overflows_terminal(&view) : shown.length && !is_over(scratch, &view);
        Text news = digest(scratch, &view);
        cli_print(text_of(redraws ? CLEAR_SCREEN : ""));
        if (is_over(scratch, &view) || is_late) {
            return print_view(scratch, style, &view, is_brief) == EXIT_CLEAN && is_over(scratch, &view)
                       ? EXIT_CLEAN
                       : EXIT_FOUND;
        }
        if (redraws || (style.format == REPORT_TEXT && !text_equal(news, buffer_text(&shown)))) {
            print_view(scratch, style, &view, is_brief);
            (void)fflush(stdout);
        }
        shown.length = 0;
        buffer_add(&shown, news);
    }
}

ExitStatus nodes_status_run(const Invocation *invocation, ReportStyle style) {
    Arena *arena = invocation->arena;
    Invocation unnamed = *invocation;
    unnamed.arguments.count = 0;
    FleetQuery query = {.name = invocation->arguments.count > 1 ? invocation->arguments.items[1] : TEXT("")};
    Milliseconds timeout = 0;
    Error error;
    const Inquest *inquest = flag_duration(invocation, "timeout", &timeout, &error)
                                 ? cli_open_inquest(&unnamed, &query.namespace, &error)
                                 : NULL;
    if (!inquest) {
        return cli_fail(&error);
    }
    query.stuck_after = inquest->stuck_after;
    style.redactor = inquest->redactor;
    Api *api = inquest->api;
    FleetView view = fleet_view(arena, inquest->bundle.snapshot, inquest->redactor, &query);
    if (api && !fleet_look(arena, api, inquest->bundle.snapshot, inquest->redactor, &query, &view, &error)) {
        return cli_fail(&error);
    }
    if (!view.fleets.count) {
        error_set(&error, "there is no Cluster API cluster%s%.*s%s%.*s", query.name.length ? " " : "",
                  TEXT_ARG(query.name), query.namespace.length ? " in the namespace " : "",
                  TEXT_ARG(query.namespace));
        return cli_fail(&error);
    }
    return api && flag_on(invocation, "watch") ? watch_fleets(inquest, api, style, query, timeout)
                                               : print_view(arena, style, &view, false);
}
