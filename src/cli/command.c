#include "cli/command.h"

#include <stdlib.h>

typedef VECTOR(const Flag *) Flags;

// A pipeline that sets these for Helm means the same cluster and namespace when it runs refit in Helm's
// place.
static const struct {
    const char *flag;
    const char *variable;
    bool is_list;
} variables[] = {
    {"namespace", "HELM_NAMESPACE"},
    {"context", "HELM_KUBECONTEXT"},
    {"server", "HELM_KUBEAPISERVER"},
    {"token", "HELM_KUBETOKEN"},
    {"as", "HELM_KUBEASUSER"},
    {"as-group", "HELM_KUBEASGROUPS", true},
    {"certificate-authority", "HELM_KUBECAFILE"},
    {"tls-server-name", "HELM_KUBETLS_SERVER_NAME"},
    {"kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY"},
    {"history-max", "HELM_MAX_HISTORY"},
};

static const Command *find_command(const Command *const *commands, size_t count, Text name) {
    for (size_t index = 0; index < count; index++) {
        if (text_is(name, commands[index]->name)) {
            return commands[index];
        }
    }
    return NULL;
}

const Command *command_take(Arena *arena, const Command *const *commands, size_t count, const Texts *words,
                            Texts *rest) {
    const Command *command = NULL;
    for (size_t index = 0; index < words->count; index++) {
        bool may_follow = text_starts_with(words->items[0], TEXT("-")) || text_is(words->items[0], "help");
        const Command *named = !command && (index == 0 || may_follow)
                                   ? find_command(commands, count, words->items[index])
                                   : NULL;
        if (named) {
            command = named;
        } else {
            VECTOR_PUSH(arena, rest, words->items[index]);
        }
    }
    return command;
}

static Flags flags_of(const Invocation *invocation) {
    Flags flags = {0};
    for (const FlagGroup *const *group = invocation->command->groups; *group; group++) {
        for (const Flag *flag = (*group)->flags; flag->name; flag++) {
            VECTOR_PUSH(invocation->arena, &flags, flag);
        }
    }
    return flags;
}

static const Flag *find_flag(const Flags *flags, Text name, bool is_long) {
    for (size_t index = 0; index < flags->count; index++) {
        const Flag *flag = flags->items[index];
        bool named = text_is(name, flag->name) || (flag->alias && text_is(name, flag->alias));
        if (is_long ? named : name.data[0] == flag->letter) {
            return flag;
        }
    }
    return NULL;
}

static bool refuse_unknown(const Invocation *invocation, const Flags *flags, Text name, bool is_long,
                           Error *error) {
    Texts names = {0};
    for (size_t index = 0; index < flags->count; index++) {
        if (!flags->items[index]->refusal) {
            VECTOR_PUSH(invocation->arena, &names, text_of(flags->items[index]->name));
        }
    }
    Text nearest = texts_nearest(&names, name);
    const char *command = invocation->command->name;
    if (nearest.length) {
        return error_set(error, "%s has no flag --%.*s; did you mean --%.*s?", command, TEXT_ARG(name),
                         TEXT_ARG(nearest));
    }
    return error_set(error, "%s has no flag %s%.*s; see refit %s --help", command, is_long ? "--" : "-",
                     TEXT_ARG(name), command);
}

// A switch takes true or false, and whatever its `choices` name.
static bool check_switch(const Flag *flag, Text value, Error *error) {
    if (text_among(value, "true false") || (flag->choices && text_among(value, flag->choices))) {
        return true;
    }
    return error_set(error, "--%s does not take the value \"%.*s\"", flag->name, TEXT_ARG(value));
}

