// The part of `crd-incompatible` that is about OLM v1, which refuses any change to a schema that it does not
// know to be safe.
#pragma once

#include "check/rule.h"

// `finding` is what the rule has already said of this schema, or NULL.
void crd_preflight_check(const Change *change, Finding *finding, Findings *findings);
