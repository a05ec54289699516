#include "source/helm/values.h"

#include "base/file.h"
#include "source/helm/coalesce.h"
#include "source/helm/download.h"
#include "source/helm/settings.h"
#include "value/yaml.h"

Value *values_parse(Arena *arena, const SourceFile *file, Findings *findings, Error *error) {
    Values documents = {0};
    RepeatedKeys repeated = {0};
    if (!yaml_parse_file(arena, file, &documents, findings ? &repeated : NULL, error)) {
        return NULL;
    }
    if (findings) {
        release_report_repeated(&repeated, findings);
    }
    Value *values = value_new_map(arena);
    for (size_t index = 0; index < documents.count; index++) {
        Value *document = documents.items[index];
        if (!value_is(document, VALUE_MAP) && !value_is(document, VALUE_NULL)) {
            error_set_at(error, value_location(document), "values must be a map of keys, not %s",
                         value_kind_name(document));
            return NULL;
        }
        coalesce_numbers_to_floats(document);
        values = coalesce_overlay(arena, values, document);
    }
    return values;
}

Value *values_from_record(Arena *arena, const Value *stored) {
    Value *values = value_is(stored, VALUE_MAP) ? value_copy(arena, stored) : value_new_map(arena);
    coalesce_numbers_to_floats(values);
    return values;
}

static bool read_input(Arena *arena, Text path, Text *content, Error *error) {
    if (download_is_url(path)) {
        static const RepositoryAccess anonymous;
        Download download = {path, &anonymous};
        bool succeeded = download_run(arena, &download, error);
        *content = download.content;
        return succeeded;
    }
    return file_read_input(arena, path, content, error);
}

static Value *read_values_file(Arena *arena, Text path, Findings *findings, Error *error) {
    Text content;
    if (!read_input(arena, path, &content, error)) {
        return NULL;
    }
    SourceFile *file = source_file_new(arena, download_describe(arena, path), content);
    file->sensitive = true;
    return values_parse(arena, file, findings, error);
}

Value *values_from_options(Arena *arena, const ChartOptions *options, Findings *findings, Error *error) {
    Value *values = value_new_map(arena);
    for (size_t index = 0; index < options->value_files.count; index++) {
        const Value *more = read_values_file(arena, options->value_files.items[index], findings, error);
        if (!more) {
            return NULL;
        }
        values = coalesce_overlay(arena, values, more);
    }
    // Settings change the tree in place, and YAML aliases share nodes.
    values = value_copy(arena, coalesce_overlay(arena, values, options->values));
    for (SettingForm form = 0; form < SETTING_FORM_COUNT; form++) {
        for (size_t index = 0; index < options->settings[form].count; index++) {
            if (!settings_apply(arena, values, options->settings[form].items[index], form, read_input,
                                error)) {
                return NULL;
            }
        }
    }
    return values;
}

Value *values_carried_over(Arena *arena, const Value *given, const Release *previous, CarryOver rule) {
    Value *values = value_copy(arena, given);
    if (previous && rule != CARRY_NOTHING && (rule != CARRY_UNLESS_GIVEN || !values->count)) {
        coalesce_tables(arena, values, values_from_record(arena, previous->config), NULLS_DELETE);
    }
    return values;
}

Chart *values_reused(Arena *arena, const Chart *chart, const Release *previous) {
    Chart old = {.values = values_from_record(arena, value_at(previous->chart, "values"))};
    Error ignored; // only subcharts can make it fail
    Chart *copy = ARENA_NEW(arena, Chart);
    *copy = *chart;
    copy->values =
        coalesce_chart(arena, &old, values_from_record(arena, previous->config), NULLS_DELETE, &ignored);
    return copy;
}
