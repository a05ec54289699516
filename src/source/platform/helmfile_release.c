// One release of a helmfile as a component.
#include "source/platform/helmfile_read.h"

#include "base/file.h"
#include "base/semver.h"
#include "source/helm/download.h"
#include "source/helm/settings.h"
#include "source/platform/spellings.h"
#include "value/yaml.h"

static Text moved(const Importer *importer, Text path) {
    return importer->way.length
               ? path_join(importer->arena, importer->way, text_without_prefix(path, TEXT("./")))
               : path;
}

static void carry_chart(const Importer *importer, const Value *release, Value *component) {
    Arena *arena = importer->arena;
    Text chart = helmfile_field(importer, release, "chart");
    Text alias = {0};
    Text name = {0};
    bool is_local = text_starts_with(chart, TEXT(".")) ||
                    file_kind(path_join(arena, importer->folder, chart)) != FILE_MISSING;
    const Value *repository = !is_local && text_cut(chart, TEXT("/"), &alias, &name)
                                  ? value_find_item(value_at(importer->root, "repositories"), "name", alias)
                                  : NULL;
    Text url = text_without_suffix(value_text_at(repository, "url"), TEXT("/"));
    if (value_true_at(repository, "oci") && !helmfile_text_is_templated(url)) {
        value_set_text(arena, component, "source",
                       text_format(arena, "oci://%.*s/%.*s",
                                   TEXT_ARG(text_without_prefix(url, TEXT("oci://"))), TEXT_ARG(name)));
    } else if (download_is_url(url) && !helmfile_text_is_templated(url)) {
        value_set_text(arena, component, "source", name);
        value_set_text(arena, component, "repository", download_describe(arena, url));
    } else {
        value_set_text(arena, component, "source", is_local ? moved(importer, chart) : chart);
    }
    if ((repository && !value_at(component, "repository") &&
         !text_contains(value_text_at(component, "source"), TEXT("oci://"))) ||
        text_contains(chart, TEXT("::"))) {
        OMIT(importer, value_at(release, "chart"),
             "the place of a chart that is behind a plugin or a template: name a folder, a URL or oci://");
    }
    // Helm passes over the version of a chart in a folder.
    Text version = is_local ? TEXT("") : helmfile_field(importer, release, "version");
    if (semver_parse_strict(text_without_prefix(version, TEXT("v")), &(Semver){0})) {
        value_set_text(arena, component, "version", version);
    } else if (version.length) {
        value_set_text(arena, component, "channel", version);
    }
}

// What a template would give becomes a setting that the site has to supply.
static void take_out_templates(const Importer *importer, Value *map, Text above, Value *required) {
    Arena *arena = importer->arena;
    for (size_t index = 0; index < value_member_count(map);) {
        Member member = map->members[index];
        Text path = above.length ? text_format(arena, "%.*s.%.*s", TEXT_ARG(above), TEXT_ARG(member.key))
                                 : member.key;
        bool has_plain_key = !helmfile_text_is_templated(member.key);
        if (has_plain_key && (value_is(member.value, VALUE_MAP) || !helmfile_is_templated(member.value))) {
            take_out_templates(importer, member.value, path, required);
            index++;
            continue;
        }
        if (has_plain_key && value_at(map, text_string(arena, member.key)) == member.value) {
            OMIT(importer, member.value,
                 "the value %.*s is a template: it is listed under requires, for the site's file",
                 TEXT_ARG(path));
            value_push(arena, required, value_new_string(arena, path));
        } else {
            OMIT(importer, member.value, "a value that is a template: write it in");
        }
        value_remove(map, member.key);
    }
}

static void carry_values(const Importer *importer, const Value *entries, Value *values) {
    for (size_t index = 0; index < value_length(entries); index++) {
        Value *entry = entries->items[index];
        Text path = value_text(entry);
        if (value_is(entry, VALUE_MAP)) {
            value_push(importer->arena, values, entry);
        } else if (helmfile_text_is_templated(path) || text_contains(path, TEXT("://")) || !path.length) {
            OMIT(importer, entry,
                 "values from a server, or from a file whose name is a template: name a file");
        } else if (text_ends_with(path, TEXT(".gotmpl"))) {
            OMIT(importer, entry,
                 "%.*s is a template: save what `helmfile write-values` makes of it, and add that",
                 TEXT_ARG(path));
        } else if (file_kind(path_join(importer->arena, importer->folder, path)) == FILE_MISSING) {
            OMIT(importer, entry, "the values file %.*s does not exist", TEXT_ARG(path));
        } else {
            value_push(importer->arena, values, value_new_string(importer->arena, moved(importer, path)));
        }
    }
}

static Text escaped(const Importer *importer, Value *value) {
    Arena *arena = importer->arena;
    Text text = value_text(spelled_as_text(arena, value));
    text = text_replace(arena, text, TEXT(","), TEXT("\\,"));
    return text_replace(arena, text_replace(arena, text, TEXT("{"), TEXT("\\{")), TEXT("}"), TEXT("\\}"));
}

