// What may come next on a command line, made from the command tables.
#pragma once

#include "cli/command.h"

// Answers `refit __complete WORD... PARTIAL` as Cobra programs do, which is what kubectl expects of a plugin:
// a candidate on each line, then ":4", or ":0" where the shell should offer files.
void completion_answer(Arena *arena, const Command *const *commands, size_t count, Texts words);
