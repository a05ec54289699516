// The lines of the user's files that findings quote.
#pragma once

#include "base/location.h"
#include "base/table.h"

// Remembers where each file's lines start: Excerpts excerpts = {.files = {.arena = arena}};
typedef struct Excerpts {
    Table files;
} Excerpts;

// Empty where the line is not known, is very long, or is in a document that may hold a Secret.
Text excerpt_line(Excerpts *excerpts, Location location);
