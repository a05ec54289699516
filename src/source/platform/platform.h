// A platform as a source: refit.yaml, with a site's overrides and refit.lock. docs/platforms.md has the
// rules. Each component becomes releases of its own, and their head describes the whole: see kube/platform.h.
#pragma once

#include "source/source.h"

typedef enum Pinning {
    PINS_HOLD,   // components are as the lock file has them
    PINS_MOVE,   // for `update`: as new as their channels allow
    PINS_FORMER, // for `update`: as the lock file has them, whatever refit.yaml says by now
} Pinning;

struct PlatformOptions {
    Texts with;
    Texts without;
    bool placeholders; // stand in for the settings that only a site can supply
    Pinning pinning;
    Texts only; // the components that PINS_MOVE moves; empty means all
};

extern const SourceKind platform_source;

// The refit.yaml that a path stands for, or the empty Text where it is no platform.
Text platform_file(Arena *arena, Text path);
