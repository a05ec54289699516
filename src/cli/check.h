// The comparison of two sources with no cluster, which `check` and `update` share.
#pragma once

#include "check/rule.h"
#include "cli/common.h"

typedef struct Check {
    const Invocation *invocation;
    Releases old_releases; // may be empty
    Releases new_releases;
    Findings findings;
    Schemas *schemas;
    int minor;
} Check;

// Loads the request as an upgrade from the old releases.
bool check_load_new(Check *check, SourceRequest request, Error *error);

// Also teaches the redactor the secrets of both sides.
bool check_run_rules(Check *check, Redactor *redactor, Error *error);
