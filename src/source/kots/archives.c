// The charts that a release holds, as archives or folders.
#include "source/kots/application.h"

#include "base/archive.h"
#include "source/helm/carry.h"

// KOTS also takes an archive whose paths start with "./CHART/", which Helm does not.
static Chart *read_chart(const Application *application, const SourceFile *file, size_t *budget,
                         Error *error) {
    Arena *arena = application->arena;
    if (!file->content.length) {
        return carry_chart_folder(arena, &(ChartOptions){.cargo = application->request->cargo}, file->path,
                                  budget, error);
    }
    size_t spare = *budget;
    Chart *chart = chart_from_archive(arena, file->path, file->content, budget, error);
    ArchiveEntries entries = {0};
    Error ignored;
    Text repacked;
    if (chart || !archive_read(arena, file->content, &spare, &entries, &ignored)) {
        return chart;
    }
    for (size_t index = 0; index < entries.count; index++) {
        entries.items[index].path = text_without_prefix(entries.items[index].path, TEXT("./"));
    }
    return archive_write(arena, &entries, &repacked, &ignored)
               ? chart_from_archive(arena, file->path, repacked, budget, &ignored)
               : NULL;
}

// A release may hold other archives, so one that is no chart matters only if a chart is then missing.
static void read_charts(Application *application) {
    Arena *arena = application->arena;
    size_t budget = LIMIT_VALUES_BYTES;
    for (size_t index = 0; index < application->archives.count; index++) {
        const SourceFile *file = application->archives.items[index].source;
        size_t allowed = budget < LIMIT_CHART_BYTES ? budget : LIMIT_CHART_BYTES;
        size_t left = allowed;
        Error error;
        Chart *chart = read_chart(application, file, &left, &error);
        budget -= allowed - left;
        if (chart) {
            VECTOR_PUSH(arena, &application->charts, chart);
        }
        VECTOR_PUSH(
            arena, &application->chart_remarks,
            chart ? text_format(arena, "%.*s is %.*s %.*s", TEXT_ARG(file->path), TEXT_ARG(chart_name(chart)),
                                TEXT_ARG(value_text_at(chart->metadata, "version")))
                  : text_format(arena, "%.*s cannot be read: %s", TEXT_ARG(file->path), error.message));
    }
}

Chart *kots_chart(Application *application, Text name, Text version) {
    if (!application->chart_remarks.count) {
        read_charts(application);
    }
    for (size_t index = 0; index < application->charts.count; index++) {
        Chart *chart = application->charts.items[index];
        if (text_equal(chart_name(chart), name) &&
            (!version.length || text_equal(value_text_at(chart->metadata, "version"), version))) {
            return chart;
        }
    }
    return NULL;
}
