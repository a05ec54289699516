// Sprig's dates and durations.
#include "template/call.h"

#include "base/clock.h"
#include "template/literal.h"
#include "template/time.h"

#include <inttypes.h>

static Time now(TemplateCall *call) {
    template_mark_unrepeatable(call);
    return time_now();
}

// What is neither a time nor an integer stands for the present, even a number from a values file.
static Time time_at(TemplateCall *call, size_t index) {
    const Value *value = call->arguments[index];
    if (value->kind == VALUE_INTEGER && value->flavor <= FLAVOR_INT) {
        return (Time){value->integer};
    }
    const Time *time = time_of(value);
    return time ? *time : now(call);
}

static Value *run_now(TemplateCall *call) {
    return time_new(call->arena, now(call));
}

// [LAYOUT] TIME [ZONE]. The variant says whether there is a layout.
static Value *run_date(TemplateCall *call) {
    size_t position = (size_t)call_variant(call);
    Text zone = position + 1 < call->count ? call_text(call, position + 1) : TEXT("Local");
    Time time = time_in_zone(time_at(call, position), zone);
    call->set->steps += 64;
    time_write(call_output(call), &time, position ? call_text(call, 0) : TEXT("2006-01-02"));
    return call_finish(call);
}

// For these two the variant says whether bad input is an error.
static Value *run_modify(TemplateCall *call) {
    int64_t change = 0;
    if (!duration_parse_nanoseconds(call_text(call, 0), &change) && call_variant(call)) {
        return template_fail(call, "\"%.*s\" is not a duration", TEXT_ARG(call_text(call, 0)));
    }
    return time_new(call->arena, time_add(time_at(call, 1), change));
}

static Value *run_to_date(TemplateCall *call) {
    Time time = {TIME_ZERO_SECONDS, .zone = "UTC"};
    call->set->steps += 64;
    if (!time_read(call_text(call, 0), call_text(call, 1), &time) && call_variant(call)) {
        return template_fail(call, "\"%.*s\" is not a time like \"%.*s\"", TEXT_ARG(call_text(call, 1)),
                             TEXT_ARG(call_text(call, 0)));
    }
    return time_new(call->arena, time);
}

static Value *run_epoch(TemplateCall *call) {
    buffer_format(call_output(call), "%" PRId64, time_at(call, 0).seconds);
    return call_finish(call);
}

static int64_t age(TemplateCall *call) {
    Time then = time_at(call, 0);
    return time_between(then, now(call));
}

static Value *run_ago(TemplateCall *call) {
    return call_string(call, duration_text(call->arena, duration_round(age(call), SECOND)));
}

static int64_t int64_or_zero(const Value *value) {
    return value->kind == VALUE_INTEGER && value->flavor == FLAVOR_PLAIN ? value->integer : 0;
}

static Value *run_duration(TemplateCall *call) {
    int64_t seconds = int64_or_zero(call->arguments[0]);
    literal_integer(value_text(call->arguments[0]), 10, &seconds);
    return call_string(call, duration_text(call->arena, (int64_t)((uint64_t)seconds * SECOND)));
}

static Value *run_duration_round(TemplateCall *call) {
    static const struct {
        uint64_t size;
        const char *name;
    } units[] = {{HOUR * 24 * 365, "y"}, {HOUR * 24 * 30, "mo"}, {HOUR * 24, "d"}, {HOUR, "h"},
                 {MINUTE, "m"},          {SECOND, "s"}};
    int64_t duration = time_of(call->arguments[0]) ? age(call) : int64_or_zero(call->arguments[0]);
    duration_parse_nanoseconds(value_text(call->arguments[0]), &duration);
    uint64_t size = duration < 0 ? 0 - (uint64_t)duration : (uint64_t)duration;
    for (size_t index = 0; index < COUNT_OF(units); index++) {
        if (size > units[index].size) {
            buffer_format(call_output(call), "%" PRIu64 "%s", size / units[index].size, units[index].name);
            return call_finish(call);
        }
    }
    return call_string(call, TEXT("0s"));
}

const TemplateFunction sprig_dates[] = {
    {"now", "", run_now},
    {"date", "sv", run_date, true},
    {"dateInZone", "svs", run_date, true},
    {"date_in_zone", "svs", run_date, true},
    {"htmlDate", "v", run_date, false},
    {"htmlDateInZone", "vs", run_date, false},
    {"dateModify", "st", run_modify, false},
    {"date_modify", "st", run_modify, false},
    {"mustDateModify", "st", run_modify, true},
    {"must_date_modify", "st", run_modify, true},
    {"toDate", "ss", run_to_date, false},
    {"mustToDate", "ss", run_to_date, true},
    {"unixEpoch", "t", run_epoch},
    {"ago", "v", run_ago},
    {"duration", "v", run_duration},
    {"durationRound", "v", run_duration_round},
    {0},
};
