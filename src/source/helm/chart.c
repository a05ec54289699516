#include "source/helm/chart.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/table.h"
#include "source/helm/chart_files.h"
#include "source/helm/metadata.h"
#include "source/helm/values.h"

typedef struct Loader {
    Arena *arena;
    size_t *budget;
    Error *error;
} Loader;

static Chart *assemble(const Loader *loader, Text origin, const ChartFiles *files, int depth);

// Gathers the files below charts/ by the first part of their names.
static void add_to_subchart(Table *subcharts, ChartFile file) {
    Text name;
    text_cut(text_without_prefix(file.name, TEXT("charts/")), TEXT("/"), &name, &file.name);
    if (text_starts_with(name, TEXT("_")) || text_starts_with(name, TEXT("."))) {
        return;
    }
    ChartFiles *files = table_get(subcharts, name);
    if (!files) {
        files = ARENA_NEW(subcharts->arena, ChartFiles);
        table_put(subcharts, name, files);
    }
    VECTOR_PUSH(subcharts->arena, files, file);
}

static bool place_file(const Loader *loader, Chart *chart, ChartFile file, Table *subcharts) {
    Arena *arena = loader->arena;
    bool is_requirements = text_among(file.name, "requirements.yaml requirements.lock");
    if (is_requirements && text_is(value_text_at(chart->metadata, "apiVersion"), "v1")) {
        VECTOR_PUSH(arena, &chart->files, file);
    }
    if (text_among(file.name, "Chart.lock requirements.lock")) {
        chart->lock = metadata_read_lock(arena, file.source, loader->error);
        return chart->lock != NULL;
    }
    if (is_requirements) {
        return metadata_read(arena, file.source, chart->metadata, loader->error);
    }
    if (text_is(file.name, "values.yaml")) {
        file.source->sensitive = true;
        chart->values = values_parse(arena, file.source, NULL, loader->error);
        return chart->values != NULL;
    }
    if (text_is(file.name, "values.schema.json")) {
        chart->schema = file.source;
    } else if (text_starts_with(file.name, TEXT("templates/"))) {
        VECTOR_PUSH(arena, &chart->templates, file);
    } else if (text_starts_with(file.name, TEXT("charts/")) && !text_ends_with(file.name, TEXT(".prov"))) {
        add_to_subchart(subcharts, file);
    } else if (!text_is(file.name, "Chart.yaml")) {
        VECTOR_PUSH(arena, &chart->files, file);
    }
    return true;
}

static Chart *unpack(const Loader *loader, Text origin, Text bytes, int depth) {
    ChartFiles files = {0};
    if (!chart_files_from_archive(loader->arena, origin, bytes, loader->budget, &files, loader->error)) {
        return NULL;
    }
    return assemble(loader, origin, &files, depth);
}

static bool load_subcharts(const Loader *loader, Chart *chart, Text origin, const Table *groups, int depth) {
    for (size_t index = 0; index < groups->count; index++) {
        Text name = groups->entries[index].key;
        const ChartFiles *files = groups->entries[index].value;
        Text place = path_join(loader->arena, path_join(loader->arena, origin, TEXT("charts")), name);
        Chart *subchart = text_ends_with(name, TEXT(".tgz"))
                              ? unpack(loader, place, files->items[0].source->content, depth + 1)
                              : assemble(loader, place, files, depth + 1);
        if (!subchart) {
            return false;
        }
        VECTOR_PUSH(loader->arena, &chart->subcharts, subchart);
    }
    return true;
}

static bool read_metadata(const Loader *loader, Chart *chart, Text origin, const ChartFiles *files) {
    for (size_t index = 0; index < files->count; index++) {
        if (text_is(files->items[index].name, "Chart.yaml")) {
            return metadata_read(loader->arena, files->items[index].source, chart->metadata, loader->error);
        }
    }
    return error_set(loader->error, "%.*s is not a chart: it has no Chart.yaml", TEXT_ARG(origin));
}

