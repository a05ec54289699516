#include "source/helm/chart_files.h"

#include "base/archive.h"
#include "base/file.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct IgnoreRule {
    const char *pattern;
    bool negated;
    bool folders_only;
    bool whole_path;
} IgnoreRule;

typedef struct FolderWalk {
    Arena *arena;
    Text folder;
    VECTOR(IgnoreRule) rules;
    Text stray_link;
} FolderWalk;

static Text without_byte_order_mark(Text content) {
    return text_without_prefix(content, TEXT("\xef\xbb\xbf"));
}

static void add_rule(FolderWalk *walk, Text line) {
    IgnoreRule rule = {.negated = text_starts_with(line, TEXT("!")),
                       .folders_only = text_ends_with(line, TEXT("/"))};
    line = text_without_suffix(text_without_prefix(line, TEXT("!")), TEXT("/"));
    rule.whole_path = text_contains(line, TEXT("/"));
    rule.pattern = text_string(walk->arena, text_without_prefix(line, TEXT("/")));
    VECTOR_PUSH(walk->arena, &walk->rules, rule);
}

static bool read_rules(Arena *arena, FolderWalk *walk, Error *error) {
    Text path = path_join(arena, walk->folder, TEXT(".helmignore"));
    Text content = {0};
    if (file_kind(path) == FILE_REGULAR && !file_read(arena, path, &content, error)) {
        return false;
    }
    Text rest = without_byte_order_mark(content);
    Text line;
    for (uint32_t number = 1; text_next(&rest, '\n', &line); number++) {
        line = text_trim(line);
        if (!line.length || line.data[0] == '#') {
            continue;
        }
        Text last_class = text_from(line, text_find_last(line, TEXT("[")));
        if (text_contains(line, TEXT("**")) || (last_class.length && !text_contains(last_class, TEXT("]")) &&
                                                !text_contains(line, TEXT("\\[")))) {
            return error_set_at(error, (Location){source_file_new(arena, path, content), number},
                                "Helm allows neither ** nor an unclosed [ in .helmignore");
        }
        add_rule(walk, line);
    }
    add_rule(walk, TEXT("templates/.?*"));
    return true;
}

// Unlike git, Helm takes a negated rule to ignore everything that it does not match.
static bool is_ignored(const FolderWalk *walk, Text relative, FileKind kind) {
    const char *path = text_string(walk->arena, relative);
    const char *name = path + relative.length - path_name(relative).length;
    for (size_t index = 0; index < walk->rules.count; index++) {
        const IgnoreRule *rule = &walk->rules.items[index];
        bool matches = (!rule->folders_only || kind == FILE_FOLDER) &&
                       fnmatch(rule->pattern, rule->whole_path ? path : name, FNM_PATHNAME) == 0;
        if (matches != rule->negated) {
            return true;
        }
    }
    return false;
}

static Text real_path(Arena *arena, Text path) {
    char resolved[PATH_MAX];
    return text_copy(arena, text_of(realpath(text_string(arena, path), resolved)));
}

// The checkout that holds the folder, or else the folder itself.
static Text link_boundary(Arena *arena, Text folder) {
    Text real = real_path(arena, folder);
    for (Text above = real; above.length > 1; above = path_folder(above)) {
        if (file_kind(path_join(arena, above, TEXT(".git"))) != FILE_MISSING) {
            return above;
        }
    }
    return real;
}

static bool is_stray_link(const FolderWalk *walk, Text relative) {
    Arena *arena = walk->arena;
    Text path = path_join(arena, walk->folder, relative);
    char first_byte = 0;
    if (readlink(path.data, &first_byte, 1) < 0) {
        return false;
    }
    Text target = text_format(arena, "%s/", real_path(arena, path).data);
    Text boundary = text_format(arena, "%.*s/", TEXT_ARG(link_boundary(arena, walk->folder)));
    if (text_starts_with(target, boundary)) {
        return text_contains(text_from(target, boundary.length - 1), TEXT("/.git/"));
    }
    return !text_is(path_name(path_folder(relative)), "charts") ||
           file_kind(path_join(arena, target, TEXT("Chart.yaml"))) != FILE_REGULAR;
}

