#include "source/helm/coalesce.h"

static bool is_map(const Value *value) {
    return value_is(value, VALUE_MAP);
}

static bool is_null(const Value *value) {
    return value && value->kind == VALUE_NULL;
}

Value *coalesce_overlay(Arena *arena, const Value *base, const Value *top) {
    Value *result = value_copy_shallow(arena, base);
    for (size_t index = 0; index < value_member_count(top); index++) {
        Member member = top->members[index];
        const Value *below = value_get(base, member.key);
        bool merges = is_map(below) && is_map(member.value);
        value_put(arena, result, member.key,
                  merges ? coalesce_overlay(arena, below, member.value) : member.value);
    }
    return result;
}

void coalesce_tables(Arena *arena, Value *winner, const Value *fallback, Nulls nulls) {
    for (size_t index = 0; winner != fallback && index < value_member_count(fallback); index++) {
        Member member = fallback->members[index];
        Value *own = value_get(winner, member.key);
        if (!own) {
            value_put(arena, winner, member.key, member.value);
        } else if (nulls == NULLS_DELETE && is_null(own) && !is_null(member.value)) {
            value_remove(winner, member.key);
        } else if (is_map(own)) {
            coalesce_tables(arena, own, member.value, nulls);
        }
    }
}

// Helm 4 drops a chart's own nulls, except in lists.
static Value *copy_defaults(Arena *arena, const Value *defaults, Nulls nulls) {
    if (nulls == NULLS_STAY || !is_map(defaults)) {
        return value_copy(arena, defaults);
    }
    Value *copy = value_new_map(arena);
    copy->file = defaults->file;
    copy->line = defaults->line;
    copy->column = defaults->column;
    for (size_t index = 0; index < defaults->count; index++) {
        Member member = defaults->members[index];
        if (!is_null(member.value)) {
            value_put(arena, copy, member.key, copy_defaults(arena, member.value, nulls));
        }
    }
    return copy;
}

static void add_defaults(Arena *arena, const Chart *chart, Value *values, Nulls nulls) {
    for (size_t index = 0; index < value_member_count(chart->values); index++) {
        Member member = chart->values->members[index];
        Value *own = value_get(values, member.key);
        if (!own && (nulls == NULLS_STAY || !is_null(member.value))) {
            value_put(arena, values, member.key, copy_defaults(arena, member.value, nulls));
        } else if (is_null(own) && nulls == NULLS_DELETE) {
            value_remove(values, member.key);
        } else if (is_map(own) && is_map(member.value)) {
            Nulls inner = chart_find_subchart(chart, member.key) ? NULLS_STAY : nulls;
            coalesce_tables(arena, own, copy_defaults(arena, member.value, inner), inner);
        }
    }
}

static void hand_down_globals(Arena *arena, const Value *parent, Value *child) {
    const Value *handed = value_at(parent, "global");
    Value *globals = value_at(child, "global");
    if ((handed && !is_map(handed)) || (globals && !is_map(globals))) {
        return;
    }
    globals = value_ensure_map(arena, child, "global");
    for (size_t index = 0; index < value_member_count(handed); index++) {
        Member member = handed->members[index];
        const Value *own = value_get(globals, member.key);
        if (own && is_map(own) != is_map(member.value)) {
            continue;
        }
        if (is_map(member.value)) {
            member.value = value_copy_shallow(arena, member.value);
            coalesce_tables(arena, member.value, own, NULLS_STAY);
        }
        value_put(arena, globals, member.key, member.value);
    }
}

static bool coalesce_into(Arena *arena, const Chart *chart, Value *values, Nulls nulls, Error *error) {
    add_defaults(arena, chart, values, nulls);
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        const Chart *subchart = chart->subcharts.items[index];
        Text name = chart_name(subchart);
        Value *own = value_get(values, name);
        if (!own) {
            own = value_new_map(arena);
            value_put(arena, values, name, own);
        } else if (!is_map(own)) {
            return error_set_at(error, value_location(own->file ? own : subchart->metadata),
                                "%.*s is %s, where the subchart of that name needs a table", TEXT_ARG(name),
                                value_kind_name(own));
        }
        if (arena_size(arena) > LIMIT_VALUES_BYTES) {
            return error_set(error, "the values of the subcharts outgrow the limit of %zu MiB",
                             LIMIT_VALUES_BYTES / MEBIBYTE);
        }
        hand_down_globals(arena, values, own);
        if (!coalesce_into(arena, subchart, own, nulls, error)) {
            return false;
        }
    }
    return true;
}

Value *coalesce_chart(Arena *arena, const Chart *chart, const Value *values, Nulls nulls, Error *error) {
    Value *result = is_map(values) ? value_copy(arena, values) : value_new_map(arena);
    return coalesce_into(arena, chart, result, nulls, error) ? result : NULL;
}

void coalesce_numbers_to_floats(Value *value) {
    if (value_is(value, VALUE_INTEGER)) {
        value->kind = VALUE_FLOAT;
        value->number = (double)value->integer;
    }
    for (size_t index = 0; index < value_length(value); index++) {
        coalesce_numbers_to_floats(value->items[index]);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        coalesce_numbers_to_floats(value->members[index].value);
    }
}
