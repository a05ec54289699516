// What a site adds to a platform: files of overrides, and --set. The head keeps both, so that a run which
// names no file does not lose them.
#include "source/platform/assembly.h"

#include "base/file.h"
#include "source/helm/coalesce.h"
#include "source/helm/download.h"
#include "source/helm/values.h"
#include "value/path.h"

#define PLATFORM_KEYS "components mirrors versions"

static bool keeps_earlier(const Assembly *assembly) {
    CarryOver rule = assembly->chart->carry_over;
    return assembly->previous && rule != CARRY_NOTHING &&
           (rule != CARRY_UNLESS_GIVEN || !assembly->chart->value_files.count);
}

static Value *recall(const Assembly *assembly, const char *key) {
    const Value *kept = keeps_earlier(assembly) ? value_at(assembly->previous->config, key) : NULL;
    return kept ? value_copy(assembly->arena, kept) : value_new_map(assembly->arena);
}

static void keep(const Assembly *assembly, const char *key, Value *value) {
    if (value_member_count(value)) {
        value_set(assembly->arena, assembly->head->config, key, value);
    }
}

// Rules and required settings add up.
static void join_lists(Arena *arena, Value *result, const Value *below, const Value *above, const char *key) {
    const Value *more = value_at(above, key);
    if (!value_at(below, key) || !more) {
        return;
    }
    Value *joined = value_copy_shallow(arena, value_at(below, key));
    for (size_t index = 0; index < value_length(more); index++) {
        value_push(arena, joined, more->items[index]);
    }
    value_set(arena, result, key, joined);
}

static Value *overlay(Arena *arena, const Value *below, const Value *above) {
    Value *result = coalesce_overlay(arena, below, above);
    join_lists(arena, result, below, above, "versions");
    const Value *components = value_at(above, "components");
    for (size_t index = 0; index < value_member_count(components); index++) {
        Member component = components->members[index];
        const Value *base = value_get(value_at(below, "components"), component.key);
        Value *merged = value_get(value_at(result, "components"), component.key);
        join_lists(arena, merged, base, component.value, "requires");
        bool has_version = value_at(component.value, "version") != NULL;
        if (has_version != (value_at(component.value, "channel") != NULL)) {
            value_remove(merged, has_version ? TEXT("channel") : TEXT("version"));
        }
        if (value_at(component.value, "source") && !value_at(component.value, "repository")) {
            value_remove(merged, TEXT("repository"));
        }
    }
    return result;
}

// As in the values of a chart with subcharts, a component's values may stand under its name at the top.
static void move_values_down(const Assembly *assembly, Value *document) {
    Arena *arena = assembly->arena;
    const Value *components = value_at(assembly->definition, "components");
    for (size_t index = 0; index < components->count; index++) {
        Text name = components->members[index].key;
        Value *values = value_get(document, name);
        const Value *listed = value_at(document, "components");
        if (value_is(values, VALUE_MAP) && !text_among(name, PLATFORM_KEYS) && !value_get(listed, name) &&
            (value_is(listed, VALUE_MAP) || !listed)) {
            Value *component = value_new_map(arena);
            value_set(arena, component, "values", values);
            value_put(arena, value_ensure_map(arena, document, "components"), name, component);
            value_remove(document, name);
        }
    }
}

// Overrides for a component that there is not are a mistake, unless they were made for another version.
static void drop_strangers(Assembly *assembly, Value *site, bool reports) {
    Value *components = value_at(site, "components");
    const Value *known = value_at(assembly->definition, "components");
    for (size_t count = value_member_count(components); count; count--) {
        Member component = components->members[count - 1];
        if (value_get(known, component.key) || value_at(component.value, "source")) {
            continue;
        }
        value_remove(components, component.key);
        if (reports) {
            assembly_fault(assembly, "schema", component.value, "the platform has no component %.*s%s",
                           TEXT_ARG(component.key), assembly_hint(assembly->arena, known, component.key));
        }
    }
}

static bool add_file(Assembly *assembly, Text path, Value **site) {
    Arena *arena = assembly->arena;
    ChartOptions only_file = {.value_files = {&path, 1, 1}};
    Value *document = values_from_options(arena, &only_file, assembly->findings, assembly->error);
    if (!document) {
        return assembly_take_error(assembly);
    }
    move_values_down(assembly, document);
    if (definition_prepare(assembly, document, download_is_url(path) ? TEXT(".") : path_folder(path), true)) {
        *site = overlay(arena, *site, document);
    }
    return true;
}

// As when the wrong file is named, or an export has left it empty.
static void warn_of_lost_values(const Assembly *assembly, const Value *site) {
    const Value *earlier =
        assembly->previous ? value_at(assembly->previous->config, "site.components") : NULL;
    for (size_t index = 0;
         assembly->chart->carry_over != CARRY_NOTHING && index < value_member_count(earlier); index++) {
        Member component = earlier->members[index];
        if (value_member_count(value_at(component.value, "values")) &&
            value_get(value_at(assembly->definition, "components"), component.key) &&
            !value_at(value_get(value_at(site, "components"), component.key), "values")) {
            Finding *finding = findings_add(assembly->findings, "values-drift", SEVERITY_WARNING,
                                            "the site had values for %.*s, and these files have none",
                                            TEXT_ARG(component.key));
            finding_set_fix(finding,
                            "keep them with --reuse-values, or say that they are to go with --reset-values");
        }
    }
}

