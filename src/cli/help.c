#include "cli/help.h"

enum {
    HELP_COLUMN = 36
};

static void add_indented(Buffer *output, const char *text) {
    Text rest = text_of(text);
    Text line;
    while (text_next(&rest, '\n', &line)) {
        buffer_format(output, "  %.*s\n", TEXT_ARG(line));
    }
}

static void add_entry(Buffer *output, Text term, const char *help) {
    if (term.length + 2 > HELP_COLUMN) {
        buffer_format(output, "  %s\n", term.data);
        term = TEXT("");
    }
    buffer_format(output, "  %-*s%s\n", HELP_COLUMN, term.data, help);
}

void help_overview(Buffer *output, const Command *const *commands, size_t count) {
    buffer_add_string(output,
                      "refit upgrades what runs on Kubernetes, and says what will break before it writes.\n\n"
                      "Usage:\n  refit COMMAND [flags]\n\nCommands:\n");
    for (size_t index = 0; index < count; index++) {
        Text term = text_format(output->arena, "%s %s", commands[index]->name, commands[index]->usage);
        add_entry(output, term, commands[index]->summary);
    }
    buffer_add_string(output, "\nExamples:\n"
                              "  refit check v2/ --from v1/\n"
                              "  refit apply shop v2/ -n shop\n\n"
                              "Exit status: 0 success, 1 something is wrong, 2 it could not run.\n"
                              "Run refit COMMAND --help for a command's flags and examples.\n");
}

Text help_flag_term(Arena *arena, const Flag *flag) {
    Text letter = flag->letter ? text_format(arena, "-%c,", flag->letter) : TEXT("");
    return text_format(arena, "%-4s--%s %s", letter.data, flag->name, flag->argument ? flag->argument : "");
}

Text help_flag_text(Arena *arena, const Flag *flag) {
    return text_format(arena, flag->alias ? "%s (also --%s)" : "%s", flag->help, flag->alias);
}

static void add_group(Buffer *output, const FlagGroup *group) {
    bool titled = false;
    for (const Flag *flag = group->flags; flag->name; flag++) {
        if (!flag->help || flag->refusal) {
            continue;
        }
        if (!titled) {
            buffer_format(output, "\n%s:\n", group->title);
            titled = true;
        }
        add_entry(output, help_flag_term(output->arena, flag), help_flag_text(output->arena, flag).data);
    }
}

void help_command(Buffer *output, const Command *command) {
    buffer_format(output, "%s\n\nUsage:\n  refit %s %s%s[flags]\n\nExamples:\n",
                  command->description ? command->description : command->summary, command->name,
                  command->usage, *command->usage ? " " : "");
    add_indented(output, command->examples);
    for (const FlagGroup *const *group = command->groups; *group; group++) {
        add_group(output, *group);
    }
}
