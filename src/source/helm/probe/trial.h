// One more render, in which random text and the time are fixed, so that two trials can be compared.
#pragma once

#include "source/helm/leaves.h"
#include "source/helm/probe/probe.h"

typedef struct Trial {
    Value *values; // coalesced
    Rendering rendering;
    bool rendered;
    uint64_t digest; // of the output, notes aside; 0 where it did not render
} Trial;

// Whether the limit on trials allows another.
bool trial_allowed(const Probe *probe);

// `chart` is as it was loaded, and `config` is the user's values.
Trial trial_run(Arena *arena, Probe *probe, const Chart *chart, const Value *config);
uint64_t trial_digest(Probe *probe, const Chart *chart, const Value *config);

// The objects of the effective chart. NULL where it does not render.
Release *trial_release(Arena *arena, Probe *probe, const Value *config);

// Whether the templates looked at the setting, or at a table that holds it as a whole.
bool trial_read(const Trial *trial, const Leaf *leaf);