bool site_override(Assembly *assembly) {
    Arena *arena = assembly->arena;
    Value *site = recall(assembly, "site");
    coalesce_numbers_to_floats(site);
    drop_strangers(assembly, site, false);
    for (size_t index = 0; index < assembly->chart->value_files.count; index++) {
        if (!add_file(assembly, assembly->chart->value_files.items[index], &site)) {
            return false;
        }
    }
    drop_strangers(assembly, site, !assembly->request->is_earlier);
    warn_of_lost_values(assembly, site);
    assembly->definition = overlay(arena, assembly->definition, site);
    // A KOTS release keeps what its files said, and the next run may be in another folder.
    site = value_copy(arena, site);
    const Value *components = value_at(site, "components");
    for (size_t index = 0; index < value_member_count(components); index++) {
        Value *component = components->members[index].value;
        value_remove(component, TEXT("configValues"));
        value_remove(component, TEXT("license"));
        if (value_at(component, "folder")) {
            value_set_text(arena, component, "folder",
                           path_absolute(arena, value_text_at(component, "folder")));
        }
    }
    keep(assembly, "site", site);
    return true;
}

// What `values` has in the places where `shape` has anything. A list is taken whole.
static Value *parts_like(Arena *arena, const Value *shape, Value *values) {
    if (!value_member_count(shape) || !value_is(values, VALUE_MAP)) {
        return values;
    }
    Value *parts = value_new_map(arena);
    for (size_t index = 0; index < shape->count; index++) {
        Member member = shape->members[index];
        Value *part = parts_like(arena, member.value, value_get(values, member.key));
        if (part) {
            value_put(arena, parts, member.key, part);
        }
    }
    return parts;
}

static Value *with_settings(const Assembly *assembly, const Value *values) {
    ChartOptions options = *assembly->chart;
    options.value_files = (Texts){0};
    options.values = values;
    return values_from_options(assembly->arena, &options, NULL, assembly->error);
}

static bool apply_settings(Assembly *assembly) {
    Arena *arena = assembly->arena;
    const Value *given = with_settings(assembly, NULL);
    for (size_t index = 0; !assembly->request->is_earlier && index < value_member_count(given); index++) {
        Member member = given->members[index];
        if (!components_check_name(assembly, "--set takes COMPONENT.PATH=VALUE", member.key)) {
            return false;
        }
        if (!value_is(member.value, VALUE_MAP)) {
            return error_set(assembly->error, "--set takes COMPONENT.PATH=VALUE: %.*s has no path after it",
                             TEXT_ARG(member.key));
        }
    }
    Value *all = value_new_map(arena);
    for (size_t index = 0; index < assembly->components.count; index++) {
        const Component *component = assembly->components.items[index];
        Value *values = value_at(component->fields, "values");
        value_put(arena, all, component->name, values ? values : value_new_map(arena));
    }
    const Value *earlier = recall(assembly, "set");
    all = given ? with_settings(assembly, coalesce_overlay(arena, all, earlier)) : NULL;
    if (!all) {
        return false;
    }
    for (size_t index = 0; index < assembly->components.count; index++) {
        Component *component = assembly->components.items[index];
        component->values = value_get(all, component->name);
    }
    const Value *shape = coalesce_overlay(arena, earlier, given);
    keep(assembly, "set", shape->count ? value_copy(arena, parts_like(arena, shape, all)) : NULL);
    return true;
}

static void report_missing(Assembly *assembly, const Component *component, const Value *setting) {
    Text path = value_text_at(setting, "path");
    Text description = value_text_at(setting, "description");
    Finding *finding = assembly_fault(
        assembly, "required-setting", setting, "the site has to set %.*s of %.*s%s%.*s", TEXT_ARG(path),
        TEXT_ARG(component->name), description.length ? ": " : "", TEXT_ARG(description));
    finding->field = path;
    site_set_fix(assembly, finding, component);
}

void site_set_fix(const Assembly *assembly, Finding *finding, const Component *component) {
    Arena *arena = component->arena;
    if (assembly->options->placeholders) {
        finding_set_fix(
            finding,
            "give it under components.%.*s.values, or list it under requires for each site to supply",
            TEXT_ARG(component->name));
        return;
    }
    Text setting = text_format(arena, "%.*s.%.*s=VALUE",
                               TEXT_ARG(text_replace(arena, component->name, TEXT("."), TEXT("\\."))),
                               TEXT_ARG(finding->field));
    finding_set_fix(finding,
                    "set it in the site's file (-f) under components.%.*s.values, or with --set %.*s",
                    TEXT_ARG(component->name), TEXT_ARG(text_shell_word(arena, setting)));
}

// The placeholder also lets a chart go on to say what else it lacks.
static void require(Assembly *assembly, Component *component, const Value *setting) {
    Arena *arena = assembly->arena;
    Text path = value_text_at(setting, "path");
    if (!value_is_empty(value_at(component->values, text_string(arena, path)))) {
        return;
    }
    if (!assembly->options->placeholders && !assembly->request->is_earlier) {
        report_missing(assembly, component, setting);
    }
    const Chart *chart = component->options.loaded;
    if (chart && !value_at(setting, "example") &&
        !value_is_empty(value_at(chart->values, text_string(arena, path)))) {
        return;
    }
    Text key = path_last_key(path);
    Text above = text_without_suffix(text_without_suffix(path, key), TEXT("."));
    Value *example = value_at(setting, "example");
    value_put(arena, value_ensure_map(arena, component->values, text_string(arena, above)), key,
              example ? example : value_new_string(arena, TEXT("placeholder")));
}

bool site_settle_values(Assembly *assembly) {
    if (!apply_settings(assembly)) {
        return false;
    }
    for (size_t index = 0; index < assembly->components.count; index++) {
        Component *component = assembly->components.items[index];
        const Value *required = component->enabled ? value_at(component->fields, "requires") : NULL;
        for (size_t position = 0; position < value_length(required); position++) {
            require(assembly, component, required->items[position]);
        }
    }
    return true;
}
