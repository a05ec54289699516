#include "report/report.h"

#include "base/unicode.h"

// Besides control characters, those that reorder text could make a line read as something else.
static bool is_unsafe(Rune point) {
    return (point < ' ' && point != '\n' && point != '\t') || (point >= 0x7F && point < 0xA0) ||
           (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

static void add_safely(Buffer *output, Text text) {
    while (text.length) {
        Rune point = rune_next(&text);
        if (is_unsafe(point)) {
            buffer_format(output, point < 0x100 ? "\\x%02x" : "\\u%04x", (unsigned)point);
        } else {
            buffer_add_rune(output, point);
        }
    }
}

void report_print(Buffer *output, ReportStyle style, Color color, const char *format, ...) {
    static const char *const codes[] = {"", "1", "2", "31", "32", "33", "34"};
    SCRATCH(scratch);
    va_list arguments;
    va_start(arguments, format);
    Text text = text_format_list(scratch, format, arguments);
    va_end(arguments);
    if (!style.color || color == COLOR_NONE) {
        add_safely(output, text);
        return;
    }
    Text line = text_without_suffix(text, TEXT("\n"));
    buffer_format(output, "\x1b[%sm", codes[color]);
    add_safely(output, line);
    buffer_add_string(output, line.length < text.length ? "\x1b[0m\n" : "\x1b[0m");
}

enum {
    MOST_COLUMNS = 16
};

void report_table(Buffer *output, ReportStyle style, const ReportRows *rows) {
    SCRATCH(scratch);
    size_t widths[MOST_COLUMNS] = {0};
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t column = 0; column < rows->items[row].count && column < MOST_COLUMNS; column++) {
            size_t width = rune_count(rows->items[row].items[column]);
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t row = 0; row < rows->count; row++) {
        Buffer line = {.arena = scratch};
        for (size_t column = 0; column < rows->items[row].count && column < MOST_COLUMNS; column++) {
            Text cell = rows->items[row].items[column];
            buffer_add(&line, text_replace(scratch, cell, TEXT("\n"), TEXT(" ")));
            buffer_add_repeated(&line, ' ', widths[column] - rune_count(cell) + 2);
        }
        while (line.length && line.data[line.length - 1] == ' ') {
            line.length--;
        }
        report_print(output, style, row ? COLOR_NONE : COLOR_BOLD, "%s\n", buffer_text(&line).data);
    }
}

void report_add_row(Arena *arena, ReportRows *rows, const Text *cells, size_t count) {
    Texts row = {0};
    for (size_t index = 0; index < count; index++) {
        VECTOR_PUSH(arena, &row, cells[index]);
    }
    VECTOR_PUSH(arena, rows, row);
}
