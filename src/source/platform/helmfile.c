#include "source/platform/helmfile_read.h"

#include "base/file.h"
#include "store/history.h"
#include "value/yaml_write.h"

#include <glob.h>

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
    {"labels commonLabels", "refit plans the whole platform, so nothing is selected by label"},
    {"jsonPatches strategicMergePatches transformers postRenderer", "give --post-renderer to refit apply"},
    {"username password certFile keyFile caFile skipTLSVerify passCredentials",
     "refit takes it from `helm repo add` and `helm registry login`"},
    {"plainHttp", "give --plain-http"},
    {"force recreatePods", "refit apply takes --recreate for one object"},
};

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
    return release_key(importer->arena, helmfile_field(importer, release, "namespace"),
                       helmfile_field(importer, release, "name"));
}

static void add_release(Importer *importer, const Value *written) {
    Arena *arena = importer->arena;
    Value *release = with_inherited(importer, written, 2);
    Text name = helmfile_field(importer, release, "name");
    helmfile_fill_in(arena, release, name, helmfile_field(importer, release, "namespace"));
    Text rest = TEXT("namespace version");
    for (Text key; text_next(&rest, ' ', &key);) {
        if (helmfile_is_templated(value_get(release, key))) {
            OMIT(importer, value_get(release, key), "the %.*s of a release is a template: write it in",
                 TEXT_ARG(key));
            value_remove(release, key);
        }
    }
    Error error;
    if (!release_name_check(name, &error) || !helmfile_field(importer, release, "chart").length ||
        helmfile_is_templated(value_at(release, "chart"))) {
        OMIT(importer, written, "a release whose name or chart is missing, invalid or a template");
    } else if (table_get(importer->names, key_of(importer, release))) {
        OMIT(importer, written, "a second release %.*s in the same namespace", TEXT_ARG(name));
    } else {
        bool is_taken = !table_add(importer->names, name);
        name = is_taken ? text_format(arena, "%.*s-%.*s",
                                      TEXT_ARG(text_or(helmfile_field(importer, release, "namespace"),
                                                       TEXT("default"))),
                                      TEXT_ARG(name))
                        : name;
        table_put(importer->names, key_of(importer, release), value_new_string(arena, name));
        VECTOR_PUSH(arena, &importer->releases, release);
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
    Text name = value_text(table_get(importer->names, key_of(importer, release)));
    const Value *component = helmfile_component(importer, release, name);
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
    omit_others(importer, importer->root, "releases repositories helmDefaults templates bases helmfiles",
                TEXT(""));
    Text lock = path_join(importer->arena, path_folder(path), TEXT("helmfile.lock"));
    if (file_kind(lock) == FILE_REGULAR) {
        helmfile_omit(importer->arena, importer->conversion,
                      (Location){source_file_new(importer->arena, lock, TEXT(""))},
                      "its pins: refit update takes the newest version in each channel");
    }
}

static int compare_lines(const void *left_omission, const void *right_omission) {
    Location left = ((const Omission *)left_omission)->location;
    Location right = ((const Omission *)right_omission)->location;
    int order = text_compare(left.file->path, right.file->path);
    return order ? order : (int)left.line - (int)right.line;
}

typedef VECTOR(Importer *) Importers;

typedef struct Search {
    Importer model;
    Text target; // the folder of the result
    Table seen;
    Importers files;
} Search;

static bool add_file(Search *search, Text path, Error *error);

static bool add_nested(Search *search, const Importer *importer, const Value *entry, Error *error) {
    Arena *arena = importer->arena;
    Text pattern = text_or(value_text(entry), value_text_at(entry, "path"));
    glob_t found = {0};
    if (!pattern.length || glob(path_join(arena, importer->folder, pattern).data, 0, NULL, &found) != 0) {
        OMIT(importer, entry,
             "a helmfile that is missing, on a server or named by a template: import it by itself");
    }
    omit_others(importer, entry, "path", TEXT("a nested helmfile"));
    bool added = true;
    for (size_t index = 0; added && index < found.gl_pathc; index++) {
        added = add_file(
            search, text_copy(arena, text_without_prefix(text_of(found.gl_pathv[index]), TEXT("./"))), error);
    }
    globfree(&found);
    return added;
}

static bool add_file(Search *search, Text path, Error *error) {
    Arena *arena = search->model.arena;
    if (search->seen.count > LIMIT_HELMFILES) {
        return error_set(error, "it names more than the limit of %d helmfiles", LIMIT_HELMFILES);
    }
    if (!table_add(&search->seen, path_absolute(arena, path))) {
        return true;
    }
    Importer *importer = ARENA_NEW(arena, Importer);
    *importer = search->model;
    importer->root = helmfile_read(arena, path, importer->conversion, error);
    importer->folder = path_folder(path);
    importer->way = path_between(arena, search->target, importer->folder);
    const Value *nested = value_at(importer->root, "helmfiles");
    for (size_t index = 0; index < value_length(nested); index++) {
        if (!add_nested(search, importer, nested->items[index], error)) {
            return false;
        }
    }
    if (value_length(nested)) {
        OMIT(importer, nested, "the order of these files: give each component the needs that it has");
    }
    const Value *releases = value_at(importer->root, "releases");
    for (size_t index = 0; index < value_length(releases); index++) {
        add_release(importer, releases->items[index]);
    }
    omit_the_rest(importer, path);
    VECTOR_PUSH(arena, &search->files, importer);
    return importer->root != NULL;
}

bool helmfile_convert(Arena *arena, Text path, Text folder, Conversion *conversion, Error *error) {
    Table names = {.arena = arena};
    Search search = {{arena, conversion, &names}, folder, {.arena = arena}};
    if (!add_file(&search, path, error)) {
        return false;
    }
    Buffer output = {.arena = arena};
    buffer_add_string(&output, "name: platform\ncomponents:\n");
    for (size_t file = 0; file < search.files.count; file++) {
        const Importer *importer = search.files.items[file];
        for (size_t index = 0; index < importer->releases.count; index++) {
            write_component(importer, importer->releases.items[index], &output);
            conversion->component_count++;
        }
    }
    VECTOR_SORT(&conversion->omissions, compare_lines);
    conversion->definition = buffer_text(&output);
    return conversion->component_count ||
           error_set(error,
                     "%.*s has no release with a plain name and chart; import what `helmfile build` prints",
                     TEXT_ARG(path));
}
