// Versions and version constraints, as Helm reads them (github.com/Masterminds/semver).
#pragma once

#include "base/error.h"

// The texts point into what was parsed.
typedef struct Semver {
    uint64_t major;
    uint64_t minor;
    uint64_t patch;
    Text prerelease;
    Text metadata;
    Text original;
} Semver;

// Lenient: takes a leading "v", leading zeros, and "1" or "1.2".
bool semver_parse(Text text, Semver *version);

// Exactly SemVer 2.0.0.
bool semver_parse_strict(Text text, Semver *version);

// Negative, zero or positive. Metadata does not count.
int semver_compare(const Semver *left, const Semver *right);

// With three numbers and no "v".
Text semver_format(Arena *arena, const Semver *version);

typedef struct SemverConstraint SemverConstraint;

// Such as ">=1.2, <2 || ~3.1.x || 4 - 5". NULL if it is not valid. It borrows the text.
const SemverConstraint *semver_constraint_parse(Arena *arena, Text text, Error *error);

// A prerelease passes only an alternative that itself names a prerelease.
bool semver_satisfies(const Semver *version, const SemverConstraint *constraint);
