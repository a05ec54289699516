#include "template/time.h"

#include "base/file.h"
#include "template/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum Part {
    YEAR,
    MONTH,
    DAY,
    HOUR_OF_DAY,
    MINUTE_OF_HOUR,
    SECOND_OF_MINUTE,
    NANOSECOND,
    DAY_OF_YEAR,
    WEEKDAY,
} Part;

static const TemplateType time_type;

Value *time_new(Arena *arena, Time time) {
    Time *kept = ARENA_NEW(arena, Time);
    *kept = time;
    return new_opaque(arena, &time_type, kept);
}

const Time *time_of(const Value *value) {
    return value->kind == VALUE_OPAQUE && value->opaque.type == &time_type ? value->opaque.data : NULL;
}

static Time in_process_zone(Time time) {
    struct tm parts = {.tm_zone = "UTC"};
    tzset();
    localtime_r(&(time_t){time.seconds}, &parts);
    time.offset = parts.tm_gmtoff;
    (void)snprintf(time.zone, sizeof(time.zone), "%s", parts.tm_zone);
    return time;
}

// The C library can only be asked about the zone that the environment names.
static Time in_named_zone(Time time, Text file) {
    SCRATCH(scratch);
    const char *own = getenv("TZ");
    own = own ? text_string(scratch, text_of(own)) : NULL;
    setenv("TZ", text_string(scratch, file), 1);
    time = in_process_zone(time);
    if (own) {
        setenv("TZ", own, 1);
    } else {
        unsetenv("TZ");
    }
    return time;
}

Time time_in_zone(Time time, Text zone) {
    Time moved = {time.seconds, time.nanoseconds, text_is(zone, "Local"), 0, "UTC"};
    if (moved.is_local) {
        return in_process_zone(moved);
    }
    SCRATCH(scratch);
    Text file = text_format(scratch, "/usr/share/zoneinfo/%.*s", TEXT_ARG(zone));
    bool known = !text_is(zone, "UTC") && !text_contains(zone, TEXT(".")) && file_kind(file) == FILE_REGULAR;
    return known ? in_named_zone(moved, file) : moved;
}

Time time_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return time_in_zone((Time){now.tv_sec, now.tv_nsec}, TEXT("Local"));
}

Time time_add(Time time, int64_t nanoseconds) {
    int64_t fraction = time.nanoseconds + nanoseconds % SECOND + SECOND;
    time.seconds += nanoseconds / SECOND + fraction / SECOND - 1;
    time.nanoseconds = fraction % SECOND;
    return time.is_local ? in_process_zone(time) : time;
}

int64_t time_between(Time earlier, Time later) {
    long double span =
        ((long double)later.seconds - earlier.seconds) * SECOND + (later.nanoseconds - earlier.nanoseconds);
    return span > INT64_MAX ? INT64_MAX : (span < INT64_MIN ? INT64_MIN : (int64_t)span);
}

struct tm time_parts(const Time *time) {
    struct tm parts = {0};
    time_t shifted = (time_t)((uint64_t)time->seconds + (uint64_t)time->offset);
    return gmtime_r(&shifted, &parts) ? parts : (struct tm){0};
}

Time time_from_parts(struct tm parts, Time like) {
    parts.tm_isdst = -1;
    like.seconds = like.is_local ? mktime(&parts) : timegm(&parts) - like.offset;
    return like.is_local ? in_process_zone(like) : like;
}

static Time receiver(const TemplateCall *call) {
    return *(const Time *)call->receiver->opaque.data;
}

static Value *written(Arena *arena, Time time, Text layout) {
    Buffer buffer = {.arena = arena};
    time_write(&buffer, &time, layout);
    return value_new_string(arena, buffer_text(&buffer));
}

static Value *marshal_time(Arena *arena, const Value *value) {
    return written(arena, *time_of(value), TEXT("2006-01-02T15:04:05.999999999Z07:00"));
}

static Value *method_format(TemplateCall *call) {
    return written(call->arena, receiver(call),
                   call->count ? call_text(call, 0) : TEXT("2006-01-02 15:04:05.999999999 -0700 MST"));
}

