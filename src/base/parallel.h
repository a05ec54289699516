// Independent pieces of work, spread over the processors.
#pragma once

#include "base/error.h"

// May run on any thread, at the same time as other pieces. Its arena lives as long as the caller's.
typedef void ParallelWork(Arena *arena, size_t index, void *context);

// Returns when `work` has run for every index below `count`. `bytes` is the size of all the input: a small
// job is done sooner than a thread is started.
void parallel_for(Arena *arena, size_t count, size_t bytes, ParallelWork *work, void *context);

// How many of them this process may use, up to a number beyond which more do not help.
size_t parallel_processors(void);

// Work that can fail, or that mostly waits for a network or a disk.
typedef struct Parallel {
    size_t count;
    size_t threads; // at most
    // Items are started in order. After one fails no more are, and its error is the result.
    bool (*work)(size_t index, void *context, Error *error);
    void *context;
    // If set, the calling thread runs it ten times a second while it waits.
    void (*tick)(void *context);
    void *tick_context;
} Parallel;

bool parallel_run(const Parallel *parallel, Error *error);
