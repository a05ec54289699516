// Runs another program to its end. No shell is involved.
#pragma once

#include "base/error.h"

typedef struct Process {
    Texts arguments;   // the first is looked up on PATH
    Texts environment; // NAME=VALUE, on top of ours
    Text input;
    // Leaves it our standard input and standard error, so that it can ask for a password.
    bool interactive;
} Process;

// Fails, quoting the program's standard error, unless it exits with 0.
bool process_run(Arena *arena, const Process *process, Text *output, Error *error);

bool process_on_path(const char *program);
