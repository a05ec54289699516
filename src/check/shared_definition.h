// Helm leaves no marks on what it installs from crds/, so who maintains such a CRD has to be inferred.
#pragma once

#include "check/rule.h"

// Reports an unmarked CRD that the chart would set back to an older schema. Says whether it did.
bool shared_definition_check(const Facts *facts, const Change *change, Findings *findings);
