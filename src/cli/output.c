#include "cli/common.h"

#include "check/rule.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const FlagGroup output_flags = {
    "Output",
    (const Flag[]){
        {"output", 'o', "FORMAT", "text or json; for findings also sarif or github; for a plan also html",
         .choices = "text json sarif github html"},
        {"color", 0, "WHEN", "auto, always or never; auto honours NO_COLOR", "colour",
         .choices = "auto always never"},
        {0},
    },
};

static int output_failure;

static bool wants_color(const Invocation *invocation, int descriptor) {
    Text when = flag_text(invocation, "color");
    if (text_among(when, "always never")) {
        return text_is(when, "always");
    }
    return isatty(descriptor) && !text_of(getenv("NO_COLOR")).length &&
           !text_is(text_of(getenv("TERM")), "dumb");
}

static const char *rule_summary(const char *id) {
    const Rule *rule = rules_find(text_of(id));
    return rule ? rule->summary : NULL;
}

static bool read_style(const Invocation *invocation, ReportFormat last, ReportStyle *style, Error *error) {
    static const char *const names[] = {"text", "json", "sarif", "github", "html"};
    if (!text_among(text_or(flag_text(invocation, "color"), TEXT("auto")), "auto always never")) {
        return error_set(error, "--color takes auto, always or never");
    }
    Text name = text_or(flag_text(invocation, "output"), TEXT("text"));
    for (size_t format = REPORT_TEXT; format <= last; format++) {
        if (text_is(name, names[format])) {
            *style = (ReportStyle){(ReportFormat)format,
                                   format == REPORT_TEXT && wants_color(invocation, STDOUT_FILENO),
                                   .rule_summary = rule_summary};
            return true;
        }
    }
    Texts others = {0};
    for (size_t format = REPORT_TEXT; format < last; format++) {
        VECTOR_PUSH(invocation->arena, &others, text_of(names[format]));
    }
    return error_set(error, "%s has no output format \"%.*s\"; it has %s and %s", invocation->command->name,
                     TEXT_ARG(name), text_join(invocation->arena, &others, TEXT(", ")).data, names[last]);
}

bool cli_plan_style(const Invocation *invocation, ReportStyle *style, Error *error) {
    return read_style(invocation, REPORT_HTML, style, error);
}

bool cli_report_style(const Invocation *invocation, ReportStyle *style, Error *error) {
    return read_style(invocation, REPORT_GITHUB, style, error);
}

bool cli_plain_style(const Invocation *invocation, ReportStyle *style, Error *error) {
    return read_style(invocation, REPORT_JSON, style, error);
}

ReportStyle cli_progress_style(const Invocation *invocation) {
    return (ReportStyle){REPORT_TEXT, wants_color(invocation, STDERR_FILENO)};
}

void cli_print(Text text) {
    if (fwrite(text_data(text), 1, text.length, stdout) != text.length || fflush(stdout) != 0) {
        output_failure = errno;
    }
}

void cli_print_progress(Text text) {
    (void)fwrite(text_data(text), 1, text.length, stderr);
}

void cli_print_json(Arena *arena, const Value *value) {
    Buffer output = {.arena = arena};
    report_json(&output, value);
    cli_print(buffer_text(&output));
}

ExitStatus cli_fail(const Error *error) {
    SCRATCH(scratch);
    Buffer output = {.arena = scratch};
    ReportStyle plain = {0};
    Location location = location_resolve(error->location);
    report_print(&output, plain, COLOR_NONE, "refit: ");
    if (location.file) {
        report_print(&output, plain, COLOR_NONE,
                     location.line ? "%.*s:%u: " : "%.*s: ", TEXT_ARG(location.file->path), location.line);
    }
    report_print(&output, plain, COLOR_NONE, "%s\n", error->message);
    cli_print_progress(buffer_text(&output));
    return EXIT_NOT_RUN;
}

ExitStatus cli_finish(ExitStatus status) {
    // A reader that left early, such as `head`, changes nothing about the outcome.
    if (!output_failure || output_failure == EPIPE) {
        return status;
    }
    Error error;
    error_set(&error, "cannot write the output: %s", strerror(output_failure));
    return cli_fail(&error);
}
