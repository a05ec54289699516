// What a revision changed in the one before it, from their records alone.
#pragma once

#include "kube/change.h"
#include "kube/redact.h"
#include "store/history.h"

typedef struct RevisionChanges {
    // With the old object as `live` and the new as `result`, so that they are reported as a plan's are.
    // Hooks are left out.
    Changes changes;
    Releases releases; // that the new objects belong to
} RevisionChanges;

// For the head of several releases, those of its members come first. Every secret of the revisions that are
// read is added to `redactor`. The result lives as long as the history.
bool revision_changes(Histories *histories, History *history, int64_t revision, Redactor *redactor,
                      RevisionChanges *result, Error *error);
