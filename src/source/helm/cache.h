// Chart archives by digest, in the folder and layout of Helm 4's cache. A cache that cannot be read or
// written only costs time, so nothing here fails.
#pragma once

#include "source/helm/options.h"

// `digest` is SHA-256 in hexadecimal. The content is checked against it.
bool cache_find(Arena *arena, const ChartOptions *options, Text digest, Text *archive);

// By the `address` of one exact version that was fetched before.
bool cache_recall(Arena *arena, const ChartOptions *options, Text address, Text *archive);

void cache_store(const ChartOptions *options, Text address, Text archive);
