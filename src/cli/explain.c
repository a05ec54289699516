#include "check/rule.h"
#include "cli/commands.h"
#include "cli/common.h"

enum {
    TERMINAL_WIDTH = 100,
    PAGE_WIDTH = 120
};

static const char PAGE_HEAD[] =
    "# Rules\n\n"
    "<!-- Made by `make docs` from the texts in src/check. Edit those. -->\n\n"
    "Every finding names one of these rules; `refit explain RULE` prints the same text. [ci.md](ci.md) says how\n"
    "to accept a finding.\n\n"
    "| rule | it means |\n|---|---|\n";

static const FlagGroup explain_flags = {
    "Output",
    (const Flag[]){
        {"output", 'o', "FORMAT", "text, json or markdown"},
        {0},
    },
};

typedef VECTOR(const Rule *) Rules;

static void add_wrapped(Buffer *output, Text text, size_t width) {
    size_t column = 0;
    Text word;
    while (text_next(&text, ' ', &word)) {
        if (column) {
            column = column + 1 + word.length > width ? 0 : column + 1;
            buffer_add_byte(output, column ? ' ' : '\n');
        }
        buffer_add(output, word);
        column += word.length;
    }
    buffer_add_byte(output, '\n');
}

// An example that ends with a line break is input or output; any other is a sentence.
static void add_example(Buffer *output, Text example, size_t width) {
    if (!text_ends_with(example, TEXT("\n"))) {
        add_wrapped(output, text_format(output->arena, "Example: %.*s", TEXT_ARG(example)), width);
        return;
    }
    buffer_add_string(output, "Example:\n\n");
    Text line;
    while (text_next(&example, '\n', &line)) {
        buffer_format(output, "%s%.*s\n", line.length ? "    " : "", TEXT_ARG(line));
    }
}

static void add_body(Buffer *output, const Rule *rule, size_t width) {
    add_wrapped(output, text_of(rule->explanation), width);
    buffer_add_byte(output, '\n');
    add_example(output, text_of(rule->example), width);
    buffer_add_byte(output, '\n');
    add_wrapped(output, text_format(output->arena, "Remedy: %s", rule->remedy), width);
}

static void add_page(Buffer *output, const Rules *rules) {
    buffer_add_string(output, PAGE_HEAD);
    for (size_t index = 0; index < rules->count; index++) {
        const Rule *rule = rules->items[index];
        buffer_format(output, "| [`%s`](#%s) | %s |\n", rule->id, rule->id, rule->summary);
    }
    for (size_t index = 0; index < rules->count; index++) {
        buffer_format(output, "\n## %s\n\n", rules->items[index]->id);
        add_body(output, rules->items[index], PAGE_WIDTH);
    }
}

static void add_json(Buffer *output, const Rules *rules) {
    Arena *arena = output->arena;
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < rules->count; index++) {
        const Rule *rule = rules->items[index];
        Value *entry = value_new_map(arena);
        value_set_text(arena, entry, "id", text_of(rule->id));
        value_set_text(arena, entry, "summary", text_of(rule->summary));
        value_set_text(arena, entry, "explanation", text_of(rule->explanation));
        value_set_text(arena, entry, "example", text_of(rule->example));
        value_set_text(arena, entry, "remedy", text_of(rule->remedy));
        value_push(arena, list, entry);
    }
    Value *result = value_new_map(arena);
    value_set(arena, result, "rules", list);
    report_json(output, result);
}

static void add_list(Buffer *output, const Rules *rules) {
    ReportRows rows = {0};
    report_add_row(output->arena, &rows, (Text[]){TEXT("RULE"), TEXT("MEANING")}, 2);
    for (size_t index = 0; index < rules->count; index++) {
        const Rule *rule = rules->items[index];
        report_add_row(output->arena, &rows, (Text[]){text_of(rule->id), text_of(rule->summary)}, 2);
    }
    report_table(output, (ReportStyle){0}, &rows);
}

static int compare_ids(const void *left, const void *right) {
    return strcmp((*(const Rule *const *)left)->id, (*(const Rule *const *)right)->id);
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Text format = text_or(flag_text(invocation, "output"), TEXT("text"));
    Error error;
    const Rule *named = NULL;
    if (!text_among(format, "text json markdown")) {
        error_set(&error, "explain has no output format \"%.*s\"; it has text, json and markdown",
                  TEXT_ARG(format));
        return cli_fail(&error);
    }
    if (invocation->arguments.count && !(named = rules_require(invocation->arguments.items[0], &error))) {
        return cli_fail(&error);
    }
    Rules rules = {0};
    for (size_t index = 0; index < (named ? 1 : rules_count()); index++) {
        VECTOR_PUSH(arena, &rules, named ? named : rules_at(index));
    }
    VECTOR_SORT(&rules, compare_ids);
    Buffer output = {.arena = arena};
    if (text_is(format, "json")) {
        add_json(&output, &rules);
    } else if (text_is(format, "markdown")) {
        add_page(&output, &rules);
    } else if (named) {
        buffer_format(&output, "%s: %s\n\n", named->id, named->summary);
        add_body(&output, named, TERMINAL_WIDTH);
    } else {
        add_list(&output, &rules);
    }
    cli_print(buffer_text(&output));
    return EXIT_CLEAN;
}

const Command explain_command = {
    .name = "explain",
    .usage = "[RULE]",
    .summary = "say what a rule means, with an example and the remedy",
    .description = "Says what a rule means, with an example and the remedy. With no rule, lists them all.",
    .examples = "refit explain immutable-field\n"
                "refit explain",
    .most_arguments = 1,
    .groups = {&explain_flags},
    .run = run,
};
