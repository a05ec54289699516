// Independent pieces of work, spread over the processors.
#pragma once

#include "base/arena.h"

// May run on any thread, at the same time as other pieces. Its arena lives as long as the caller's.
typedef void ParallelWork(Arena *arena, size_t index, void *context);

// Returns when `work` has run for every index below `count`. `bytes` is the size of all the input: a small
// job is done sooner than a thread is started.
void parallel_for(Arena *arena, size_t count, size_t bytes, ParallelWork *work, void *context);
