// Go's time package: time.c has the types and their methods, time_layout.c reads and writes times.
#pragma once

#include "base/buffer.h"
#include "template/function.h"

#include <time.h>

#define SECOND INT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

// Go's zero time, the start of year 1.
#define TIME_ZERO_SECONDS INT64_C(-62135596800)

typedef struct Time {
    int64_t seconds; // since the Unix epoch
    int64_t nanoseconds;
    bool is_local;
    long offset;   // of its zone at that moment, in seconds east
    char zone[16]; // such as "CET"; may be empty
} Time;

extern const TemplateType duration_type;
extern const TemplateType month_type;
extern const TemplateType weekday_type;

Value *time_new(Arena *arena, Time time);

// NULL if the value is no time.
const Time *time_of(const Value *value);

Time time_now(void);
Time time_add(Time time, int64_t nanoseconds);

// Saturates.
int64_t time_between(Time earlier, Time later);

// "Local", or a name in the system's zone database; anything else is UTC.
Time time_in_zone(Time time, Text zone);

// What a clock and calendar in its zone show.
struct tm time_parts(const Time *time);

// The reverse, in the zone of `like`. Parts out of range carry over.
Time time_from_parts(struct tm parts, Time like);

// Such as "1h0m2.5s".
Text duration_text(Arena *arena, int64_t nanoseconds);

// Half rounds away from zero.
int64_t duration_round(int64_t nanoseconds, int64_t unit);

// A layout is the reference time, "Mon Jan 2 15:04:05 MST 2006", written the way that is wanted.
void time_write(Buffer *buffer, const Time *time, Text layout);

// A text that names no zone is in local time.
bool time_read(Text layout, Text text, Time *time);
