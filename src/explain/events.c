#include "explain/events.h"

// A controller that still fails tries again, and says so, within this time.
#define LONGEST_RETRY SECONDS(1000)

ObjectId events_scope(const Object *object) {
    return SCOPE("", "Event", text_or(object->id.namespace, TEXT("default")));
}

Milliseconds event_time(const Value *event) {
    static const char *const paths[] = {"series.lastObservedTime", "lastTimestamp", "eventTime",
                                        "metadata.creationTimestamp"};
    Milliseconds time = 0;
    for (size_t index = 0; !time && index < COUNT_OF(paths); index++) {
        time = time_parse(value_text_at(event, paths[index]));
    }
    return time;
}

bool event_is_warning(const Value *event) {
    // The kubelet says these of pods that run well.
    return text_is(value_text_at(event, "type"), "Warning") &&
           !text_among(value_text_at(event, "reason"), "MissingClusterDNS DNSConfigForming");
}

Text event_message(const Value *event) {
    return text_without_prefix(value_text_at(event, "message"), TEXT("(combined from similar events): "));
}

// Names end in the time of the first occurrence, which settles a tie within one second.
static int compare_newest_first(const void *left, const void *right) {
    const Value *first = *(Value *const *)left;
    const Value *second = *(Value *const *)right;
    Milliseconds gap = event_time(second) - event_time(first);
    return gap ? (gap > 0) - (gap < 0)
               : text_compare(value_text_at(second, "metadata.name"), value_text_at(first, "metadata.name"));
}

static bool is_about(const Value *event, const Object *object) {
    Text uid = value_text_at(object->value, "metadata.uid");
    Text named = value_text_at(event, "involvedObject.uid");
    // The kubelet gives a node's name as its uid.
    return text_equal(value_text_at(event, "involvedObject.kind"), object->id.kind) &&
           (!uid.length || !named.length || text_equal(named, uid) || text_equal(named, object->id.name));
}

Values events_about(Inquiry *inquiry, const Object *object, const char *reasons) {
    Objects named = inquiry_find(inquiry, events_scope(object), "involvedObject.name", object->id.name);
    Values events = {0};
    for (size_t index = 0; index < named.count; index++) {
        Value *event = named.items[index]->value;
        bool wanted = reasons ? text_among(value_text_at(event, "reason"), reasons) : event_is_warning(event);
        if (wanted && is_about(event, object)) {
            VECTOR_PUSH(inquiry->arena, &events, event);
        }
    }
    VECTOR_SORT(&events, compare_newest_first);
    return events;
}

const Value *event_latest(Inquiry *inquiry, const Object *object, const char *reasons) {
    Values events = events_about(inquiry, object, reasons);
    return events.count ? events.items[0] : NULL;
}

const Value *event_recent_warning(Inquiry *inquiry, const Object *object) {
    const Value *event = event_latest(inquiry, object, NULL);
    return inquiry->now - event_time(event) < LONGEST_RETRY ? event : NULL;
}

const Value *event_of_container(Inquiry *inquiry, const Object *pod, Text container, const char *reasons,
                                const char *prefix) {
    Values events = events_about(inquiry, pod, reasons);
    Text ending = text_format(inquiry->arena, "{%.*s}", TEXT_ARG(container));
    for (size_t index = 0; index < events.count; index++) {
        Text field = value_text_at(events.items[index], "involvedObject.fieldPath");
        if ((!field.length || text_ends_with(field, ending)) &&
            text_starts_with(event_message(events.items[index]), text_of(prefix))) {
            return events.items[index];
        }
    }
    return NULL;
}

void event_add_evidence(Inquiry *inquiry, Finding *finding, const Value *event) {
    if (event) {
        finding_add_evidence(finding, "event %s: %s", inquiry_quote_at(inquiry, event, "reason"),
                             inquiry_quote(inquiry, event_message(event)));
    }
}
