#include "base/file.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "source/platform/helmfile.h"

static const FlagGroup import_flags = {
    "Importing",
    (const Flag[]){
        {"to", 0, "FILE", "write it to this new file, and not to standard output"},
        {0},
    },
};

static Value *describe(Arena *arena, const Conversion *conversion) {
    Value *omissions = value_new_list(arena);
    for (size_t index = 0; index < conversion->omissions.count; index++) {
        const Omission *omission = &conversion->omissions.items[index];
        Value *entry = value_new_map(arena);
        value_set_text(arena, entry, "message", omission->message);
        Value *source = value_ensure_map(arena, entry, "source");
        value_set_text(arena, source, "file", omission->location.file->path);
        value_set(arena, source, "line", value_new_integer(arena, omission->location.line));
        value_push(arena, omissions, entry);
    }
    Value *result = value_new_map(arena);
    value_set_text(arena, result, "platform", conversion->definition);
    value_set(arena, result, "notCarried", omissions);
    return result;
}

static void print_account(const Invocation *invocation, const Conversion *conversion) {
    Buffer output = {.arena = invocation->arena};
    ReportStyle style = cli_progress_style(invocation);
    Text target = flag_text(invocation, "to");
    if (conversion->omissions.count) {
        report_print(&output, style, COLOR_YELLOW, "Not carried over:\n");
    }
    for (size_t index = 0; index < conversion->omissions.count; index++) {
        const Omission *omission = &conversion->omissions.items[index];
        report_print(&output, style, COLOR_NONE, "  %.*s:%u: %.*s\n", TEXT_ARG(omission->location.file->path),
                     omission->location.line ? omission->location.line : 1, TEXT_ARG(omission->message));
    }
    report_print(&output, style, COLOR_BOLD, "Imported %zu component%s. %s refit update%s%.*s\n",
                 conversion->component_count, text_plural(conversion->component_count),
                 target.length ? "Next:" : "Save it as refit.yaml beside the helmfile, and run",
                 target.length ? " " : "",
                 TEXT_ARG(target.length ? text_shell_word(invocation->arena, target) : target));
    cli_print_progress(buffer_text(&output));
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Text path = invocation->arguments.items[0];
    Text target = flag_text(invocation, "to");
    Conversion conversion = {0};
    ReportStyle style;
    Error error;
    if (target.length && file_kind(target) != FILE_MISSING) {
        error_set(&error, "%.*s exists, and is not overwritten", TEXT_ARG(target));
        return cli_fail(&error);
    }
    if (!cli_plain_style(invocation, &style, &error) ||
        !helmfile_convert(arena, path, path_folder(text_or(target, path)), &conversion, &error) ||
        (target.length && !file_write(target, conversion.definition, &error))) {
        return cli_fail(&error);
    }
    if (style.format == REPORT_JSON) {
        cli_print_json(arena, describe(arena, &conversion));
        return EXIT_CLEAN;
    }
    cli_print(target.length ? TEXT("") : conversion.definition);
    print_account(invocation, &conversion);
    return EXIT_CLEAN;
}

const Command import_command = {
    .name = "import",
    .usage = "HELMFILE",
    .summary = "turn a helmfile into a refit.yaml",
    .description =
        "Converts a helmfile's releases to the components of a platform, and lists all that it could not\n"
        "carry over. The releases keep their names, so the first apply takes them as they are.",
    .examples = "refit import helmfile.yaml --to refit.yaml",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&import_flags, &output_flags},
    .run = run,
};
