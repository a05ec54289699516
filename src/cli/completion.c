#include "cli/completion.h"

#include "check/rule.h"
#include "cli/common.h"
#include "net/kubeconfig_files.h"
#include "store/history.h"

#include <ctype.h>
#include <unistd.h>

// Nobody waits longer than this for a key press: the alarm ends the program, and nothing is offered.
enum {
    PATIENCE_SECONDS = 5
};

typedef struct Completion {
    Invocation invocation;
    Text partial;
    Table offered;
    bool files;
} Completion;

static void offer(Completion *completion, Text word) {
    if (word.length && text_starts_with(word, completion->partial)) {
        table_add(&completion->offered, word);
    }
}

static void offer_each(Completion *completion, Text words, char separator) {
    Text word;
    while (text_next(&words, separator, &word)) {
        offer(completion, word);
    }
}

static void offer_rules(Completion *completion) {
    for (size_t index = 0; index < rules_count(); index++) {
        offer(completion, text_of(rules_at(index)->id));
    }
}

static void offer_contexts(Completion *completion) {
    const Invocation *invocation = &completion->invocation;
    KubeconfigFiles files;
    Error ignored;
    if (kubeconfig_files_read(invocation->arena, flag_text(invocation, "kubeconfig"), &files, &ignored)) {
        for (size_t index = 0; index < files.contexts.count; index++) {
            offer(completion, files.contexts.entries[index].key);
        }
    }
}

static void offer_namespaces(Completion *completion) {
    Connection connection;
    Error ignored;
    if (!cli_connect(&completion->invocation, &connection, &ignored)) {
        return;
    }
    ApiRequest request = {.path = TEXT("/api/v1/namespaces")};
    const Value *items =
        value_at(api_call(connection.api, completion->invocation.arena, request).value, "items");
    for (size_t index = 0; index < value_length(items); index++) {
        offer(completion, value_text_at(value_item(items, index), "metadata.name"));
    }
}

static void offer_releases(Completion *completion) {
    Connection connection;
    Records records = {0};
    Error ignored;
    if (cli_connect(&completion->invocation, &connection, &ignored) &&
        history_list(completion->invocation.arena, connection.api, connection.namespace, &records,
                     &ignored)) {
        for (size_t index = 0; index < records.count; index++) {
            offer(completion, records.items[index]->name);
        }
    }
}

static void offer_value(Completion *completion, const Flag *flag) {
    Text name = text_of(flag->name);
    if (text_is(name, "namespace")) {
        offer_namespaces(completion);
    } else if (text_is(name, "context")) {
        offer_contexts(completion);
    } else if (text_is(name, "allow")) {
        offer_rules(completion);
    } else {
        offer_each(completion, text_of(flag->choices), ' ');
        completion->files = !flag->choices;
    }
}

static void offer_flags(Completion *completion) {
    for (const FlagGroup *const *group = completion->invocation.command->groups; *group; group++) {
        for (const Flag *flag = (*group)->flags; flag->name; flag++) {
            if (flag->help && !flag->refusal) {
                offer(completion, text_format(completion->invocation.arena, "--%s", flag->name));
            }
        }
    }
    offer(completion, TEXT("--help"));
}

// By the word at this place in the usage: NAME is a release, RULE a rule, and "one|two" are themselves.
static void offer_argument(Completion *completion) {
    const Invocation *invocation = &completion->invocation;
    Text usage = text_replace(invocation->arena, text_of(invocation->command->usage), TEXT(" | "), TEXT("|"));
    Text word = {0};
    for (size_t index = 0; index <= invocation->arguments.count; index++) {
        word = text_next(&usage, ' ', &word) ? word : TEXT("");
    }
    word = text_without_suffix(text_without_prefix(word, TEXT("[")), TEXT("]"));
    if (text_starts_with(word, TEXT("NAME"))) {
        offer_releases(completion);
    } else if (text_is(word, "RULE")) {
        offer_rules(completion);
    } else if (text_contains(word, TEXT("|")) && islower((unsigned char)word.data[0])) {
        offer_each(completion, word, '|');
    } else {
        completion->files = true;
    }
}

static void complete_command(Completion *completion, Texts words) {
    Text flag;
    if (text_starts_with(completion->partial, TEXT("--")) && text_contains(completion->partial, TEXT("="))) {
        text_cut(completion->partial, TEXT("="), &flag, &completion->partial);
        VECTOR_PUSH(completion->invocation.arena, &words, flag);
    }
    // A line that is being typed is seldom whole, and what could be read of it is kept.
    Error ignored;
    invocation_parse(&completion->invocation, &words, &ignored);
    if (completion->invocation.unfinished) {
        offer_value(completion, completion->invocation.unfinished);
    } else if (text_starts_with(completion->partial, TEXT("-"))) {
        offer_flags(completion);
    } else if (completion->invocation.arguments.count < completion->invocation.command->most_arguments) {
        offer_argument(completion);
    }
}

void completion_answer(Arena *arena, const Command *const *commands, size_t count, Texts words) {
    alarm(PATIENCE_SECONDS);
    Completion completion = {.invocation.arena = arena, .offered.arena = arena};
    completion.partial = words.count ? words.items[--words.count] : TEXT("");
    Texts rest = {0};
    completion.invocation.command = command_take(arena, commands, count, &words, &rest);
    if (completion.invocation.command) {
        complete_command(&completion, rest);
    }
    for (size_t index = 0; index < count && !completion.invocation.command; index++) {
        offer(&completion, text_of(commands[index]->name));
    }
    Buffer output = {.arena = arena};
    for (size_t index = 0; index < completion.offered.count; index++) {
        report_print(&output, (ReportStyle){0}, COLOR_NONE, "%.*s\n",
                     TEXT_ARG(completion.offered.entries[index].key));
    }
    buffer_add_string(&output, completion.files ? ":0\n" : ":4\n");
    cli_print(buffer_text(&output));
}