// Reads the flag at `*position`, and its value.
static bool parse_flag(Invocation *invocation, const Flags *flags, const Texts *words, size_t *position,
                       Error *error) {
    Text word = words->items[*position];
    bool is_long = text_starts_with(word, TEXT("--"));
    Text name = text_slice(word, 1, 2);
    Text value = text_without_prefix(text_from(word, 2), TEXT("="));
    bool has_value = is_long ? text_cut(text_from(word, 2), TEXT("="), &name, &value) : word.length > 2;
    const Flag *flag = find_flag(flags, name, is_long);
    if (!flag) {
        return refuse_unknown(invocation, flags, name, is_long, error);
    }
    if (flag->refusal) {
        return error_set(error, "--%s is not supported: %s", flag->name, flag->refusal);
    }
    if (flag->argument && !has_value && *position + 1 == words->count) {
        invocation->unfinished = flag;
        return error_set(error, "--%s needs a value: --%s %s", flag->name, flag->name, flag->argument);
    }
    if (!has_value) {
        value = flag->argument ? words->items[++*position] : TEXT("true");
    }
    VECTOR_PUSH(invocation->arena, &invocation->flags, (GivenFlag){flag, value});
    return flag->argument || check_switch(flag, value, error);
}

bool invocation_parse(Invocation *invocation, const Texts *words, Error *error) {
    Flags flags = flags_of(invocation);
    bool flags_ended = false;
    for (size_t position = 0; position < words->count; position++) {
        Text word = words->items[position];
        if (flags_ended || word.length < 2 || word.data[0] != '-') {
            VECTOR_PUSH(invocation->arena, &invocation->arguments, word);
        } else if (text_is(word, "--")) {
            flags_ended = true;
        } else if (!parse_flag(invocation, &flags, words, &position, error)) {
            return false;
        }
    }
    const Command *command = invocation->command;
    size_t count = invocation->arguments.count;
    if (count < command->least_arguments || count > command->most_arguments) {
        return error_set(error, "too %s arguments; usage: refit %s %s",
                         count < command->least_arguments ? "few" : "many", command->name, command->usage);
    }
    return true;
}

static Texts texts_from_environment(const Invocation *invocation, const char *name) {
    Texts values = {0};
    for (size_t index = 0; index < COUNT_OF(variables); index++) {
        Text rest =
            text_of(strcmp(variables[index].flag, name) == 0 ? getenv(variables[index].variable) : NULL);
        for (Text value; text_next(&rest, variables[index].is_list ? ',' : '\0', &value);) {
            VECTOR_PUSH(invocation->arena, &values, value);
        }
    }
    return values;
}

Texts flag_texts(const Invocation *invocation, const char *name) {
    Texts values = {0};
    for (size_t index = 0; index < invocation->flags.count; index++) {
        if (strcmp(invocation->flags.items[index].flag->name, name) == 0) {
            VECTOR_PUSH(invocation->arena, &values, invocation->flags.items[index].value);
        }
    }
    return values.count ? values : texts_from_environment(invocation, name);
}

bool flag_given(const Invocation *invocation, const char *name) {
    return flag_texts(invocation, name).count > 0;
}

Text flag_text(const Invocation *invocation, const char *name) {
    Texts values = flag_texts(invocation, name);
    return values.count ? values.items[values.count - 1] : TEXT("");
}

bool flag_on(const Invocation *invocation, const char *name) {
    return flag_given(invocation, name) && !text_among(flag_text(invocation, name), "false none");
}

bool flag_integer(const Invocation *invocation, const char *name, int64_t *number, Error *error) {
    Text value = flag_text(invocation, name);
    return !flag_given(invocation, name) || text_to_integer(value, number) ||
           error_set(error, "--%s takes a whole number, not \"%.*s\"", name, TEXT_ARG(value));
}

bool flag_duration(const Invocation *invocation, const char *name, Milliseconds *duration, Error *error) {
    Text value = flag_text(invocation, name);
    return !flag_given(invocation, name) || duration_parse(value, duration) ||
           error_set(error, "--%s takes a duration such as 90s or 10m, not \"%.*s\"", name, TEXT_ARG(value));
}
