// A chart in memory, with its subcharts. It is not changed once it is loaded.
#pragma once

#include "base/error.h"
#include "base/limits.h"
#include "value/value.h"

// Helm's own bounds on what a chart may expand to.
#define LIMIT_CHART_BYTES (100 * MEBIBYTE)
#define LIMIT_CHART_FILE_BYTES (5 * MEBIBYTE)

// Charts in one release, each alias counted, and levels of them.
#define LIMIT_SUBCHARTS ((size_t)2000)
#define LIMIT_SUBCHART_NESTING 16

// Memory while values are merged: each alias of a subchart gets a copy of its defaults.
#define LIMIT_VALUES_BYTES (1024 * MEBIBYTE)

typedef struct ChartFile {
    Text name; // within its chart
    SourceFile *source;
} ChartFile;

typedef VECTOR(ChartFile) ChartFiles;

typedef struct Chart {
    Value *metadata; // Chart.yaml, as Helm's record stores it
    Value *lock;     // may be NULL
    Value *values;   // NULL without a values.yaml
    const SourceFile *schema;
    ChartFiles templates;
    ChartFiles files; // what .Files shows
    VECTOR(struct Chart *) subcharts;
    Text archive; // that it was unpacked from; empty for a folder and for a subchart
} Chart;

// `budget` is what is left of LIMIT_CHART_BYTES. An error that has a location is a fault in the chart; any
// other means that it could not be read.
Chart *chart_from_folder(Arena *arena, Text folder, bool print_only, size_t *budget, Error *error);
Chart *chart_from_archive(Arena *arena, Text origin, Text bytes, size_t *budget, Error *error);

// The other way round, for Helm's record, which holds no subcharts. Without `with_files`, it has the
// metadata and the values alone.
Value *chart_to_record(Arena *arena, const Chart *chart, bool with_files);
Chart *chart_from_record(Arena *arena, const Value *record);

Text chart_name(const Chart *chart);
Chart *chart_find_subchart(const Chart *chart, Text name);

// Whether it has the name and a version that an entry of `dependencies` asks for.
bool chart_serves(const Chart *subchart, const Value *dependency);
