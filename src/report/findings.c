#include "report/report.h"

#include "base/unicode.h"
#include "report/excerpt.h"
#include "report/pipeline.h"
#include "value/json.h"

typedef struct Printer {
    Arena *arena;
    Buffer *output;
    ReportStyle style;
    Excerpts excerpts;
} Printer;

static Color severity_color(const Finding *finding) {
    static const Color colors[] = {COLOR_BLUE, COLOR_YELLOW, COLOR_RED};
    return finding->allowed ? COLOR_YELLOW : colors[finding->severity];
}

// Lines after the first are indented as far as the first one's text.
static void print_hanging(Printer *printer, const char *heading, Text text) {
    Text line;
    for (bool first = true; text_next(&text, '\n', &line); first = false) {
        report_print(printer->output, printer->style, COLOR_BOLD, "  %*s", (int)strlen(heading),
                     first ? heading : "");
        report_print(printer->output, printer->style, COLOR_NONE, "%.*s\n", TEXT_ARG(line));
    }
}

// The key or word at the column, or with no column all of the line.
static Text marked_part(Text line, uint32_t column) {
    Text part = column ? line : text_trim(line);
    for (uint32_t skipped = 1; skipped < column && part.length; skipped++) {
        rune_next(&part);
    }
    if (!column) {
        return part;
    }
    return text_without_suffix(text_slice(part, 0, text_find(part, TEXT(" "))), TEXT(":"));
}

static void print_place(Printer *printer, const Finding *finding, Location location, Text label) {
    if (!location.file) {
        return;
    }
    report_print(printer->output, printer->style, COLOR_BLUE, "  --> ");
    report_print(printer->output, printer->style, COLOR_NONE, location.line ? "%.*s:%u" : "%.*s",
                 TEXT_ARG(location.file->path), location.line);
    Text line =
        object_id_is(finding->object, "Secret") ? TEXT("") : excerpt_line(&printer->excerpts, location);
    if (!line.length || redact_text(printer->arena, printer->style.redactor, line).data != line.data) {
        report_print(printer->output, printer->style, COLOR_NONE, "%s%.*s\n", label.length ? ": " : "",
                     TEXT_ARG(label));
        return;
    }
    line = text_replace(printer->arena, line, TEXT("\t"), TEXT(" "));
    Text part = marked_part(line, location.column);
    Text number = text_format(printer->arena, "%2u", location.line);
    Buffer marks = {.arena = printer->arena};
    buffer_add_repeated(&marks, ' ', rune_count((Text){line.data, (size_t)(part.data - line.data)}));
    buffer_add_repeated(&marks, '^', part.length ? rune_count(part) : 1);
    report_print(printer->output, printer->style, COLOR_BLUE, "\n%*s |\n%s | ", (int)number.length, "",
                 number.data);
    report_print(printer->output, printer->style, COLOR_NONE, "%s\n", line.data);
    report_print(printer->output, printer->style, COLOR_BLUE, "%*s | ", (int)number.length, "");
    report_print(printer->output, printer->style, severity_color(finding), "%s%s%.*s\n",
                 buffer_text(&marks).data, label.length ? " " : "", TEXT_ARG(label));
}

static void print_finding(Printer *printer, const Finding *finding) {
    report_print(printer->output, printer->style, severity_color(finding), "%s[%s]",
                 finding->allowed ? "allowed" : severity_name(finding->severity), finding->rule);
    Text message = text_replace(printer->arena, finding->message, TEXT("\n"), TEXT("\n    "));
    report_print(printer->output, printer->style, COLOR_BOLD, ": %s\n", message.data);
    print_place(printer, finding, finding->location, finding->label);
    print_place(printer, finding, finding->related, finding->related_label);
    Texts chain = {0};
    for (size_t index = 0; index < finding->chain.count; index++) {
        VECTOR_PUSH(printer->arena, &chain, object_id_describe(printer->arena, finding->chain.items[index]));
    }
    if (chain.count > 1) {
        print_hanging(printer, "chain: ", text_join(printer->arena, &chain, TEXT("\n-> ")));
    }
    print_hanging(printer, "evidence: ", text_join(printer->arena, &finding->evidence, TEXT("\n")));
    print_hanging(printer, "fix: ", finding->fix);
    buffer_add_byte(printer->output, '\n');
}

void report_json(Buffer *output, const Value *value) {
    json_write(output, value, (JsonStyle){.indent = 2});
    buffer_add_byte(output, '\n');
}

static void write_json(Buffer *output, const Findings *findings, const Value *more) {
    Value *result = value_new_map(findings->arena);
    value_set(findings->arena, result, "findings", findings_to_value(findings->arena, findings));
    for (size_t index = 0; index < value_member_count(more); index++) {
        value_put(findings->arena, result, more->members[index].key, more->members[index].value);
    }
    report_json(output, result);
}

void report_findings(Buffer *output, ReportStyle style, const Findings *findings, const Value *more) {
    SCRATCH(scratch);
    Findings sorted = {.arena = scratch};
    for (size_t index = 0; index < findings->count; index++) {
        redact_finding(style.redactor, findings->items[index]);
        VECTOR_PUSH(scratch, &sorted, findings->items[index]);
    }
    VECTOR_SORT(&sorted, finding_compare_severity);
    Printer printer = {scratch, output, style, {.files = {.arena = scratch}}};
    switch (style.format) {
    case REPORT_JSON:
        write_json(output, &sorted, more);
        break;
    case REPORT_SARIF:
        report_sarif(output, style, &sorted);
        break;
    case REPORT_GITHUB:
        report_github(output, &sorted);
        break;
    default:
        for (size_t index = 0; index < sorted.count; index++) {
            print_finding(&printer, sorted.items[index]);
        }
    }
}

void report_summary(Buffer *output, ReportStyle style, const Findings *findings, const char *ending) {
    if (style.format == REPORT_JSON || style.format == REPORT_SARIF) {
        return;
    }
    SCRATCH(scratch);
    Texts counts = {0};
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_WARNING; severity--) {
        size_t count = findings_count(findings, (Severity)severity);
        if (count) {
            VECTOR_PUSH(scratch, &counts,
                        text_format(scratch, "%zu %s%s", count, severity_name((Severity)severity),
                                    text_plural(count)));
        }
    }
    Text line = text_format(scratch, "%s%s%s", text_join(scratch, &counts, TEXT(", ")).data,
                            counts.count ? ". " : "", ending);
    report_print(output, style, COLOR_BOLD, "%.*s\n", TEXT_ARG(text_trim(line)));
}
