#include "source/platform/helmfile_read.h"

#include "base/file.h"
#include "base/semver.h"
#include "source/helm/download.h"
#include "source/helm/settings.h"
#include "source/platform/spellings.h"
#include "value/yaml.h"
#include "value/yaml_write.h"

// What refit does in any case, or what matters only to helmfile's own commands.
#define NEEDLESS                                                                                             \
    "wait waitForJobs waitRetries createNamespace skipDeps skipRefresh missingFileHandler "                  \
    "missingFileHandlerConfig disableValidationOnInstall deleteWait diffArgs suppressDiff "                  \
    "suppressOutputLineRegex helmBinary kustomizeBinary filepath apiVersions kubeVersion renderedvalues"

#define CARRIED                                                                                              \
    "name namespace chart version values valuesTemplate set setString setTemplate needs installed condition inherit"

static const struct {
    const char *keys;
    const char *advice;
} ADVICE[] = {
    {"timeout", "give --timeout to refit apply"},
    {"atomic", "give --rollback-on-failure to refit apply"},
    {"cleanupOnFail", "give --cleanup-on-fail to refit apply"},
    {"historyMax", "give --history-max to refit apply"},
    {"kubeContext context", "a platform is in one cluster, which --context chooses"},
    {"secrets", "decrypt them into the site's file, and give that with -f"},
    {"hooks", "run them before or after refit, or make chart hooks of them"},
    {"environments values", "write a site's file for each environment, and give it with -f"},
    {"helmfiles bases", "import each file, or all that `helmfile build` prints"},
    {"labels commonLabels", "refit plans the whole platform, so nothing is selected by label"},
    {"jsonPatches strategicMergePatches transformers postRenderer", "give --post-renderer to refit apply"},
    {"username password certFile keyFile caFile skipTLSVerify passCredentials",
     "refit takes it from `helm repo add` and `helm registry login`"},
    {"plainHttp", "give --plain-http"},
    {"force recreatePods", "refit apply takes --recreate for one object"},
};

typedef struct Importer {
    Arena *arena;
    Conversion *conversion;
    const Value *root;
    Text folder; // of the helmfile
    Text way;    // to it, from where the result stands
    Values releases;
    Table names; // of components, by the release_key of each release
} Importer;

#define OMIT(importer, node, ...)                                                                            \
    helmfile_omit((importer)->arena, (importer)->conversion, value_location(node), __VA_ARGS__)

static void omit_others(const Importer *importer, const Value *map, const char *carried, Text owner) {
    for (size_t index = 0; index < value_member_count(map); index++) {
        Member member = map->members[index];
        bool is_off = value_is(member.value, VALUE_BOOLEAN) && !member.value->boolean;
        if (text_among(member.key, carried) || text_among(member.key, NEEDLESS) || is_off ||
            value_is_empty(member.value)) {
            continue;
        }
        const char *advice = "refit.yaml has nothing like it";
        for (size_t entry = 0; entry < COUNT_OF(ADVICE); entry++) {
            advice = text_among(member.key, ADVICE[entry].keys) ? ADVICE[entry].advice : advice;
        }
        OMIT(importer, member.value, "%.*s%s%.*s: %s", TEXT_ARG(member.key), owner.length ? " of " : "",
             TEXT_ARG(owner), advice);
    }
}

static Text field(const Importer *importer, const Value *map, const char *key) {
    return value_text(spelled_as_text(importer->arena, value_at(map, key)));
}

static Text moved(const Importer *importer, Text path) {
    return importer->way.length
               ? path_join(importer->arena, importer->way, text_without_prefix(path, TEXT("./")))
               : path;
}

// A release's own values and settings come after those that it inherits.
static Value *with_inherited(const Importer *importer, const Value *release, size_t depth) {
    Arena *arena = importer->arena;
    Value *result = value_copy(arena, release);
    const Value *inherit = depth ? value_at(release, "inherit") : NULL;
    for (size_t count = value_length(inherit); count; count--) {
        const Value *entry = inherit->items[count - 1];
        const Value *template =
            value_get(value_at(importer->root, "templates"), value_text_at(entry, "template"));
        template = template ? with_inherited(importer, template, depth - 1) : NULL;
        for (size_t index = 0; index < value_member_count(template); index++) {
            Member member = template->members[index];
            const Value *own = value_get(result, member.key);
            if (value_has_text(value_at(entry, "except"), member.key) ||
                (own && !value_is(member.value, VALUE_LIST))) {
                continue;
            }
            for (size_t item = 0; item < value_length(own); item++) {
                value_push(arena, member.value, own->items[item]);
            }
            value_put(arena, result, member.key, member.value);
        }
    }
    return result;
}

static Text key_of(const Importer *importer, const Value *release) {
    return release_key(importer->arena, field(importer, release, "namespace"),
                       field(importer, release, "name"));
}

