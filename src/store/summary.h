// A release's history as plain data, in the form that explain/release.h describes.
#pragma once

#include "kube/redact.h"
#include "store/history.h"

// Loads the newest `most` revisions. Their Secrets, and the credentials among their values, are added to
// `redactor`; the summary itself is not redacted yet. For the head of several releases it lists the objects
// of all.
Value *history_summary(Histories *histories, History *history, size_t most, Redactor *redactor, Error *error);

// The same, with no objects but its own.
Value *history_own_summary(History *history, size_t most, Redactor *redactor, Error *error);

// What a summary has as its `source`.
Text summary_source(ReleaseFormat format);
