#include "cli/airgap.h"

#include "source/git.h"

#include <stdlib.h>
#include <unistd.h>

#define BAR_WIDTH 24
#define LINE_INTERVAL SECONDS(5)

static ExitStatus conclude(const Invocation *invocation, const Releases *releases, const Findings *findings) {
    Buffer output = {.arena = invocation->arena};
    Redactor *redactor = redactor_new(invocation->arena);
    for (size_t index = 0; index < releases->count; index++) {
        redactor_add_release(redactor, releases->items[index]);
    }
    ReportStyle style = cli_progress_style(invocation);
    style.redactor = redactor;
    report_findings(&output, style, findings, NULL);
    cli_print_progress(buffer_text(&output));
    return findings_count(findings, SEVERITY_ERROR) ? EXIT_FOUND : EXIT_CLEAN;
}

ExitStatus airgap_load(const Invocation *invocation, const SourceRequest *request, Releases *releases) {
    Findings findings = {.arena = invocation->arena};
    Error error;
    return source_load(invocation->arena, request, releases, &findings, &error)
               ? conclude(invocation, releases, &findings)
               : cli_fail(&error);
}

ExitStatus airgap_load_earlier(const Invocation *invocation, const SourceRequest *request,
                               Releases *releases) {
    Findings findings = {.arena = invocation->arena};
    Error error;
    if (!flag_given(invocation, "from")) {
        return EXIT_CLEAN;
    }
    if (!source_load_earlier(invocation->arena, request, flag_text(invocation, "from"), releases, &findings,
                             &error)) {
        return cli_fail(&error);
    }
    // Its own faults are past, and matter only where they hide objects.
    for (size_t index = 0; index < releases->count; index++) {
        if (releases->items[index]->incomplete) {
            return conclude(invocation, releases, &findings);
        }
    }
    return EXIT_CLEAN;
}

Text airgap_size(Arena *arena, uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++) {
        amount /= 1024;
    }
    return text_format(arena, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
}

typedef struct Bar {
    Meter meter; // first, so that a Meter is its Bar
    bool on_terminal;
    bool drawn;
    const char *activity;
    Milliseconds started; // the activity
    Milliseconds printed;
} Bar;

static void show(void *meter) {
    SCRATCH(scratch);
    Bar *bar = meter;
    Milliseconds now = clock_steady();
    if (bar->activity != bar->meter.activity) {
        bar->activity = bar->meter.activity;
        bar->started = now - 100;
    }
    if (!bar->on_terminal && now - bar->printed < LINE_INTERVAL) {
        return;
    }
    uint64_t total = bar->meter.total ? bar->meter.total : 1;
    uint64_t done = bar->meter.done < total ? bar->meter.done : total;
    Buffer line = {.arena = scratch};
    buffer_format(&line, "%s%s ", bar->on_terminal ? "\r\033[K" : "", bar->activity);
    if (bar->on_terminal) {
        size_t filled = (size_t)(done * BAR_WIDTH / total);
        buffer_add_byte(&line, '[');
        buffer_add_repeated(&line, '=', filled);
        buffer_add_repeated(&line, ' ', BAR_WIDTH - filled);
        buffer_add_string(&line, "] ");
    }
    buffer_format(&line, "%s of %s, %s/s%s", airgap_size(scratch, done).data,
                  airgap_size(scratch, total).data,
                  airgap_size(scratch, done * 1000 / (uint64_t)(now - bar->started)).data,
                  bar->on_terminal ? "" : "\n");
    cli_print_progress(buffer_text(&line));
    bar->printed = now;
    bar->drawn = bar->on_terminal;
}

Meter *airgap_meter(const Invocation *invocation) {
    Bar *bar = ARENA_NEW(invocation->arena, Bar);
    bar->meter.show = show;
    bar->on_terminal = isatty(STDERR_FILENO) && !text_is(text_of(getenv("TERM")), "dumb");
    bar->printed = clock_steady();
    return &bar->meter;
}

void airgap_meter_end(Meter *meter) {
    if (((Bar *)meter)->drawn) {
        cli_print_progress(TEXT("\r\033[K"));
    }
}
