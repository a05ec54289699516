// Renders results into a buffer; src/cli prints it.
#pragma once

#include "base/buffer.h"
#include "kube/redact.h"

typedef enum ReportFormat {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_SARIF,
    REPORT_GITHUB,
    REPORT_HTML, // for a plan alone: see report/page.h
} ReportFormat;

typedef struct ReportStyle {
    ReportFormat format;
    bool color;
    const Redactor *redactor;                    // hides these secrets wherever they turn up; may be NULL
    const char *(*rule_summary)(const char *id); // for SARIF; it and its answer may be NULL
} ReportStyle;

typedef enum Color {
    COLOR_NONE,
    COLOR_BOLD,
    COLOR_DIM,
    COLOR_RED,
    COLOR_GREEN,
    COLOR_YELLOW,
    COLOR_BLUE,
} Color;

// Every piece of text for a terminal goes through this, so that control characters never reach it.
// Line breaks in the format are kept; those in the arguments too.
PRINTF_LIKE(4) void report_print(Buffer *output, ReportStyle style, Color color, const char *format, ...);

// In any format, the most severe first. JSON gives one object: "findings", then the members of `more`,
// which may be NULL and which other formats ignore.
void report_findings(Buffer *output, ReportStyle style, const Findings *findings, const Value *more);

// "1 error, 2 warnings." and `ending`, for the formats that people read.
void report_summary(Buffer *output, ReportStyle style, const Findings *findings, const char *ending);

// Indented, with a closing line break.
void report_json(Buffer *output, const Value *value);

// Aligned columns. The first row is the heading.
typedef VECTOR(Texts) ReportRows;

void report_table(Buffer *output, ReportStyle style, const ReportRows *rows);
void report_add_row(Arena *arena, ReportRows *rows, const Text *cells, size_t count);
