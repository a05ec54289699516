// The values that the user gives, and those carried over from the revision before.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/options.h"

// A values file: its documents merged, with every number a float, as in Helm. If `findings` is not NULL, a
// repeated key is a warning there.
Value *values_parse(Arena *arena, const SourceFile *file, Findings *findings, Error *error);

// A copy, typed as Helm reads it back: always a map, with every number a float.
Value *values_from_record(Arena *arena, const Value *stored);

// -f and every --set form, merged. An error that has a location is a fault in a file.
Value *values_from_options(Arena *arena, const ChartOptions *options, Findings *findings, Error *error);

// The user's values for this revision. `previous` may be NULL.
Value *values_carried_over(Arena *arena, const Value *given, const Release *previous, CarryOver rule);

// The chart with the previous revision's values in place of its defaults, which is what --reuse-values does.
Chart *values_reused(Arena *arena, const Chart *chart, const Release *previous);
