#include "source/platform/spellings.h"

#include "kube/platform.h"
#include "value/json.h"

typedef struct Synonyms {
    const char *key;
    const char *others;
} Synonyms;

static const Synonyms component_synonyms[] = {
    {"source", "chart path"},
    {"repository", "repo"},
    {"release", "releaseName"},
    {"needs", "dependsOn"},
    {"requires",
     "require required settings requiredSettings required-settings required_settings requiredValues"},
    {"configValues", "config-values"},
    {"watchNamespace", "watch-namespace"},
    {0},
};

static const Synonyms setting_synonyms[] = {{"path", "name key"}, {0}};

static const Synonyms rule_synonyms[] = {
    {"minors", "minor max maxMinor maxMinors max-minor maxSkew within"},
    {"through", "versions via required"},
    {0},
};

static Value *placed_like(Value *value, const Value *model) {
    value_place(value, value_location(model));
    return value;
}

Value *spelled_as_text(Arena *arena, Value *value) {
    if (!value_is(value, VALUE_INTEGER) && !value_is(value, VALUE_FLOAT) && !value_is(value, VALUE_BOOLEAN)) {
        return value;
    }
    Text spelling = value->spelling ? text_of(value->spelling) : json_text(arena, value);
    return placed_like(value_new_string(arena, spelling), value);
}

static Value *map_of(Arena *arena, const char *key, Value *value) {
    Value *map = placed_like(value_new_map(arena), value);
    value_set(arena, map, key, value);
    return map;
}

static Value *as_list(Arena *arena, Value *value) {
    if (value_is(value, VALUE_LIST)) {
        return value;
    }
    Value *list = placed_like(value_new_list(arena), value);
    if (value) {
        value_push(arena, list, value);
    }
    return list;
}

static Value *as_words(Arena *arena, Value *value) {
    Value *list = as_list(arena, value);
    for (size_t index = 0; index < list->count; index++) {
        list->items[index] = spelled_as_text(arena, list->items[index]);
    }
    return list;
}

// Replaces those of the keys that the map has.
static void convert(Arena *arena, Value *map, const char *keys, Value *(*conversion)(Arena *, Value *)) {
    for (size_t index = 0; index < value_member_count(map); index++) {
        if (text_among(map->members[index].key, keys)) {
            map->members[index].value = conversion(arena, map->members[index].value);
        }
    }
}

// A key with nothing after it says nothing.
static void unify_keys(Arena *arena, Value *map, const Synonyms *synonyms) {
    for (size_t count = value_member_count(map); count; count--) {
        Member member = map->members[count - 1];
        if (value_is(member.value, VALUE_NULL)) {
            value_remove(map, member.key);
            continue;
        }
        for (const Synonyms *entry = synonyms; entry && entry->key; entry++) {
            if (text_among(member.key, entry->others) && !value_at(map, entry->key)) {
                value_remove(map, member.key);
                value_set(arena, map, entry->key, member.value);
            }
        }
    }
}

// Paths, maps from a path to its description, or entries in full.
static Value *as_settings(Arena *arena, Value *given) {
    Value *settings = placed_like(value_new_list(arena), given);
    const Value *items = as_list(arena, given);
    for (size_t index = 0; index < items->count; index++) {
        Value *item = items->items[index];
        bool is_entry = value_at(item, "path") || value_at(item, "name") || value_at(item, "key");
        if (!value_is(item, VALUE_MAP) || (is_entry && item != given)) {
            unify_keys(arena, item, setting_synonyms);
            value_push(arena, settings, value_is(item, VALUE_STRING) ? map_of(arena, "path", item) : item);
            continue;
        }
        for (size_t position = 0; position < item->count; position++) {
            Member member = item->members[position];
            Value *entry =
                value_is(member.value, VALUE_MAP) ? member.value : map_of(arena, "description", member.value);
            unify_keys(arena, entry, NULL);
            value_set(arena, entry, "path", placed_like(value_new_string(arena, member.key), member.value));
            value_push(arena, settings, entry);
        }
    }
    return settings;
}