static Chart *assemble(const Loader *loader, Text origin, const ChartFiles *files, int depth) {
    if (depth > LIMIT_SUBCHART_NESTING) {
        error_set(loader->error, "subcharts are nested past the limit of %d levels", LIMIT_SUBCHART_NESTING);
        return NULL;
    }
    Chart *chart = ARENA_NEW(loader->arena, Chart);
    chart->metadata = value_new_map(loader->arena);
    Table subcharts = {.arena = loader->arena};
    bool loaded = read_metadata(loader, chart, origin, files);
    for (size_t index = 0; loaded && index < files->count; index++) {
        loaded = place_file(loader, chart, files->items[index], &subcharts);
    }
    if (!loaded || !metadata_validate(loader->arena, chart->metadata, loader->error)) {
        return NULL;
    }
    const Value *format = value_at(chart->metadata, "apiVersion");
    if (!depth && !text_among(value_text(format), "v1 v2")) {
        error_set_at(loader->error, value_location(format), "a chart's apiVersion must be v1 or v2");
        return NULL;
    }
    return load_subcharts(loader, chart, origin, &subcharts, depth) ? chart : NULL;
}

Chart *chart_from_folder(Arena *arena, Text folder, bool print_only, size_t *budget, Error *error) {
    ChartFiles files = {0};
    if (!chart_files_from_folder(arena, folder, print_only, budget, &files, error)) {
        return NULL;
    }
    return assemble(&(Loader){arena, budget, error}, folder, &files, 0);
}

Chart *chart_from_archive(Arena *arena, Text origin, Text bytes, size_t *budget, Error *error) {
    Chart *chart = unpack(&(Loader){arena, budget, error}, origin, bytes, 0);
    if (chart) {
        chart->archive = bytes;
    }
    return chart;
}

static Value *files_to_record(Arena *arena, const ChartFiles *files) {
    Value *list = files->count ? value_new_list(arena) : value_new_null(arena);
    for (size_t index = 0; index < files->count; index++) {
        Value *file = value_new_map(arena);
        value_set_text(arena, file, "name", files->items[index].name);
        value_set_text(arena, file, "data", base64_encode(arena, files->items[index].source->content));
        value_push(arena, list, file);
    }
    return list;
}

Value *chart_to_record(Arena *arena, const Chart *chart, bool with_files) {
    Value *record = value_new_map(arena);
    value_set(arena, record, "metadata", chart->metadata);
    value_set(arena, record, "lock", chart->lock ? chart->lock : value_new_null(arena));
    value_set(arena, record, "values", chart->values ? chart->values : value_new_null(arena));
    if (with_files) {
        value_set(arena, record, "templates", files_to_record(arena, &chart->templates));
        value_set(arena, record, "schema",
                  chart->schema ? value_new_string(arena, base64_encode(arena, chart->schema->content))
                                : value_new_null(arena));
        value_set(arena, record, "files", files_to_record(arena, &chart->files));
    }
    return record;
}

static ChartFiles files_from_record(Arena *arena, const Value *list) {
    ChartFiles files = {0};
    for (size_t index = 0; index < value_length(list); index++) {
        Text name = value_text_at(list->items[index], "name");
        Text content;
        if (base64_decode(arena, value_text_at(list->items[index], "data"), &content)) {
            VECTOR_PUSH(arena, &files, (ChartFile){name, source_file_new(arena, name, content)});
        }
    }
    return files;
}

Chart *chart_from_record(Arena *arena, const Value *record) {
    Chart *chart = ARENA_NEW(arena, Chart);
    const Value *metadata = value_at(record, "metadata");
    chart->metadata = value_is(metadata, VALUE_MAP) ? value_copy(arena, metadata) : value_new_map(arena);
    chart->values = values_from_record(arena, value_at(record, "values"));
    chart->templates = files_from_record(arena, value_at(record, "templates"));
    chart->files = files_from_record(arena, value_at(record, "files"));
    return chart;
}

Text chart_name(const Chart *chart) {
    return value_text_at(chart->metadata, "name");
}

Chart *chart_find_subchart(const Chart *chart, Text name) {
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        if (text_equal(chart_name(chart->subcharts.items[index]), name)) {
            return chart->subcharts.items[index];
        }
    }
    return NULL;
}

bool chart_serves(const Chart *subchart, const Value *dependency) {
    return text_equal(chart_name(subchart), value_text_at(dependency, "name")) &&
           metadata_version_fits(value_text_at(subchart->metadata, "version"),
                                 value_text_at(dependency, "version"));
}
