// Every command, each defined in the file of its name.
#pragma once

#include "cli/command.h"

extern const Command render_command;
extern const Command check_command;
