// Helm's ways of merging values. Which maps end up shared is as in Helm, since templates can change them.
#pragma once

#include "source/helm/chart.h"

// What a null does to the value that it overrides.
typedef enum Nulls {
    NULLS_DELETE,
    NULLS_STAY, // so that they still act in a later merge
} Nulls;

// A new map: `top` over `base`, as one values file goes over another. It shares nodes with both.
Value *coalesce_overlay(Arena *arena, const Value *base, const Value *top);

// Fills in `winner` with what only `fallback` has, whose nodes it then shares.
void coalesce_tables(Arena *arena, Value *winner, const Value *fallback, Nulls nulls);

// A new tree: `values` (may be NULL) over the defaults of the chart and its subcharts, with globals handed
// down. Fails where a subchart's values are not a map.
Value *coalesce_chart(Arena *arena, const Chart *chart, const Value *values, Nulls nulls, Error *error);

// Helm reads values through JSON, which has only floats.
void coalesce_numbers_to_floats(Value *value);