static void add_release(Importer *importer, const Value *written) {
    Arena *arena = importer->arena;
    Value *release = with_inherited(importer, written, 2);
    Text name = field(importer, release, "name");
    helmfile_fill_in(arena, release, name, field(importer, release, "namespace"));
    Text rest = TEXT("namespace version");
    for (Text key; text_next(&rest, ' ', &key);) {
        if (helmfile_is_templated(value_get(release, key))) {
            OMIT(importer, value_get(release, key), "the %.*s of a release is a template: write it in",
                 TEXT_ARG(key));
            value_remove(release, key);
        }
    }
    Error error;
    if (!release_name_check(name, &error) || !field(importer, release, "chart").length ||
        helmfile_is_templated(value_at(release, "chart"))) {
        OMIT(importer, written, "a release whose name or chart is missing, invalid or a template");
    } else if (table_get(&importer->names, key_of(importer, release))) {
        OMIT(importer, written, "a second release %.*s in the same namespace", TEXT_ARG(name));
    } else {
        bool is_taken = false;
        for (size_t index = 0; index < importer->releases.count; index++) {
            is_taken |= text_equal(field(importer, importer->releases.items[index], "name"), name);
        }
        name = is_taken
                   ? text_format(arena, "%.*s-%.*s",
                                 TEXT_ARG(text_or(field(importer, release, "namespace"), TEXT("default"))),
                                 TEXT_ARG(name))
                   : name;
        table_put(&importer->names, key_of(importer, release), value_new_string(arena, name));
        VECTOR_PUSH(arena, &importer->releases, release);
    }
}

static void carry_chart(const Importer *importer, const Value *release, Value *component) {
    Arena *arena = importer->arena;
    Text chart = field(importer, release, "chart");
    Text alias;
    Text name;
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
    Text version = is_local ? TEXT("") : field(importer, release, "version");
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
    for (size_t index = 0; index < values->count; index++) {
        take_out_templates(importer, values->items[index], TEXT(""), required);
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
                                                        : field(importer, release, "namespace");
        Value *name = table_get(&importer->names, release_key(arena, namespace, path_name(need)));
        name = name ? name : table_get(&importer->names, release_key(arena, TEXT(""), path_name(need)));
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
             TEXT_ARG(field(importer, release, "name")));
    }
    const Value *off = value_new_boolean(arena, false);
    if (condition || (installed && !value_true_at(installed, ""))) {
        value_set(arena, component, "optional", value_new_boolean(arena, true));
    }
    if (value_equal(installed, off) || value_equal(setting, off)) {
        value_set(arena, component, "enabled", (Value *)off);
    }
}

// Key by key, since yaml_write would sort them.
static void write_member(Buffer *output, Text key, Value *value, size_t indent) {
    SCRATCH(scratch);
    Buffer written = {.arena = scratch};
    Value *map = value_new_map(scratch);
    value_put(scratch, map, key, value);
    yaml_write_pretty(&written, map);
    Text rest = buffer_text(&written);
    for (Text line; text_next(&rest, '\n', &line);) {
        buffer_add_repeated(output, ' ', line.length ? indent : 0);
        buffer_format(output, "%.*s\n", TEXT_ARG(line));
    }
}

static void write_component(const Importer *importer, const Value *release, Buffer *output) {
    Arena *arena = importer->arena;
    Text name = value_text(table_get(&importer->names, key_of(importer, release)));
    Value *component = value_new_map(arena);
    carry_chart(importer, release, component);
    if (!text_equal(name, field(importer, release, "name"))) {
        value_set_text(arena, component, "release", field(importer, release, "name"));
    }
    value_set_text(arena, component, "namespace", field(importer, release, "namespace"));
    carry_needs(importer, release, component);
    carry_switch(importer, release, component);
    carry_all_values(importer, release, component);
    omit_others(importer, release, CARRIED, name);
    write_member(output, name, value_new_map(arena), 2);
    output->length -= strlen(" {}\n");
    buffer_add_byte(output, '\n');
    for (size_t index = 0; index < component->count; index++) {
        if (!value_is_empty(component->members[index].value)) {
            write_member(output, component->members[index].key, component->members[index].value, 4);
        }
    }
}

static void omit_the_rest(const Importer *importer, Text path) {
    const Value *repositories = value_at(importer->root, "repositories");
    for (size_t index = 0; index < value_length(repositories); index++) {
        const Value *repository = repositories->items[index];
        omit_others(importer, repository, "name url oci", value_text_at(repository, "name"));
    }
    omit_others(importer, value_at(importer->root, "helmDefaults"), "", TEXT("helmDefaults"));
    omit_others(importer, importer->root, "releases repositories helmDefaults templates", TEXT(""));
    Text lock = path_join(importer->arena, path_folder(path), TEXT("helmfile.lock"));
    if (file_kind(lock) == FILE_REGULAR) {
        helmfile_omit(importer->arena, importer->conversion,
                      (Location){source_file_new(importer->arena, lock, TEXT(""))},
                      "its pins: refit update takes the newest version in each channel");
    }
}

static int compare_lines(const void *left, const void *right) {
    return (int)((const Omission *)left)->location.line - (int)((const Omission *)right)->location.line;
}

bool helmfile_convert(Arena *arena, Text path, Text folder, Conversion *conversion, Error *error) {
    Importer importer = {arena,
                         conversion,
                         helmfile_read(arena, path, conversion, error),
                         path_folder(path),
                         path_between(arena, folder, path_folder(path)),
                         .names = {.arena = arena}};
    if (!importer.root) {
        return false;
    }
    const Value *releases = value_at(importer.root, "releases");
    for (size_t index = 0; index < value_length(releases); index++) {
        add_release(&importer, releases->items[index]);
    }
    if (!importer.releases.count) {
        return error_set(
            error, "%.*s has no release with a plain name and chart; import what `helmfile build` prints",
            TEXT_ARG(path));
    }
    Buffer output = {.arena = arena};
    buffer_add_string(&output, "name: platform\ncomponents:\n");
    for (size_t index = 0; index < importer.releases.count; index++) {
        write_component(&importer, importer.releases.items[index], &output);
    }
    omit_the_rest(&importer, path);
    VECTOR_SORT(&conversion->omissions, compare_lines);
    conversion->definition = buffer_text(&output);
    conversion->component_count = importer.releases.count;
    return true;
}
