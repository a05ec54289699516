// Which findings stop a command.
#pragma once

#include "base/error.h"
#include "kube/finding.h"

typedef struct Verdict {
    Texts allowed; // RULE, or RULE:KIND/NAME
    bool strict;
} Verdict;

// Fails on a rule that does not exist, since a misspelt one would allow nothing.
bool verdict_allow(Arena *arena, Verdict *verdict, Text entry, Error *error);

bool verdict_allows(const Verdict *verdict, const char *rule, ObjectId object);

// Marks what is allowed, and says whether nothing is left that stops the command.
bool verdict_passes(const Verdict *verdict, Findings *findings);
