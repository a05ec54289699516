#define TOML_EXCEPTIONS 0
#define TOML_HEADER_ONLY 1
#define TOML_MAX_NESTED_VALUES 64
#include <toml++/toml.h>

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstring>
#include <sstream>

extern "C" {
#include "base/limits.h"
#include "template/functions/toml.h"
}

// toml++ recurses once for each part of a dotted key, with no limit of its own.
constexpr std::ptrdiff_t MOST_DOTS = 20000;

static Text keep(Arena *arena, std::string_view text) {
    return text_copy(arena, Text{text.data(), text.size()});
}

static Value *convert_scalar(Arena *arena, const toml::node &node) {
    if (const auto *string = node.as_string()) {
        return value_new_string(arena, keep(arena, string->get()));
    }
    if (const auto *integer = node.as_integer()) {
        return value_new_integer(arena, integer->get());
    }
    if (const auto *number = node.as_floating_point()) {
        return value_new_float(arena, number->get());
    }
    if (const auto *boolean = node.as_boolean()) {
        return value_new_boolean(arena, boolean->get());
    }
    std::ostringstream time;
    time << toml::node_view<const toml::node>(node);
    return value_new_string(arena, keep(arena, time.str()));
}

static Value *convert(Arena *arena, const toml::node &node, int depth, bool &too_deep) {
    too_deep |= depth > LIMIT_NESTING;
    if (const auto *table = node.as_table(); table && !too_deep) {
        Value *map = value_new_map(arena);
        for (const auto &[key, child] : *table) {
            value_put(arena, map, keep(arena, key.str()), convert(arena, child, depth + 1, too_deep));
        }
        return map;
    }
    if (const auto *array = node.as_array(); array && !too_deep) {
        Value *list = value_new_list(arena);
        for (const auto &child : *array) {
            value_push(arena, list, convert(arena, child, depth + 1, too_deep));
        }
        return list;
    }
    return too_deep ? value_new_null(arena) : convert_scalar(arena, node);
}

Value *toml_parse(Arena *arena, Text text, Error *error) {
    std::string_view source(text_data(text), text.length);
    if (std::count(source.begin(), source.end(), '.') > MOST_DOTS) {
        error_set(error, "more than %td dots", MOST_DOTS);
        return nullptr;
    }
    toml::parse_result result = toml::parse(source);
    if (!result) {
        error_set(error, "line %u: %s", result.error().source().begin.line,
                  keep(arena, result.error().description()).data);
        return nullptr;
    }
    bool too_deep = false;
    Value *value = convert(arena, result.table(), 0, too_deep);
    if (too_deep) {
        error_set(error, "nested more than %d deep", LIMIT_NESTING);
    }
    return too_deep ? nullptr : value;
}
