#include "source/helm/carry.h"

#include "base/file.h"
#include "source/helm/chart_files.h"

Chart *carry_chart_folder(Arena *arena, const ChartOptions *options, Text folder, size_t *budget,
                          Error *error) {
    SCRATCH(scratch);
    ChartFiles files = {0};
    size_t own_budget = *budget;
    if (cargo_is_packing(options->cargo) &&
        !chart_files_from_folder(scratch, folder, false, &own_budget, &files, error)) {
        // The error may point into the scratch arena, and reading the chart gives it again.
        files.count = 0;
    }
    for (size_t index = 0; index < files.count; index++) {
        const ChartFile *file = &files.items[index];
        cargo_add_file(options->cargo, path_join(scratch, folder, file->name), file->source->content);
    }
    return chart_from_folder(arena, folder, options->print_only, budget, error);
}

void carry_note_left_out(Cargo *cargo, const Chart *original, const Chart *resolved) {
    const Value *dependencies = cargo_is_packing(cargo) ? value_at(original->metadata, "dependencies") : NULL;
    for (size_t index = 0; index < value_length(dependencies); index++) {
        const Value *dependency = value_item(dependencies, index);
        Text name = text_or(value_text_at(dependency, "alias"), value_text_at(dependency, "name"));
        if (!chart_find_subchart(resolved, name)) {
            VECTOR_PUSH(cargo->arena, &cargo->left_out, path_join(cargo->arena, chart_name(original), name));
        }
    }
}
