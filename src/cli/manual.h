// The man page, made from the command tables.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

// refit(1), in roff.
void manual_write(Buffer *output, const Command *const *commands, size_t count);