static bool takes_file(Text relative, FileKind kind, void *context) {
    FolderWalk *walk = context;
    if (is_ignored(walk, relative, kind)) {
        return false;
    }
    if (kind != FILE_MISSING && is_stray_link(walk, relative)) {
        walk->stray_link = text_copy(walk->arena, relative);
        return false;
    }
    return true;
}

static bool add_file(Arena *arena, ChartFiles *files, Text origin, Text name, Text content, Error *error) {
    Text path = path_join(arena, origin, name);
    VECTOR_PUSH(arena, files,
                (ChartFile){name, source_file_new(arena, path, without_byte_order_mark(content))});
    return content.length <= LIMIT_CHART_FILE_BYTES ||
           error_set(
               error,
               "%.*s is past Helm's limit of %zu MiB for one file of a chart: list it in .helmignore, or split it",
               TEXT_ARG(path), LIMIT_CHART_FILE_BYTES / MEBIBYTE);
}

bool chart_files_from_folder(Arena *arena, Text folder, bool print_only, size_t *budget, ChartFiles *files,
                             Error *error) {
    SCRATCH(scratch);
    FolderWalk walk = {.arena = scratch, .folder = folder};
    Texts names = {0};
    if (!read_rules(arena, &walk, error) || !file_walk(arena, folder, takes_file, &walk, &names, error)) {
        return false;
    }
    if (walk.stray_link.length) {
        return error_set(
            error, "%s is a link that leads out of the chart: copy the file in, or list it in .helmignore",
            path_join(scratch, folder, walk.stray_link).data);
    }
    for (size_t index = 0; index < names.count; index++) {
        Text content;
        bool maps = print_only && !text_contains(names.items[index], TEXT("templates/"));
        if (!(maps ? file_map : file_read)(arena, path_join(scratch, folder, names.items[index]), &content,
                                           error)) {
            return false;
        }
        if (content.length > *budget) {
            return error_set(error, "the chart %.*s is larger than the limit of %zu MiB", TEXT_ARG(folder),
                             LIMIT_CHART_BYTES / MEBIBYTE);
        }
        *budget -= content.length;
        if (!add_file(arena, files, folder, names.items[index], content, error)) {
            return false;
        }
    }
    return true;
}

// Without the top folder. Empty for a path that does not stay below it.
static Text name_in_chart(Arena *arena, Text path) {
    Text rest = text_replace(arena, path, TEXT("\\"), TEXT("/"));
    Text part = {0};
    text_next(&rest, '/', &part);
    Texts parts = {0};
    while (text_next(&rest, '/', &part)) {
        if (text_is(part, "..")) {
            return (Text){0};
        }
        if (part.length && !text_is(part, ".")) {
            VECTOR_PUSH(arena, &parts, part);
        }
    }
    return text_join(arena, &parts, TEXT("/"));
}

bool chart_files_from_archive(Arena *arena, Text origin, Text bytes, size_t *budget, ChartFiles *files,
                              Error *error) {
    ArchiveEntries entries = {0};
    if (!archive_read(arena, bytes, budget, &entries, error)) {
        return error_wrap(error, "cannot read the chart %.*s", TEXT_ARG(origin));
    }
    for (size_t index = 0; index < entries.count; index++) {
        Text name = name_in_chart(arena, entries.items[index].path);
        if (!name.length) {
            return error_set(error, "%.*s is not a chart: its file %.*s is outside the chart's folder",
                             TEXT_ARG(origin), TEXT_ARG(entries.items[index].path));
        }
        if (!add_file(arena, files, origin, name, entries.items[index].content, error)) {
            return false;
        }
    }
    return true;
}
