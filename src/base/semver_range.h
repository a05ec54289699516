// Version ranges as OLM reads them (github.com/blang/semver), which is not as Helm does: there is no ~ or ^,
// versions have all three numbers or end in ".x", and a prerelease compares like any other version.
#pragma once

#include "base/semver.h"

typedef enum RangeAnswer {
    RANGE_INVALID,
    RANGE_EXCLUDES,
    RANGE_INCLUDES,
} RangeAnswer;

// For a range such as ">=1.2.0 <2.0.0 || 3.1.x".
RangeAnswer semver_range_test(Text range, const Semver *version);
