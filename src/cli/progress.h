// Progress on standard error: redrawn in place on a terminal, and as plain lines anywhere else.
#pragma once

#include "cli/command.h"
#include "kube/progress.h"

Progress *cli_progress_new(const Invocation *invocation);

// Asks a question, where there is a terminal to ask on and --yes was not given. False means no.
bool cli_confirm(const Invocation *invocation, const char *question);