static Value *method_part(TemplateCall *call) {
    Time time = receiver(call);
    struct tm parts = time_parts(&time);
    int64_t numbers[] = {parts.tm_year + 1900L, parts.tm_mon + 1,  parts.tm_mday,
                         parts.tm_hour,         parts.tm_min,      parts.tm_sec,
                         time.nanoseconds,      parts.tm_yday + 1, parts.tm_wday};
    Part part = (Part)call_variant(call);
    return new_integer(call->arena, numbers[part],
                       part == MONTH ? FLAVOR_MONTH : (part == WEEKDAY ? FLAVOR_WEEKDAY : FLAVOR_INT));
}

// The variant is the unit, in nanoseconds.
static Value *method_unix(TemplateCall *call) {
    Time time = receiver(call);
    uint64_t whole = (uint64_t)time.seconds * (uint64_t)(SECOND / call_variant(call));
    return value_new_integer(call->arena,
                             (int64_t)(whole + (uint64_t)(time.nanoseconds / call_variant(call))));
}

static Value *method_in_zone(TemplateCall *call) {
    return time_new(call->arena, time_in_zone(receiver(call), text_of(call->function->name)));
}

static Value *method_add(TemplateCall *call) {
    return time_new(call->arena, time_add(receiver(call), call_integer(call, 0)));
}

static Value *method_add_date(TemplateCall *call) {
    Time time = receiver(call);
    struct tm parts = time_parts(&time);
    parts.tm_year += (int)(call_integer(call, 0) % INT16_MAX);
    parts.tm_mon += (int)(call_integer(call, 1) % (INT32_MAX / 2));
    parts.tm_mday += (int)(call_integer(call, 2) % (INT32_MAX / 2));
    return time_new(call->arena, time_from_parts(parts, time));
}

static Value *method_subtract(TemplateCall *call) {
    return new_integer(call->arena, time_between(*time_of(call->arguments[0]), receiver(call)),
                       FLAVOR_DURATION);
}

// The variant is the sign that makes it true. With no argument, the other time is the zero time.
static Value *method_compare(TemplateCall *call) {
    int64_t span =
        time_between(call->count ? *time_of(call->arguments[0]) : (Time){TIME_ZERO_SECONDS}, receiver(call));
    return template_boolean((span > 0) - (span < 0) == call_variant(call));
}

// Multiples are counted from the zero time. The variant says whether to take the nearest.
static Value *method_truncate(TemplateCall *call) {
    Time time = receiver(call);
    int64_t unit = call_integer(call, 0);
    if (unit <= 0) {
        return call->receiver;
    }
    __int128 since_zero = ((__int128)time.seconds - TIME_ZERO_SECONDS) * SECOND + time.nanoseconds;
    int64_t over = (int64_t)((since_zero % unit + unit) % unit);
    return time_new(call->arena,
                    time_add(time, call_variant(call) && over >= unit - over ? unit - over : -over));
}

static const TemplateFunction time_methods[] = {
    {"String", "", method_format},
    {"Format", "s", method_format},
    {"Year", "", method_part, YEAR},
    {"Month", "", method_part, MONTH},
    {"Day", "", method_part, DAY},
    {"Hour", "", method_part, HOUR_OF_DAY},
    {"Minute", "", method_part, MINUTE_OF_HOUR},
    {"Second", "", method_part, SECOND_OF_MINUTE},
    {"Nanosecond", "", method_part, NANOSECOND},
    {"YearDay", "", method_part, DAY_OF_YEAR},
    {"Weekday", "", method_part, WEEKDAY},
    {"Unix", "", method_unix, SECOND},
    {"UnixMilli", "", method_unix, SECOND / 1000},
    {"UnixMicro", "", method_unix, 1000},
    {"UnixNano", "", method_unix, 1},
    {"UTC", "", method_in_zone},
    {"Local", "", method_in_zone},
    {"Add", "d", method_add},
    {"AddDate", "iii", method_add_date},
    {"Sub", "t", method_subtract},
    {"Before", "t", method_compare, -1},
    {"Equal", "t", method_compare, 0},
    {"After", "t", method_compare, 1},
    {"IsZero", "", method_compare, 0},
    {"Truncate", "d", method_truncate, false},
    {"Round", "d", method_truncate, true},
    {0},
};

