#include "cli/manual.h"

#include "cli/help.h"

static const char opening[] =
    ".TH REFIT 1 \"\" \"refit " REFIT_VERSION "\"\n"
    ".ad l\n"
    ".nh\n"
    ".SH NAME\n"
    "refit \\- upgrade what runs on Kubernetes\n"
    ".SH SYNOPSIS\n"
    "\\fBrefit\\fR COMMAND [flags]\n"
    ".br\n"
    "\\fBkubectl refit\\fR COMMAND [flags]\n"
    ".SH DESCRIPTION\n"
    "refit says what will break before it writes, applies a release in the right order,\n"
    "waits until the new version runs, and names the cause when it does not.\n"
    "Results go to standard output, and progress to standard error.\n"
    ".SH COMMANDS\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              ".IP 0\nSuccess; there may be warnings.\n"
                              ".IP 1\nAn error finding or a failed rollout, or something is not healthy.\n"
                              ".IP 2\nIt could not run: wrong usage, a missing file, or no cluster.\n"
                              ".SH ENVIRONMENT\n"
                              ".IP KUBECONFIG\nThe kubeconfig files, as for kubectl.\n"
                              ".IP \"HTTPS_PROXY, HTTP_PROXY, NO_PROXY\"\nProxies, as for kubectl.\n"
                              ".IP \"SSL_CERT_FILE, SSL_CERT_DIR\"\nThe system's certificate authorities.\n"
                              ".IP NO_COLOR\nTurns colour off.\n"
                              ".SH SEE ALSO\n"
                              "\\fBkubectl\\fR(1), \\fBhelm\\fR(1), and the manual in share/doc/refit.\n";

// Text that roff takes for no request or escape, and whose hyphens can be pasted.
static void add_text(Buffer *output, Text text) {
    Text line;
    while (text_next(&text, '\n', &line)) {
        line = text_replace(output->arena, line, TEXT("\\"), TEXT("\\e"));
        line = text_replace(output->arena, line, TEXT("'"), TEXT("\\(aq"));
        buffer_format(output, "\\&%s\n", text_replace(output->arena, line, TEXT("-"), TEXT("\\-")).data);
    }
}

static void add_flags(Buffer *output, const FlagGroup *group) {
    for (const Flag *flag = group->flags; flag->name; flag++) {
        if (flag->help && !flag->refusal) {
            buffer_add_string(output, ".TP\n.B\n");
            add_text(output, text_trim(help_flag_term(output->arena, flag)));
            add_text(output, help_flag_text(output->arena, flag));
        }
    }
}

static void add_command(Buffer *output, const Command *command) {
    buffer_add_string(output, ".SS\n");
    add_text(output, text_format(output->arena, "refit %s %s", command->name, command->usage));
    add_text(output, text_of(command->description ? command->description : command->summary));
    buffer_add_string(output, ".IP\n.nf\n");
    add_text(output, text_of(command->examples));
    buffer_add_string(output, ".fi\n");
}

static bool takes(const Command *command, const FlagGroup *wanted) {
    const FlagGroup *const *group = command->groups;
    while (*group && *group != wanted) {
        group++;
    }
    return *group != NULL;
}

// Each group stands once, under the names of the commands that take it.
static void add_group(Buffer *output, const Command *const *commands, size_t count, size_t first,
                      const FlagGroup *group) {
    Texts names = {0};
    for (size_t index = 0; index < count; index++) {
        if (index < first && takes(commands[index], group)) {
            return;
        }
        if (takes(commands[index], group)) {
            VECTOR_PUSH(output->arena, &names, text_of(commands[index]->name));
        }
    }
    buffer_format(output, ".SS %s\nFor %s.\n", group->title,
                  text_join(output->arena, &names, TEXT(", ")).data);
    add_flags(output, group);
}

void manual_write(Buffer *output, const Command *const *commands, size_t count) {
    buffer_add_string(output, opening);
    for (size_t index = 0; index < count; index++) {
        add_command(output, commands[index]);
    }
    buffer_add_string(output, ".SH OPTIONS\n");
    for (size_t index = 0; index < count; index++) {
        for (const FlagGroup *const *group = commands[index]->groups; *group; group++) {
            add_group(output, commands, count, index, *group);
        }
    }
    buffer_add_string(output, closing);
}
