#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

static Milliseconds read_clock(clockid_t source) {
    struct timespec now;
    clock_gettime(source, &now);
    return SECONDS(now.tv_sec) + now.tv_nsec / 1000000;
}

Milliseconds clock_now(void) {
    return read_clock(CLOCK_REALTIME);
}

Milliseconds clock_steady(void) {
    return read_clock(CLOCK_BOOTTIME);
}

Milliseconds time_parse(Text text) {
    SCRATCH(scratch);
    struct tm parts = {0};
    const char *rest = strptime(text_string(scratch, text), "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest) {
        return 0;
    }
    Milliseconds fraction = 0;
    if (*rest == '.') {
        rest++;
        for (Milliseconds scale = 100; *rest >= '0' && *rest <= '9'; scale /= 10) {
            fraction += (*rest++ - '0') * scale;
        }
    }
    struct tm zone = {0};
    rest = strptime(rest, "%z", &zone);
    return rest && !*rest ? SECONDS(timegm(&parts) - zone.tm_gmtoff) + fraction : 0;
}

Text time_format(Arena *arena, Milliseconds time) {
    time_t seconds = time / 1000;
    struct tm parts = {0};
    char text[64];
    gmtime_r(&seconds, &parts);
    return text_copy(arena, (Text){text, strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts)});
}

static const struct {
    const char *name;
    double nanoseconds;
} units[] = {{"ns", 1},   {"us", 1e3}, {"µs", 1e3}, {"μs", 1e3},
             {"ms", 1e6}, {"s", 1e9},  {"m", 6e10}, {"h", 3.6e12}};

// Moves past one number and its unit.
static bool read_term(const char **cursor, long double *total) {
    size_t digits = strspn(*cursor, "0123456789.");
    char *end = NULL;
    long double number = strtold(*cursor, &end);
    for (size_t index = 0; digits && end == *cursor + digits && index < COUNT_OF(units); index++) {
        if (text_starts_with(text_of(end), text_of(units[index].name))) {
            // The excess makes up for fractions that have no exact binary form.
            *total += floorl(number * units[index].nanoseconds + 0.001L);
            *cursor = end + strlen(units[index].name);
            return true;
        }
    }
    return false;
}

bool duration_parse_nanoseconds(Text text, int64_t *nanoseconds) {
    SCRATCH(scratch);
    const char *cursor = text_string(scratch, text);
    bool negative = *cursor == '-';
    cursor += negative || *cursor == '+';
    cursor = strcmp(cursor, "0") == 0 ? "0s" : cursor;
    long double total = 0;
    do {
        if (!read_term(&cursor, &total) || total > INT64_MAX) {
            return false;
        }
    } while (*cursor);
    *nanoseconds = (int64_t)(negative ? -total : total);
    return true;
}

bool duration_parse(Text text, Milliseconds *duration) {
    SCRATCH(scratch);
    int64_t number = 0;
    text = text_to_integer(text, &number) ? text_format(scratch, "%.*ss", TEXT_ARG(text)) : text;
    if (!duration_parse_nanoseconds(text, &number) || number < 0) {
        return false;
    }
    *duration = number / 1000000;
    return true;
}

static Text two_units(Arena *arena, int64_t amount, char large, char small) {
    if (amount % 60 == 0) {
        return text_format(arena, "%" PRId64 "%c", amount / 60, large);
    }
    return text_format(arena, "%" PRId64 "%c%" PRId64 "%c", amount / 60, large, amount % 60, small);
}

Text duration_format(Arena *arena, Milliseconds duration) {
    int64_t seconds = duration / 1000;
    if (seconds < 10) {
        return text_format(arena, "%.1fs", duration < 0 ? 0.0 : (double)duration / 1000);
    }
    if (seconds < 60) {
        return text_format(arena, "%" PRId64 "s", seconds);
    }
    if (seconds < 3600) {
        return two_units(arena, seconds, 'm', 's');
    }
    if (seconds / 3600 < 48) {
        return two_units(arena, seconds / 60, 'h', 'm');
    }
    return text_format(arena, "%" PRId64 "d", seconds / 86400);
}
