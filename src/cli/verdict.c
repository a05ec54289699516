#include "cli/common.h"

const FlagGroup verdict_flags = {
    "Findings",
    (const Flag[]){
        {"allow", 0, "RULE[:KIND/NAME]", "go on in spite of a finding"},
        {"strict", 0, NULL, "warnings count as errors"},
        {0},
    },
};

bool cli_read_verdict(const Invocation *invocation, Verdict *verdict, Error *error) {
    *verdict = (Verdict){.strict = flag_on(invocation, "strict")};
    Texts lists = flag_texts(invocation, "allow");
    for (size_t index = 0; index < lists.count; index++) {
        Text entry;
        while (text_next(&lists.items[index], ',', &entry)) {
            if (!verdict_allow(invocation->arena, verdict, entry, error)) {
                return error_wrap(error, "--allow");
            }
        }
    }
    return true;
}

// These may hold a password, and a suggested command is printed.
static bool is_private(const Flag *flag) {
    return text_starts_with(text_of(flag->name), TEXT("set")) ||
           text_among(text_of(flag->name), "password token post-renderer-args");
}

static Text without_login(Arena *arena, Text word) {
    Text scheme;
    Text rest;
    size_t sign = text_cut(word, TEXT("://"), &scheme, &rest)
                      ? text_find_last(text_slice(rest, 0, text_find(rest, TEXT("/"))), TEXT("@"))
                      : TEXT_NOT_FOUND;
    return sign == TEXT_NOT_FOUND
               ? word
               : text_format(arena, "%.*s://...%.*s", TEXT_ARG(scheme), TEXT_ARG(text_from(rest, sign)));
}

Text cli_command_line(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Buffer line = {.arena = arena};
    const char *command = invocation->command->name;
    buffer_format(&line, "refit %s", text_is(text_of(command), "plan") ? "apply" : command);
    for (size_t index = 0; index < invocation->arguments.count; index++) {
        buffer_format(&line, " %s",
                      text_shell_word(arena, without_login(arena, invocation->arguments.items[index])).data);
    }
    for (size_t index = 0; index < invocation->flags.count; index++) {
        GivenFlag given = invocation->flags.items[index];
        const Flag *flag = given.flag;
        if (text_among(text_of(flag->name), "output color dry-run")) {
            continue;
        }
        Text name =
            flag->letter ? text_format(arena, "-%c", flag->letter) : text_format(arena, "--%s", flag->name);
        Text value =
            is_private(flag) ? TEXT("...") : text_shell_word(arena, without_login(arena, given.value));
        if (flag->argument || !text_is(value, "true")) {
            buffer_format(&line, " %s%c%s", name.data, flag->argument ? ' ' : '=', value.data);
        } else {
            buffer_format(&line, " %s", name.data);
        }
    }
    return buffer_text(&line);
}
