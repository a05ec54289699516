// The files of a chart, from a folder or an archive, without byte order marks.
#pragma once

#include "source/helm/chart.h"

// Follows .helmignore. A link may lead only into the chart, into the git checkout that holds it, or from
// charts/ to another chart. With `print_only`, other files than templates are seldom needed, so they are
// mapped.
bool chart_files_from_folder(Arena *arena, Text folder, bool print_only, size_t *budget, ChartFiles *files,
                             Error *error);

// `origin` names the archive in messages.
bool chart_files_from_archive(Arena *arena, Text origin, Text bytes, size_t *budget, ChartFiles *files,
                              Error *error);
