// Finds a release's manifests and charts, in a folder or an archive.
#include "source/kots/application.h"

#include "base/archive.h"
#include "base/file.h"

typedef struct Listing {
    Arena *arena;
    Text root;
    KotsFiles files;
    KotsFiles archives;
    bool skips_archives;
} Listing;

static bool has_extension(Text path, const char *extensions) {
    SCRATCH(scratch);
    return text_among(text_lower(scratch, path_extension(path)), extensions);
}

static bool is_manifest(Text path) {
    return has_extension(path, ".yaml .yml .json");
}

static bool is_chart_archive(Text path) {
    return has_extension(path, ".tgz .gz");
}

static bool is_hidden(Text relative) {
    return text_starts_with(path_name(relative), TEXT(".")) || text_contains(relative, TEXT("/."));
}

static bool is_chart_folder(Text path) {
    SCRATCH(scratch);
    return file_kind(path_join(scratch, path, TEXT("Chart.yaml"))) == FILE_REGULAR;
}

static void add(Listing *listing, Text name, Text content) {
    KotsFile file = {
        name, source_file_new(listing->arena, path_join(listing->arena, listing->root, name), content)};
    KotsFiles *files =
        is_manifest(name) && !is_chart_folder(file.source->path) ? &listing->files : &listing->archives;
    VECTOR_PUSH(listing->arena, files, file);
}

static bool is_wanted(Text relative, FileKind kind, void *context) {
    Listing *listing = context;
    if (is_hidden(relative)) {
        return false;
    }
    if (kind != FILE_FOLDER) {
        return is_manifest(relative) || (is_chart_archive(relative) && !listing->skips_archives);
    }
    bool is_chart = is_chart_folder(path_join(listing->arena, listing->root, relative));
    if (is_chart) {
        add(listing, text_copy(listing->arena, relative), (Text){0});
    }
    return !is_chart;
}

static bool list_folder(Listing *listing, Error *error) {
    Texts names = {0};
    if (!file_walk(listing->arena, listing->root, is_wanted, listing, &names, error)) {
        return false;
    }
    for (size_t index = 0; index < names.count; index++) {
        Text content;
        if (!file_read(listing->arena, path_join(listing->arena, listing->root, names.items[index]), &content,
                       error)) {
            return false;
        }
        add(listing, names.items[index], content);
    }
    return true;
}

static bool list_archive(Listing *listing, Text bytes, Error *error) {
    size_t budget = LIMIT_FILE_BYTES;
    ArchiveEntries entries = {0};
    if (!archive_read(listing->arena, bytes, &budget, &entries, error)) {
        return error_wrap(error, "%.*s", TEXT_ARG(listing->root));
    }
    for (size_t index = 0; index < entries.count; index++) {
        Text name = text_without_prefix(entries.items[index].path, TEXT("./"));
        if (!is_hidden(name) && (is_manifest(name) || is_chart_archive(name))) {
            add(listing, text_without_prefix(name, TEXT("/")), entries.items[index].content);
        }
    }
    return true;
}

static bool list(Listing *listing, Error *error) {
    Text path = listing->root;
    Text content;
    if (file_kind(path) == FILE_FOLDER) {
        return is_chart_folder(path) || list_folder(listing, error);
    }
    if (!file_read(listing->arena, path, &content, error)) {
        return false;
    }
    if (has_extension(path, ".gz .tgz .tar")) {
        return list_archive(listing, content, error);
    }
    // Its name may change with the version, and generated values are kept by it.
    VECTOR_PUSH(listing->arena, &listing->files,
                (KotsFile){TEXT("release"), source_file_new(listing->arena, path, content)});
    return true;
}

// Templates alone make a release only where the user says so, since a manifest may quote one.
static bool holds_release(const Listing *listing, bool templates_count) {
    bool found = false;
    for (size_t index = 0; index < listing->files.count; index++) {
        KotsFile file = listing->files.items[index];
        Text content = file.source->content;
        if (text_is(path_name(file.name), "Chart.yaml")) {
            return false;
        }
        found = found || kots_has_own_document(content) || (templates_count && kots_has_template(content));
    }
    return found;
}

bool kots_is_release(const SourceRequest *request) {
    if (request->kots && request->kots->any_given) {
        return true;
    }
    // A pipe cannot be read twice, and a .tgz is a chart, which need not be unpacked twice.
    FileKind kind = file_kind(request->path);
    if (kind != FILE_FOLDER && (kind != FILE_REGULAR || has_extension(request->path, ".tgz .chart"))) {
        return false;
    }
    SCRATCH(scratch);
    Error ignored;
    Listing listing = {scratch, request->path, .skips_archives = true};
    return list(&listing, &ignored) && holds_release(&listing, false);
}

bool kots_read_files(Application *application, Error *error) {
    Listing listing = {application->arena, application->request->path};
    if (!list(&listing, error)) {
        return false;
    }
    application->files = listing.files;
    application->archives = listing.archives;
    return holds_release(&listing, true) ||
           error_set(
               error,
               "%.*s is not a KOTS release, so flags such as --config-values and --license would have no effect",
               TEXT_ARG(listing.root));
}
