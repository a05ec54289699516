// Charts on their way into a pack: see source/cargo.h.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/options.h"

// As chart_from_folder. A pack gets the files that are part of the chart, and no others.
Chart *carry_chart_folder(Arena *arena, const ChartOptions *options, Text folder, size_t *budget,
                          Error *error);

// Notes the subcharts that values have turned off.
void carry_note_left_out(Cargo *cargo, const Chart *original, const Chart *resolved);
