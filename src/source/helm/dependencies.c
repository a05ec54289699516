#include "source/helm/dependencies.h"

#include "source/helm/coalesce.h"
#include "template/function.h"

typedef struct Resolver {
    Arena *arena;
    size_t charts;
    Error *error;
} Resolver;

static Chart *copy_chart(Resolver *resolver, const Chart *chart) {
    Chart *copy = ARENA_NEW(resolver->arena, Chart);
    *copy = *chart;
    copy->metadata = value_copy(resolver->arena, chart->metadata);
    memset(&copy->subcharts, 0, sizeof(copy->subcharts));
    resolver->charts++;
    for (size_t index = 0; index < chart->subcharts.count && resolver->charts <= LIMIT_SUBCHARTS; index++) {
        Chart *subchart = copy_chart(resolver, chart->subcharts.items[index]);
        VECTOR_PUSH(resolver->arena, &copy->subcharts, subchart);
    }
    return copy;
}

// Subcharts that no dependency names come first, and then one for each dependency, under its alias.
static void apply_aliases(Resolver *resolver, Chart *chart, const Value *dependencies) {
    Arena *arena = resolver->arena;
    Chart before = *chart;
    memset(&chart->subcharts, 0, sizeof(chart->subcharts));
    Chart **chosen = arena_allocate(arena, dependencies->count, sizeof(Chart *));
    for (size_t position = 0; position < before.subcharts.count; position++) {
        Chart *subchart = before.subcharts.items[position];
        size_t uses = 0;
        for (size_t index = 0; index < dependencies->count; index++) {
            if (!chart_serves(subchart, dependencies->items[index])) {
                continue;
            }
            if (!chosen[index]) {
                chosen[index] = uses ? copy_chart(resolver, subchart) : subchart;
            }
            uses++;
        }
        if (!uses) {
            VECTOR_PUSH(arena, &chart->subcharts, subchart);
        }
    }
    for (size_t index = 0; index < dependencies->count; index++) {
        Value *dependency = dependencies->items[index];
        Text name = text_or(value_text_at(dependency, "alias"), value_text_at(dependency, "name"));
        value_set_text(arena, dependency, "name", name);
        value_set(arena, dependency, "enabled", value_new_boolean(arena, true));
        if (chosen[index]) {
            value_set_text(arena, chosen[index]->metadata, "name", name);
            VECTOR_PUSH(arena, &chart->subcharts, chosen[index]);
        }
    }
}

// The first condition that leads to a boolean decides; otherwise any true tag wins over the false ones.
static bool is_enabled(Arena *arena, const Value *dependency, const Value *values, Text prefix) {
    Text conditions = text_trim(value_text_at(dependency, "condition"));
    Text condition;
    while (text_next(&conditions, ',', &condition)) {
        const Value *answer =
            value_at(values, text_format(arena, "%.*s%.*s", TEXT_ARG(prefix), TEXT_ARG(condition)).data);
        if (value_is(answer, VALUE_BOOLEAN)) {
            return answer->boolean;
        }
    }
    const Value *tags = value_at(dependency, "tags");
    bool enabled = true;
    for (size_t index = 0; index < value_length(tags); index++) {
        const Value *answer = value_get(value_at(values, "tags"), value_text(tags->items[index]));
        if (value_is(answer, VALUE_BOOLEAN)) {
            if (answer->boolean) {
                return true;
            }
            enabled = false;
        }
    }
    return enabled;
}

static void remove_subcharts(Chart *chart, Text name) {
    size_t kept = 0;
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        if (!text_equal(chart_name(chart->subcharts.items[index]), name)) {
            chart->subcharts.items[kept++] = chart->subcharts.items[index];
        }
    }
    chart->subcharts.count = kept;
}

