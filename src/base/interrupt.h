// Lets a command that holds a lock end in order on Ctrl-C.
#pragma once

#include <stdbool.h>

// From now on the first SIGINT, SIGTERM or SIGHUP is only noted, and the second ends the program.
// A reader that closes our output no longer ends it either.
void interrupt_catch(void);

bool interrupt_requested(void);
