// The part of `ownership-conflict` that is about OLM, which would undo whatever refit wrote.
#pragma once

#include "check/rule.h"

// Says whether OLM manages the release's operator, or one of the objects that it writes.
bool operator_owner_check(const Facts *facts, Findings *findings);
