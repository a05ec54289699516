#include "cli/progress.h"

#include "base/unicode.h"
#include "cli/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

// A log says that a wait goes on, without filling up.
#define REMIND_EVERY SECONDS(30)
#define QUIET_FOR (SECONDS(1) / 4)

enum {
    MOST_ROWS = 8
};

typedef struct Told {
    uint64_t detail;
    Milliseconds when;
} Told;

typedef struct Display {
    Progress progress;
    Arena *arena;
    ReportStyle style;
    bool redraws;
    Buffer block; // what is drawn below the last line
    size_t rows;
    Table causes;
    Table waits;
} Display;

static void erase(Display *display, Buffer *output) {
    if (display->rows) {
        buffer_format(output, "\x1b[%zuA\x1b[J", display->rows);
    }
}

static void print_above(Display *display, Text text) {
    SCRATCH(scratch);
    Buffer output = {.arena = scratch};
    erase(display, &output);
    buffer_add(&output, text);
    buffer_add(&output, buffer_text(&display->block));
    cli_print_progress(buffer_text(&output));
}

static void say(Progress *progress, Text line) {
    SCRATCH(scratch);
    Display *display = (Display *)progress;
    Buffer output = {.arena = scratch};
    report_print(&output, display->style, COLOR_NONE, "%.*s\n", TEXT_ARG(line));
    print_above(display, buffer_text(&output));
}

// Counts and ages in a message change while the cause stays the same.
static void cause(Progress *progress, const Finding *finding) {
    SCRATCH(scratch);
    Display *display = (Display *)progress;
    ObjectId about = finding->chain.count ? finding->chain.items[0] : finding->object;
    Text key = text_format(scratch, "%s %s %d", finding->rule, object_id_key(scratch, about).data,
                           finding->evidence.count != 0);
    if (table_get(&display->causes, key)) {
        return;
    }
    table_add(&display->causes, text_copy(display->arena, key));
    Buffer output = {.arena = scratch};
    report_print(&output, display->style, COLOR_YELLOW, "held back [%s]: ", finding->rule);
    report_print(&output, display->style, COLOR_NONE, "%.*s\n", TEXT_ARG(finding->message));
    for (size_t index = 0; index < finding->evidence.count; index++) {
        report_print(&output, display->style, COLOR_DIM, "  %.*s\n",
                     TEXT_ARG(finding->evidence.items[index]));
    }
    print_above(display, buffer_text(&output));
}

static Text describe(Arena *arena, const Waiting *waiting) {
    return text_format(arena, "waiting for %s (%s)%s%.*s", object_id_describe(arena, waiting->id).data,
                       duration_format(arena, waiting->waited).data, waiting->detail.length ? ": " : "",
                       TEXT_ARG(waiting->detail));
}

// A row that wrapped would not be erased. Characters from the Hangul block on may take two columns.
static void add_row(Display *display, Color color, Text text, size_t columns) {
    SCRATCH(scratch);
    Buffer safe = {.arena = scratch};
    report_print(&safe, (ReportStyle){0}, COLOR_NONE, "%.*s", TEXT_ARG(text));
    text = buffer_text(&safe);
    Text rest = text;
    for (size_t used = 0;
         rest.length && used + 2 < columns && rest.data[0] != '\n' && rest.data[0] != '\t';) {
        used += rune_next(&rest) < 0x1100 ? 1 : 2;
    }
    report_print(&display->block, display->style, color, "%.*s\n",
                 TEXT_ARG(text_slice(text, 0, text.length - rest.length)));
    display->rows++;
}

static void redraw(Display *display, const ProgressView *view) {
    SCRATCH(scratch);
    struct winsize size = {0};
    size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    Buffer output = {.arena = scratch};
    erase(display, &output);
    display->block.length = 0;
    display->rows = 0;
    for (size_t index = 0; index < view->count && index < MOST_ROWS; index++) {
        add_row(display, COLOR_YELLOW, describe(scratch, &view->waiting[index]), columns);
    }
    if (view->total) {
        add_row(
            display, COLOR_DIM,
            text_format(scratch, "%zu of %zu steps done, %zu awaited", view->done, view->total, view->count),
            columns);
    }
    buffer_add(&output, buffer_text(&display->block));
    cli_print_progress(buffer_text(&output));
}

static void log_wait(Display *display, const Waiting *waiting) {
    SCRATCH(scratch);
    Told *told = object_table_get(&display->waits, waiting->id);
    if (!told) {
        told = ARENA_NEW(display->arena, Told);
        object_table_put(&display->waits, waiting->id, told);
    }
    uint64_t detail = table_hash(waiting->detail);
    if (detail != told->detail || clock_steady() - told->when > REMIND_EVERY) {
        *told = (Told){detail, clock_steady()};
        say(&display->progress, describe(scratch, waiting));
    }
}

static void view(Progress *progress, const ProgressView *view) {
    Display *display = (Display *)progress;
    if (display->redraws) {
        redraw(display, view);
        return;
    }
    for (size_t index = 0; index < view->count; index++) {
        if (view->waiting[index].waited >= QUIET_FOR) {
            log_wait(display, &view->waiting[index]);
        }
    }
}

Progress *cli_progress_new(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Display *display = ARENA_NEW(arena, Display);
    *display = (Display){.progress = {say, cause, view},
                         .arena = arena,
                         .style = cli_progress_style(invocation),
                         .redraws = isatty(STDERR_FILENO) && !text_is(text_of(getenv("TERM")), "dumb"),
                         .block = {.arena = arena},
                         .causes = {.arena = arena},
                         .waits = {.arena = arena}};
    return &display->progress;
}

bool cli_confirm(const Invocation *invocation, const char *question) {
    if (flag_on(invocation, "yes") || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO)) {
        return true;
    }
    char answer[16] = "";
    cli_print_progress(text_format(invocation->arena, "%s [y/N] ", question));
    return fgets(answer, sizeof(answer), stdin) &&
           text_among(text_lower(invocation->arena, text_trim(text_of(answer))), "y yes");
}
