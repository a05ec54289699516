// How a running command tells the user what it is doing. src/cli shows it.
#pragma once

#include "base/clock.h"
#include "kube/finding.h"

typedef struct Waiting {
    ObjectId id;
    Text detail;
    Milliseconds waited;
} Waiting;

typedef struct ProgressView {
    const Waiting *waiting;
    size_t count;
    size_t done; // of `total` steps
    size_t total;
} ProgressView;

// No text needs to outlive a call. Callers redact it.
typedef struct Progress {
    void (*say)(struct Progress *progress, Text line);
    // What holds something back for now. The same cause may come again and again.
    void (*cause)(struct Progress *progress, const Finding *finding);
    // Called several times a second, and with nothing waiting at the end.
    void (*view)(struct Progress *progress, const ProgressView *view);
} Progress;
