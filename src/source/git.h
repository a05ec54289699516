// A source as it was at another commit.
#pragma once

#include "source/source.h"

// Loads `request->path` from a revision of the repository that holds it. Adds no release where the path did
// not exist then. Neither the work tree nor the index is touched.
bool source_load_revision(Arena *arena, const SourceRequest *request, Text revision, Releases *releases,
                          Findings *findings, Error *error);

// What --from names: another source, or git:REVISION.
bool source_load_earlier(Arena *arena, const SourceRequest *request, Text from, Releases *releases,
                         Findings *findings, Error *error);
