// Help text, from the tables of commands and flags.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

void help_overview(Buffer *output, const Command *const *commands, size_t count);
void help_command(Buffer *output, const Command *command);

// "-n, --namespace NAME", and what it does.
Text help_flag_term(Arena *arena, const Flag *flag);
Text help_flag_text(Arena *arena, const Flag *flag);
