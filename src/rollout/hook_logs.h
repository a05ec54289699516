// Shows what the pods of a hook print, as they print it.
#pragma once

#include "rollout/run.h"

typedef struct HookLogs HookLogs;

// For a live Job or Pod. Without the right to read pods or logs, nothing is shown.
HookLogs *hook_logs_follow(Arena *arena, Run *run, const Object *hook);

// Polls briefly for the last lines, and stops. Accepts NULL.
void hook_logs_end(HookLogs *logs);