// As in Helm, `values` stay those of the top chart all the way down, and `prefix` leads to this one's.
static bool choose_subcharts(Resolver *resolver, Chart *chart, const Value *values, Text prefix) {
    Arena *arena = resolver->arena;
    Value *dependencies = value_at(chart->metadata, "dependencies");
    if (value_length(dependencies)) {
        apply_aliases(resolver, chart, dependencies);
    }
    if (resolver->charts > LIMIT_SUBCHARTS) {
        return error_set(resolver->error, "the chart has more than the limit of %zu subcharts",
                         LIMIT_SUBCHARTS);
    }
    if (!value_length(dependencies)) {
        return true;
    }
    values = coalesce_chart(arena, chart, values, NULLS_DELETE, resolver->error);
    if (!values) {
        return false;
    }
    for (size_t index = dependencies->count; index-- > 0;) {
        if (!is_enabled(arena, dependencies->items[index], values, prefix)) {
            remove_subcharts(chart, value_text_at(dependencies->items[index], "name"));
            value_remove_item(dependencies, index);
        }
    }
    if (!dependencies->count) {
        value_remove(chart->metadata, TEXT("dependencies"));
    }
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        Chart *subchart = chart->subcharts.items[index];
        Text below = text_format(arena, "%.*s%.*s.", TEXT_ARG(prefix), TEXT_ARG(chart_name(subchart)));
        if (!choose_subcharts(resolver, subchart, values, below)) {
            return false;
        }
    }
    return true;
}

// In the long form, with `child` and `parent`, which is how Helm keeps it.
static Value *spell_out_import(Arena *arena, const Value *entry) {
    Value *import = value_new_map(arena);
    bool is_short = value_is(entry, VALUE_STRING);
    import->flavor = FLAVOR_STRINGS;
    value_set_text(arena, import, "child",
                   is_short ? text_format(arena, "exports.%.*s", TEXT_ARG(entry->text))
                            : value_text_at(entry, "child"));
    value_set_text(arena, import, "parent", is_short ? TEXT(".") : value_text_at(entry, "parent"));
    return import;
}

static Value *nest_under(Arena *arena, Text path, Value *table) {
    for (int depth = 0; path.length && !text_is(path, ".") && depth < LIMIT_NESTING; depth++) {
        size_t dot = text_find_last(path, TEXT("."));
        Value *outer = value_new_map(arena);
        value_put(arena, outer, dot == TEXT_NOT_FOUND ? path : text_from(path, dot + 1), table);
        table = outer;
        path = text_slice(path, 0, dot == TEXT_NOT_FOUND ? 0 : dot);
    }
    return table;
}

static void gather_imports(Arena *arena, Value *dependency, const Value *values, Value *imported) {
    Value *imports = value_at(dependency, "import-values");
    const Value *own = value_get(values, value_text_at(dependency, "name"));
    for (size_t index = 0; index < value_length(imports) && arena_size(arena) <= LIMIT_VALUES_BYTES;
         index++) {
        Value *import = spell_out_import(arena, imports->items[index]);
        imports->items[index] = import;
        Text child = value_text_at(import, "child");
        const Value *table = child.length ? value_at(own, text_string(arena, child)) : NULL;
        if (value_is(table, VALUE_MAP)) {
            coalesce_tables(arena, imported,
                            nest_under(arena, value_text_at(import, "parent"), value_copy(arena, table)),
                            NULLS_STAY);
        }
    }
}

// From the bottom up. A chart's own defaults win over what it imports.
static bool import_values(Resolver *resolver, Chart *chart) {
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        if (!import_values(resolver, chart->subcharts.items[index])) {
            return false;
        }
    }
    const Value *dependencies = value_at(chart->metadata, "dependencies");
    if (!value_length(dependencies)) {
        return true;
    }
    Arena *arena = resolver->arena;
    Value *values = coalesce_chart(arena, chart, NULL, NULLS_STAY, resolver->error);
    if (!values) {
        return false;
    }
    Value *imported = value_new_map(arena);
    for (size_t index = 0; index < dependencies->count; index++) {
        gather_imports(arena, dependencies->items[index], values, imported);
    }
    // Subcharts share their globals, and an import is meant for one place.
    chart->values = imported->count ? value_copy(arena, values) : values;
    coalesce_tables(arena, chart->values, imported, NULLS_STAY);
    return true;
}

Chart *dependencies_resolve(Arena *arena, const Chart *chart, const Value *values, Error *error) {
    Resolver resolver = {.arena = arena, .error = error};
    Chart *copy = copy_chart(&resolver, chart);
    return choose_subcharts(&resolver, copy, values, TEXT("")) && import_values(&resolver, copy) ? copy
                                                                                                 : NULL;
}
