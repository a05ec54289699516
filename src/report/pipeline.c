#include "report/pipeline.h"

#include <ctype.h>

static Text full_message(Arena *arena, const Finding *finding) {
    Buffer message = {.arena = arena};
    buffer_add(&message, finding->message);
    for (size_t index = 0; index < finding->evidence.count; index++) {
        buffer_format(&message, "\n%.*s", TEXT_ARG(finding->evidence.items[index]));
    }
    if (finding->fix.length) {
        buffer_format(&message, "\nfix: %.*s", TEXT_ARG(finding->fix));
    }
    return buffer_text(&message);
}

// Both formats match paths against the repository's, which have no "./".
static Text plain_path(Location location) {
    return text_without_prefix(location.file->path, TEXT("./"));
}

static Text file_uri(Arena *arena, Text path) {
    Buffer uri = {.arena = arena};
    buffer_add_string(&uri, text_starts_with(path, TEXT("/")) ? "file://" : "");
    for (size_t index = 0; index < path.length; index++) {
        unsigned char byte = (unsigned char)path.data[index];
        buffer_format(&uri, isalnum(byte) || (byte && strchr("/-._~", byte)) ? "%c" : "%%%02X", byte);
    }
    return buffer_text(&uri);
}

// Gives the map that it added to a new list under `key`.
static Value *add_only_item(Arena *arena, Value *map, const char *key) {
    Value *list = value_new_list(arena);
    value_push(arena, list, value_new_map(arena));
    value_set(arena, map, key, list);
    return list->items[0];
}

static void add_location(Arena *arena, Value *result, const char *key, Location location) {
    if (!location.file) {
        return;
    }
    Value *place = value_ensure_map(arena, add_only_item(arena, result, key), "physicalLocation");
    value_set_text(arena, value_ensure_map(arena, place, "artifactLocation"), "uri",
                   file_uri(arena, plain_path(location)));
    value_set(arena, value_ensure_map(arena, place, "region"), "startLine",
              value_new_integer(arena, location.line ? location.line : 1));
}

static Value *sarif_result(Arena *arena, const Finding *finding) {
    Value *result = value_new_map(arena);
    value_set_text(arena, result, "ruleId", text_of(finding->rule));
    value_set_text(arena, result, "level", text_of(severity_name(finding->severity)));
    value_set_text(arena, value_ensure_map(arena, result, "message"), "text", full_message(arena, finding));
    add_location(arena, result, "locations", finding->location);
    add_location(arena, result, "relatedLocations", finding->related);
    if (finding->allowed) {
        value_set_text(arena, add_only_item(arena, result, "suppressions"), "kind", TEXT("external"));
    }
    return result;
}

static Value *sarif_rule(Arena *arena, ReportStyle style, const char *id) {
    Value *rule = value_new_map(arena);
    Text summary = text_of(style.rule_summary ? style.rule_summary(id) : NULL);
    value_set_text(arena, rule, "id", text_of(id));
    value_set_text(arena, value_ensure_map(arena, rule, "shortDescription"), "text",
                   text_or(summary, text_of(id)));
    value_set_text(arena, value_ensure_map(arena, rule, "help"), "text",
                   text_format(arena, "Run: refit explain %s", id));
    return rule;
}

void report_sarif(Buffer *output, ReportStyle style, const Findings *findings) {
    SCRATCH(scratch);
    Value *results = value_new_list(scratch);
    Value *rules = value_new_list(scratch);
    Table seen = {.arena = scratch};
    for (size_t index = 0; index < findings->count; index++) {
        const Finding *finding = findings->items[index];
        value_push(scratch, results, sarif_result(scratch, finding));
        if (table_add(&seen, text_of(finding->rule))) {
            value_push(scratch, rules, sarif_rule(scratch, style, finding->rule));
        }
    }
    Value *log = value_new_map(scratch);
    value_set_text(scratch, log, "$schema", TEXT("https://json.schemastore.org/sarif-2.1.0.json"));
    value_set_text(scratch, log, "version", TEXT("2.1.0"));
    Value *run = add_only_item(scratch, log, "runs");
    Value *driver = value_ensure_map(scratch, run, "tool.driver");
    value_set_text(scratch, driver, "name", TEXT("refit"));
    value_set_text(scratch, driver, "version", TEXT(REFIT_VERSION));
    value_set(scratch, driver, "rules", rules);
    value_set(scratch, run, "results", results);
    report_json(output, log);
}

// The runner undoes exactly these, and a line break that stayed could start a command of its own.
static Text command_text(Arena *arena, Text text, const char *special) {
    Buffer escaped = {.arena = arena};
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        buffer_format(&escaped, byte && strchr(special, byte) ? "%%%02X" : "%c", byte);
    }
    return buffer_text(&escaped);
}

void report_github(Buffer *output, const Findings *findings) {
    SCRATCH(scratch);
    ReportStyle plain = {0};
    for (size_t index = 0; index < findings->count; index++) {
        const Finding *finding = findings->items[index];
        bool mild = finding->allowed || finding->severity == SEVERITY_NOTE;
        report_print(output, plain, COLOR_NONE, "::%s ", mild ? "notice" : severity_name(finding->severity));
        if (finding->location.file) {
            report_print(output, plain, COLOR_NONE, "file=%s,line=%u,",
                         command_text(scratch, plain_path(finding->location), "%\r\n:,").data,
                         finding->location.line ? finding->location.line : 1);
        }
        report_print(output, plain, COLOR_NONE, "title=%s%s::%s\n",
                     command_text(scratch, text_of(finding->rule), "%\r\n:,").data,
                     finding->allowed ? " (allowed)" : "",
                     command_text(scratch, full_message(scratch, finding), "%\r\n").data);
    }
}
