// Carries out the steps that send a request: checks, writes and deletions. For rollout/run.c.
#pragma once

#include "rollout/run.h"

typedef struct Writer Writer;

Writer *writer_new(Arena *arena, Run *run);

// Counts in the run's `in_flight` until it is done or has failed.
void writer_start(Writer *writer, Step *step);

// Sends again what is due. May poll.
void writer_turn(Writer *writer);

// Gives up what has not been sent, and polls until the rest is answered.
void writer_finish(Writer *writer);
