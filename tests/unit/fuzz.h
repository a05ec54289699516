// Seeded fuzzing for unit tests. A run is the same every time, and takes a moment.
//
//     FUZZ_SECONDS   go on for this much processor time in each run (`make fuzz`)
//     FUZZ_SEED      another sequence of inputs
//
// Where a check fails, crashes or hangs, its input is printed as a C string, to be kept as a test.
#pragma once

#include "value/value.h"

// The arena is fresh for each input. The input is not terminated, so that a read past its end is seen.
typedef void FuzzCheck(Arena *arena, Text input);

// Calls `check` with each sample, and then with cuts, splices and other mutations of them.
#define FUZZ(samples, check) fuzz_run(#check, samples, COUNT_OF(samples), check)

void fuzz_run(const char *name, const char *const *samples, size_t count, FuzzCheck *check);

// From 0 to `bound` - 1, for a check that makes further choices.
size_t fuzz_below(size_t bound);

// Replaces up to three nodes below the roots with values of other types, or with one another.
void fuzz_mistype(Arena *arena, const Values *roots);