static void carry_settings(const Importer *importer, const Value *entries, SettingForm form,
                           Value *settings) {
    Arena *arena = importer->arena;
    for (size_t index = 0; index < value_length(entries); index++) {
        const Value *entry = entries->items[index];
        const Value *list = value_at(entry, "values");
        Texts items = {0};
        for (size_t item = 0; item < value_length(list); item++) {
            VECTOR_PUSH(arena, &items, escaped(importer, list->items[item]));
        }
        Text name = value_text_at(entry, "name");
        Text value = list ? text_format(arena, "{%s}", text_join(arena, &items, TEXT(",")).data)
                          : escaped(importer, value_at(entry, "value"));
        Error error;
        if (value_at(entry, "file")) {
            OMIT(importer, entry, "the setting %.*s from a file: give it with --set-file", TEXT_ARG(name));
        } else if (!settings_apply(arena, settings,
                                   text_format(arena, "%.*s=%.*s", TEXT_ARG(name), TEXT_ARG(value)), form,
                                   NULL, &error)) {
            OMIT(importer, entry, "a setting that cannot be read: %s", error.message);
        } else if (text_contains(name, TEXT("["))) {
            OMIT(importer, entry, "%.*s now replaces any list that a values file has there: check it",
                 TEXT_ARG(name));
        }
    }
}

static void place_all(Value *value, Location location) {
    value_place(value, location);
    for (size_t index = 0; index < value_member_count(value); index++) {
        place_all(value->members[index].value, location);
    }
}

static void carry_all_values(const Importer *importer, const Value *release, Value *component) {
    Arena *arena = importer->arena;
    Value *values = value_new_list(arena);
    Value *settings = value_new_map(arena);
    Value *required = value_new_list(arena);
    carry_values(importer, value_at(release, "valuesTemplate"), values);
    carry_values(importer, value_at(release, "values"), values);
    carry_settings(importer, value_at(release, "setTemplate"), SETTING_TYPED, settings);
    carry_settings(importer, value_at(release, "set"), SETTING_TYPED, settings);
    carry_settings(importer, value_at(release, "setString"), SETTING_STRING, settings);
    place_all(settings, value_location(release));
    if (settings->count) {
        value_push(arena, values, settings);
    }
    for (size_t index = 0; index < values->count;) {
        take_out_templates(importer, values->items[index], TEXT(""), required);
        if (value_is_empty(values->items[index])) {
            value_remove_item(values, index);
        } else {
            index++;
        }
    }
    value_set(arena, component, "values", values);
    value_set(arena, component, "requires", required);
}

// Written [CONTEXT/][NAMESPACE/]NAME, where the release's own namespace is the default.
static void carry_needs(const Importer *importer, const Value *release, Value *component) {
    Arena *arena = importer->arena;
    const Value *needs = value_at(release, "needs");
    Value *names = value_new_list(arena);
    for (size_t index = 0; index < value_length(needs); index++) {
        Text need = value_text(needs->items[index]);
        Text namespace = text_contains(need, TEXT("/")) ? path_name(path_folder(need))
                                                        : helmfile_field(importer, release, "namespace");
        Value *name = table_get(importer->names, release_key(arena, namespace, path_name(need)));
        name = name ? name : table_get(importer->names, release_key(arena, TEXT(""), path_name(need)));
        if (name) {
            value_push(arena, names, name);
        } else {
            OMIT(importer, needs->items[index], "the need for a release that is not in this file");
        }
    }
    value_set(arena, component, "needs", names);
}

// What the default environment has at a path, as far as its values are plain YAML.
static const Value *default_value(const Importer *importer, Text path) {
    Arena *arena = importer->arena;
    const Value *lists[] = {value_at(importer->root, "values"),
                            value_at(importer->root, "environments.default.values")};
    const Value *found = NULL;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t index = 0; index < value_length(lists[list]); index++) {
            const Value *entry = lists[list]->items[index];
            Error ignored; // it is then as if the file said nothing
            if (value_is(entry, VALUE_STRING)) {
                entry = yaml_read_settings(arena, path_join(arena, importer->folder, entry->text), &ignored);
            }
            entry = value_at(entry, text_string(arena, path));
            found = entry ? entry : found;
        }
    }
    return found;
}

static void carry_switch(const Importer *importer, const Value *release, Value *component) {
    Arena *arena = importer->arena;
    const Value *installed = value_at(release, "installed");
    const Value *condition = value_at(release, "condition");
    const Value *setting = condition ? default_value(importer, value_text(condition)) : NULL;
    if ((installed && !value_is(installed, VALUE_BOOLEAN)) ||
        (condition && !value_is(setting, VALUE_BOOLEAN))) {
        OMIT(importer, condition ? condition : installed, "whether %.*s is installed: it is optional, and on",
             TEXT_ARG(helmfile_field(importer, release, "name")));
    }
    const Value *off = value_new_boolean(arena, false);
    if (condition || (installed && !value_true_at(installed, ""))) {
        value_set(arena, component, "optional", value_new_boolean(arena, true));
    }
    if (value_equal(installed, off) || value_equal(setting, off)) {
        value_set(arena, component, "enabled", (Value *)off);
    }
}

Value *helmfile_component(const Importer *importer, const Value *release, Text name) {
    Arena *arena = importer->arena;
    Value *component = value_new_map(arena);
    carry_chart(importer, release, component);
    if (!text_equal(name, helmfile_field(importer, release, "name"))) {
        value_set_text(arena, component, "release", helmfile_field(importer, release, "name"));
    }
    value_set_text(arena, component, "namespace", helmfile_field(importer, release, "namespace"));
    carry_needs(importer, release, component);
    carry_switch(importer, release, component);
    carry_all_values(importer, release, component);
    return component;
}
