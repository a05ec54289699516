// Events. They outlive their problems, so they only ever explain what a status shows to be wrong now.
#pragma once

#include "explain/inquiry.h"

ObjectId events_scope(const Object *object);

// The events about this very object, not an earlier one of its name, the newest first. `reasons` are
// separated by spaces; NULL is every warning.
Values events_about(Inquiry *inquiry, const Object *object, const char *reasons);

// The first of those, or NULL.
const Value *event_latest(Inquiry *inquiry, const Object *object, const char *reasons);

// The latest warning, unless it is too old to be about what is wrong now.
const Value *event_recent_warning(Inquiry *inquiry, const Object *object);

// The newest about one container of a pod whose message starts with `prefix`, or NULL.
const Value *event_of_container(Inquiry *inquiry, const Object *pod, Text container, const char *reasons,
                                const char *prefix);

// When it last happened; 0 for NULL.
Milliseconds event_time(const Value *event);

bool event_is_warning(const Value *event);
Text event_message(const Value *event);

// Accepts a NULL event.
void event_add_evidence(Inquiry *inquiry, Finding *finding, const Value *event);
