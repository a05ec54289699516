// What the probes behind `values-drift` share.
#pragma once

#include "source/helm/probe/trial.h"

typedef struct Upgrade {
    Probe *probe;
    Arena *arena; // for work in progress
    const Value *config;
    const Value *old_config;
    const Value *old_defaults;
    const Value *new_defaults;
    Trial baseline; // the new chart with `config`, once upgrade_baseline has been called
} Upgrade;

const Trial *upgrade_baseline(Upgrade *upgrade);

// A new entry in the release's probes, about one setting so far. It is valid until the next is added.
ValuesDrift *upgrade_add_drift(const Upgrade *upgrade, DriftKind kind, const Leaf *leaf);
void upgrade_add_text(const Upgrade *upgrade, Texts *texts, Text text);

void drift_find_ignored(Upgrade *upgrade);
void drift_find_lost(Upgrade *upgrade);
