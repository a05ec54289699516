// The shells' side of completion. Each script hands the line to `refit __complete`.
#include "cli/commands.h"
#include "cli/common.h"

// Bash splits words at "=" and ":", and replaces only what follows the last one.
static const char bash_script[] =
    "_refit() {\n"
    "  local line=${COMP_LINE:0:COMP_POINT} words answer word\n"
    "  read -ra words <<<\"$line\"\n"
    "  [[ $line != *' ' ]] || words+=('')\n"
    "  words=(\"${words[@]/#\\~\\//$HOME/}\")\n"
    "  mapfile -t answer < <(\"${words[0]}\" __complete \"${words[@]:1}\" </dev/null 2>/dev/null)\n"
    "  COMPREPLY=()\n"
    "  local typed=${words[-1]#--*=}\n"
    "  for word in \"${answer[@]}\"; do\n"
    "    case $word in\n"
    "      :0) compopt -o default ;;\n"
    "      :4) ;;\n"
    "      *) COMPREPLY+=(\"$(printf %q \"${word#\"${typed%\"${typed##*:}\"}\"}\")\") ;;\n"
    "    esac\n"
    "  done\n"
    "}\n"
    "complete -F _refit refit\n";

static const char zsh_script[] =
    "#compdef refit\n"
    "_refit() {\n"
    "  local -a answer\n"
    "  answer=(${(f)\"$(${~words[1]} __complete \"${(@Q)words[2,CURRENT]/#\\~/$HOME}\" </dev/null 2>/dev/null)\"})\n"
    "  compset -P 1 '--*='\n"
    "  if [[ $answer[-1] == :0 ]]; then\n"
    "    _files\n"
    "  else\n"
    "    compadd -- \"${(@)answer[1,-2]}\"\n"
    "  fi\n"
    "}\n"
    "if [[ $funcstack[1] == _refit ]]; then\n"
    "  _refit\n"
    "else\n"
    "  compdef _refit refit\n"
    "fi\n";

static const char fish_script[] =
    "function __refit_complete\n"
    "    set -l words (commandline -opc | string replace -r '^~/' $HOME/)\n"
    "    set -l partial (commandline -ct)\n"
    "    set -l answer ($words[1] __complete $words[2..] \"$partial\" </dev/null 2>/dev/null)\n"
    "    set -l flag (string match -r -- '^--[^=]*=' \"$partial\")\n"
    "    if test \"$answer[-1]\" = :0\n"
    "        __fish_complete_path \"$partial\"\n"
    "    else if test (count $answer) -gt 1\n"
    "        printf '%s\\n' \"$flag\"$answer[1..-2]\n"
    "    end\n"
    "end\n"
    "complete -c refit -f -a '(__refit_complete)'\n";

static ExitStatus run(const Invocation *invocation) {
    static const struct {
        const char *shell;
        const char *script;
    } scripts[] = {{"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
    for (size_t index = 0; index < COUNT_OF(scripts); index++) {
        if (text_is(invocation->arguments.items[0], scripts[index].shell)) {
            cli_print(text_of(scripts[index].script));
            return EXIT_CLEAN;
        }
    }
    Error error;
    error_set(&error, "there is completion for bash, zsh and fish, not for \"%.*s\"",
              TEXT_ARG(invocation->arguments.items[0]));
    return cli_fail(&error);
}

const Command completion_command = {
    .name = "completion",
    .usage = "bash|zsh|fish",
    .summary = "print a shell's completion script",
    .description =
        "Prints the script that completes commands, flags, releases, namespaces, contexts and rules.\n"
        "The packages install it already.",
    .examples =
        "source <(refit completion bash)\nrefit completion fish > ~/.config/fish/completions/refit.fish",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
