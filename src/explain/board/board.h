// What the web page shows: each release, platform, operator and Cluster API cluster, whether its rollout has
// finished, and if not, why. A pure function of a snapshot, as an explanation is.
// report/page/shapes.js describes the value.
#pragma once

#include "explain/explain.h"

typedef struct BoardQuery {
    const Snapshot *snapshot;
    const Redactor *redactor;
    const Value *releases; // summaries, as in explain/release.h
    Text namespace;        // empty is all
    Milliseconds stuck_after;
    bool is_saved;       // the snapshot is all that there will be
    bool lacks_releases; // some are still being read, so it is not known what belongs to none
} BoardQuery;

typedef struct Board {
    Value *subjects; // a list, redacted; it borrows text from the snapshot and the summaries
    Wants wants;
    bool lacks_kinds; // an object is of a kind that discovery does not know
} Board;

Board board_of(Arena *arena, const BoardQuery *query);

// The release that a subject's id stands for. False for any other id.
bool board_release_of(Text id, Text *name, Text *namespace, ReleaseFormat *format);