static const TemplateType time_type = {"time.Time", time_methods, .marshal = marshal_time};

// Finds the name by writing a day in January 1970 or a month of that year.
static Value *method_name(TemplateCall *call) {
    int number = (int)(call->receiver->integer % 13);
    bool is_month = call->receiver->flavor == FLAVOR_MONTH;
    struct tm parts = {
        .tm_year = 70, .tm_mon = is_month ? number - 1 : 0, .tm_mday = is_month ? 1 : 4 + number};
    return written(call->arena, time_from_parts(parts, (Time){0}),
                   is_month ? TEXT("January") : TEXT("Monday"));
}

const TemplateType month_type = {"time.Month", (const TemplateFunction[]){{"String", "", method_name}, {0}}};
const TemplateType weekday_type = {"time.Weekday",
                                   (const TemplateFunction[]){{"String", "", method_name}, {0}}};

static void add_amount(Buffer *buffer, uint64_t amount, uint64_t unit, const char *name) {
    buffer_format(buffer, "%" PRIu64, amount / unit);
    buffer_add_string(buffer, amount % unit ? "." : "");
    for (amount %= unit; amount; amount %= unit) {
        unit /= 10;
        buffer_add_byte(buffer, (char)('0' + amount / unit));
    }
    buffer_add_string(buffer, name);
}

Text duration_text(Arena *arena, int64_t nanoseconds) {
    Buffer buffer = {.arena = arena};
    uint64_t size = nanoseconds < 0 ? 0 - (uint64_t)nanoseconds : (uint64_t)nanoseconds;
    buffer_add_string(&buffer, nanoseconds < 0 ? "-" : "");
    if (size >= HOUR) {
        add_amount(&buffer, size / HOUR, 1, "h");
    }
    if (size >= MINUTE) {
        add_amount(&buffer, size % HOUR / MINUTE, 1, "m");
    }
    if (size >= SECOND || !size) {
        add_amount(&buffer, size % MINUTE, SECOND, "s");
    } else if (size >= 1000000) {
        add_amount(&buffer, size, 1000000, "ms");
    } else {
        add_amount(&buffer, size, size >= 1000 ? 1000 : 1, size >= 1000 ? "µs" : "ns");
    }
    return buffer_text(&buffer);
}

int64_t duration_round(int64_t nanoseconds, int64_t unit) {
    int64_t over = unit > 0 ? nanoseconds % unit : 0;
    int64_t rounded = nanoseconds - over;
    if (over && llabs(over) >= unit - llabs(over) &&
        __builtin_add_overflow(rounded, over < 0 ? -unit : unit, &rounded)) {
        return over < 0 ? INT64_MIN : INT64_MAX;
    }
    return rounded;
}

static Value *duration_string(TemplateCall *call) {
    return call_string(call, duration_text(call->arena, call->receiver->integer));
}

// The variant is the unit: in seconds here, and in nanoseconds below.
static Value *duration_float(TemplateCall *call) {
    int64_t unit = call_variant(call) * SECOND;
    int64_t whole = call->receiver->integer / unit;
    return value_new_float(call->arena,
                           (double)whole + (double)(call->receiver->integer % unit) / (double)unit);
}

static Value *duration_integer(TemplateCall *call) {
    return value_new_integer(call->arena, call->receiver->integer / call_variant(call));
}

static Value *duration_truncate(TemplateCall *call) {
    int64_t duration = call->receiver->integer;
    int64_t unit = call_integer(call, 0);
    int64_t truncated = duration - (unit > 0 ? duration % unit : 0);
    return new_integer(call->arena, call_variant(call) ? duration_round(duration, unit) : truncated,
                       FLAVOR_DURATION);
}

static const TemplateFunction duration_methods[] = {
    {"String", "", duration_string},
    {"Hours", "", duration_float, 3600},
    {"Minutes", "", duration_float, 60},
    {"Seconds", "", duration_float, 1},
    {"Milliseconds", "", duration_integer, 1000000},
    {"Microseconds", "", duration_integer, 1000},
    {"Nanoseconds", "", duration_integer, 1},
    {"Truncate", "d", duration_truncate, false},
    {"Round", "d", duration_truncate, true},
    {0},
};

const TemplateType duration_type = {"time.Duration", duration_methods};
