#include "cli/commands.h"
#include "cli/common.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/manual.h"

// clang-format off
static const Command *const commands[] = {
    &render_command,
    &check_command,
    &plan_command,
    &apply_command,
    &status_command,
    &why_command,
    &list_command,
    &history_command,
    &rollback_command,
    &uninstall_command,
    &support_command,
    &ui_command,
    &images_command,
    &pack_command,
    &push_command,
    &update_command,
    &import_command,
    &operator_command,
    &nodes_command,
    &explain_command,
    &completion_command,
};
// clang-format on

static ExitStatus refuse_command(Arena *arena, Text word) {
    Texts names = {0};
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        VECTOR_PUSH(arena, &names, text_of(commands[index]->name));
    }
    Text nearest = text_among(word, "install upgrade") ? TEXT("apply") : texts_nearest(&names, word);
    nearest = text_is(word, "template") ? TEXT("render") : nearest;
    Error error;
    if (nearest.length) {
        error_set(&error, "there is no command \"%.*s\"; did you mean %.*s?", TEXT_ARG(word),
                  TEXT_ARG(nearest));
    } else {
        error_set(&error, "there is no command \"%.*s\"; see refit --help", TEXT_ARG(word));
    }
    return cli_fail(&error);
}

static ExitStatus show_help(Arena *arena, const Command *command, bool asked) {
    Buffer output = {.arena = arena};
    if (command) {
        help_command(&output, command);
    } else {
        help_overview(&output, commands, COUNT_OF(commands));
    }
    (asked ? cli_print : cli_print_progress)(buffer_text(&output));
    return asked ? EXIT_CLEAN : EXIT_NOT_RUN;
}

static ExitStatus run(Arena *arena, const Texts *words) {
    if (!words->count) {
        return show_help(arena, NULL, false);
    }
    if (words->count == 1 && text_among(words->items[0], "--version version")) {
        cli_print(TEXT("refit " REFIT_VERSION "\n"));
        return EXIT_CLEAN;
    }
    if (text_is(words->items[0], "__complete")) {
        Texts line = {words->items + 1, words->count - 1, words->capacity - 1};
        completion_answer(arena, commands, COUNT_OF(commands), line);
        return EXIT_CLEAN;
    }
    if (text_is(words->items[0], "help") && texts_contain(words, TEXT("--man"))) {
        Buffer output = {.arena = arena};
        manual_write(&output, commands, COUNT_OF(commands));
        cli_print(buffer_text(&output));
        return EXIT_CLEAN;
    }
    Texts rest = {0};
    Invocation invocation = {.arena = arena,
                             .command = command_take(arena, commands, COUNT_OF(commands), words, &rest)};
    if (text_is(words->items[0], "help") || texts_contain(&rest, TEXT("--help")) ||
        texts_contain(&rest, TEXT("-h"))) {
        return show_help(arena, invocation.command, true);
    }
    if (!invocation.command) {
        return refuse_command(arena, words->items[0]);
    }
    Error error;
    return invocation_parse(&invocation, &rest, &error) ? invocation.command->run(&invocation)
                                                        : cli_fail(&error);
}

int main(int count, char **arguments) {
    SCRATCH(arena);
    Texts words = {0};
    for (int index = 1; index < count; index++) {
        VECTOR_PUSH(arena, &words, text_of(arguments[index]));
    }
    return (int)cli_finish(run(arena, &words));
}