static Value *as_component(Arena *arena, Value *component) {
    if (value_is(component, VALUE_NULL)) {
        return placed_like(value_new_map(arena), component);
    }
    component = spelled_as_text(arena, component);
    component = value_is(component, VALUE_STRING) ? map_of(arena, "source", component) : component;
    unify_keys(arena, component, component_synonyms);
    convert(arena, component, "source release namespace version channel", spelled_as_text);
    convert(arena, component, "needs", as_words);
    convert(arena, component, "values", as_list);
    convert(arena, component, "requires", as_settings);
    return component;
}

// A list stays one if an entry has no name of its own.
static Value *by_name(Arena *arena, Value *list) {
    Value *map = placed_like(value_new_map(arena), list);
    for (size_t index = 0; index < list->count; index++) {
        Text name = value_text(spelled_as_text(arena, value_at(list->items[index], "name")));
        if (!name.length || value_exchange(arena, map, name, list->items[index])) {
            return list;
        }
    }
    for (size_t index = 0; index < list->count; index++) {
        value_remove(list->items[index], TEXT("name"));
    }
    return map;
}

static Value *as_components(Arena *arena, Value *given) {
    Value *components = value_is(given, VALUE_LIST) ? by_name(arena, given) : given;
    for (size_t index = 0; index < value_member_count(components); index++) {
        components->members[index].value = as_component(arena, components->members[index].value);
    }
    return components;
}

// A list has FROM=TO, as on the command line, or maps with `from` and `to`.
static Value *as_mirrors(Arena *arena, Value *given) {
    if (value_is(given, VALUE_MAP)) {
        return given;
    }
    Value *mirrors = placed_like(value_new_map(arena), given);
    const Value *items = as_list(arena, given);
    for (size_t index = 0; index < items->count; index++) {
        const Value *item = items->items[index];
        Text from = value_text_at(item, "from");
        Text target = value_text_at(item, "to");
        if (value_is(item, VALUE_STRING) ? !text_cut(item->text, TEXT("="), &from, &target)
                                         : !from.length || !target.length || item->count != 2) {
            return given;
        }
        value_put(arena, mirrors, from, placed_like(value_new_string(arena, target), item));
    }
    return mirrors;
}

static void add_words(Arena *arena, Value *list, Value *more) {
    const Value *words = as_words(arena, more);
    for (size_t index = 0; index < words->count; index++) {
        value_push(arena, list, words->items[index]);
    }
}

// Its details may stand below the kind or beside it, and its components under several keys.
static void unify_rule(Arena *arena, Value *rule) {
    const char *kind = platform_rule_kind(rule);
    Value *argument = kind ? value_at(rule, kind) : NULL;
    if (!argument) {
        return;
    }
    for (size_t index = 0; index < value_member_count(argument); index++) {
        value_put(arena, rule, argument->members[index].key, argument->members[index].value);
    }
    unify_keys(arena, rule, rule_synonyms);
    Value *names = placed_like(value_new_list(arena), argument);
    Text rest = TEXT("component components between with and");
    for (Text key; text_next(&rest, ' ', &key);) {
        add_words(arena, names, value_get(rule, key));
        value_remove(rule, key);
    }
    bool is_steps = text_is(text_of(kind), "steps");
    if (is_steps && !names->count && value_member_count(argument) == 1) {
        value_push(arena, names, placed_like(value_new_string(arena, argument->members[0].key), argument));
        value_remove(rule, argument->members[0].key);
        value_set(arena, rule, "through", argument->members[0].value);
    } else if (names->count && is_steps && !value_is(argument, VALUE_MAP)) {
        value_set(arena, rule, "through", argument);
    } else if (names->count && !is_steps && !value_is(argument, VALUE_MAP) &&
               value_integer(argument, -1) >= 0) {
        value_set(arena, rule, "minors", argument);
    } else if (!value_is(argument, VALUE_MAP)) {
        add_words(arena, names, argument);
    }
    value_set(arena, rule, kind, names);
    convert(arena, rule, "through", as_words);
}

static Value *as_rules(Arena *arena, Value *given) {
    Value *rules = as_list(arena, given);
    for (size_t index = 0; index < rules->count; index++) {
        unify_rule(arena, rules->items[index]);
    }
    return rules;
}

void spellings_unify(Arena *arena, Value *document) {
    unify_keys(arena, document, NULL);
    convert(arena, document, "name version namespace", spelled_as_text);
    convert(arena, document, "components", as_components);
    convert(arena, document, "mirrors", as_mirrors);
    convert(arena, document, "versions", as_rules);
}
