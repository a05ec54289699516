// Findings about a chart's values, and about templates that would not run with them.
#pragma once

#include "source/helm/render.h"

// `values-type`, for each of the user's values that has another shape than the chart's default.
void faults_check_shapes(Arena *arena, const Chart *chart, const Value *given, Findings *findings);

// Holds coalesced values to every values.schema.json, and adds the settings at fault to `reported`.
// False where the release cannot be used.
bool faults_check_schemas(Arena *arena, const Chart *chart, const Value *values, Table *reported,
                          Findings *findings);

// Each complaint once, unless it follows from a setting in `reported`.
void faults_report_complaints(Arena *arena, const Rendering *rendering, const Value *given,
                              const Table *reported, Findings *findings);

// `version-skew`. With `lenient`, a version that was only assumed gives a warning.
void faults_check_kube_version(const Chart *chart, const Capabilities *capabilities, bool lenient,
                               Findings *findings);
