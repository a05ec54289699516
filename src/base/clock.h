// Time, in milliseconds. Rules never read the clock: they are given the time.
#pragma once

#include "base/text.h"

typedef int64_t Milliseconds;

#define SECONDS(count) ((Milliseconds)(count)*1000)

// Since the Unix epoch.
Milliseconds clock_now(void);

// For measuring: never jumps, and goes on while the machine sleeps.
Milliseconds clock_steady(void);

// RFC 3339, as Kubernetes writes it. 0 if the text is not a time.
Milliseconds time_parse(Text text);
Text time_format(Arena *arena, Milliseconds time);

// Go's syntax ("1m30s"); a bare number is seconds.
bool duration_parse(Text text, Milliseconds *duration);

// Exactly Go's syntax, with a sign.
bool duration_parse_nanoseconds(Text text, int64_t *nanoseconds);

// Short and rounded, for people: "0.4s", "42s", "3m5s", "2h10m", "6d".
Text duration_format(Arena *arena, Milliseconds duration);
