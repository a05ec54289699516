// What the explainers of OLM's kinds share.
#pragma once

#include "explain/inquiry.h"
#include "kube/operator.h"

#define RULE_OPERATOR "operator-stuck"

// Like inquiry_lacks. A dump that has others of the kind in that namespace is taken to have them all.
bool operator_lacks(Inquiry *inquiry, ObjectId id);

// Those of the scope with this label; an empty value is any.
Objects operator_labelled(Inquiry *inquiry, ObjectId scope, const char *label, Text value);

// The version that one in phase Replacing gives way to; else empty.
Text operator_successor_name(const Object *csv);

// A version that was deleted half way, which shows at its Subscription and at its predecessor.
Blame operator_lost_blame(Inquiry *inquiry, Text namespace, Text name);

// Blames the present object for OLM's words, under the rule that they belong to. `advice` ends the fix.
void operator_blame_failure(Inquiry *inquiry, const Object *object, const char *subject, Text message,
                            Outlook outlook, const char *advice);
