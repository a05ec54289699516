#include "cli/common.h"
#include "cli/source_flags.h"
#include "source/kots/kots.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const FlagGroup kots_flags = {
    "KOTS releases",
    (const Flag[]){
        {"config-values", 0, "FILE", "a ConfigValues file; what it leaves out stays as it is"},
        {"license", 0, "FILE", "the customer's license", "license-file"},
        {"airgap", 0, NULL, "tell templates that the site has no internet"},
        {"local-registry", 0, "HOST[/PATH]", "tell templates where the site keeps the images"},
        {"http-proxy", 0, "URL", "what the template function HTTPProxy gives"},
        {"https-proxy", 0, "URL", "likewise for HTTPSProxy"},
        {"no-proxy", 0, "HOSTS", "likewise for NoProxy"},
        {0},
    },
};

static Text ask(Arena *arena, Text question, bool secret) {
    Buffer prompt = {.arena = arena};
    report_print(&prompt, (ReportStyle){0}, COLOR_NONE, "%.*s: ", TEXT_ARG(question));
    if (secret) {
        return text_copy(arena, text_of(getpass(buffer_text(&prompt).data)));
    }
    cli_print_progress(buffer_text(&prompt));
    char *line = NULL;
    size_t size = 0;
    Text answer = text_copy(arena, getline(&line, &size, stdin) > 0 ? text_trim(text_of(line)) : TEXT(""));
    free(line);
    return answer;
}

const KotsOptions *cli_kots_options(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    KotsOptions *options = ARENA_NEW(arena, KotsOptions);
    Value *site = value_new_map(arena);
    for (const Flag *flag = kots_flags.flags; flag->name; flag++) {
        Texts given = flag_texts(invocation, flag->name);
        bool names_file = text_is(text_of(flag->argument), "FILE");
        options->any_given |= given.count > 0;
        for (size_t index = 0; names_file && index < given.count; index++) {
            VECTOR_PUSH(arena, &options->settings_files, given.items[index]);
        }
        if (given.count && !names_file) {
            value_set(arena, site, flag->name,
                      flag->argument ? value_new_string(arena, flag_text(invocation, flag->name))
                                     : value_new_boolean(arena, flag_on(invocation, flag->name)));
        }
    }
    options->site = site;
    options->ask = isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !flag_on(invocation, "yes") ? ask : NULL;
    return options;
}
