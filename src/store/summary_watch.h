// Keeps the summaries of releases current. It watches the metadata of their records, and reads a release
// again only when that has changed.
#pragma once

#include "store/summary.h"

typedef struct SummaryWatch SummaryWatch;

// For the releases of a namespace (empty: of all), and for their members wherever those are. The watches end
// when the arena is freed.
SummaryWatch *summary_watch_new(Arena *arena, Api *api, const Discovery *discovery, Redactor *redactor,
                                Text namespace);

// Whether a record has changed since this was last asked.
bool summary_watch_take_change(SummaryWatch *watch);

// From now on this release's summary has its older revisions too.
void summary_watch_open(SummaryWatch *watch, Text name, Text namespace, ReleaseFormat format);

typedef struct Summaries {
    // As from history_own_summary. One that is not read yet has no history, and one that cannot be has a
    // `failure`. They last until the next call.
    Value *releases;
    bool is_whole;     // nothing is left to read
    bool is_forbidden; // the records of the namespace may not be listed
    Text failure;      // why a watch has ended for good, for any other reason
} Summaries;

// Polls to read what has changed, but begins nothing after `deadline`, which is by the steady clock.
Summaries summary_watch_read(Arena *arena, SummaryWatch *watch, Milliseconds deadline);
