// The texts of a rendered chart, as Helm writes them.
#pragma once

#include "source/helm/manifest.h"

// For the record: the documents that are not hooks.
Text print_manifest(Arena *arena, const Manifests *manifests);

// What `helm template` prints, which is never empty. Fails where --show-only names no template.
bool print_template_output(Arena *arena, const ChartOptions *options, const ChartFiles *definitions,
                           const Manifests *manifests, Text *output, Error *error);

Text print_notes(Arena *arena, const Rendering *rendering, Text chart, bool with_subcharts);
