#include "source/manifests/manifests.h"

#include "base/file.h"
#include "source/manifests/kustomize.h"

static bool recognises(const SourceRequest *request) {
    return text_is(request->path, "-") || file_kind(request->path) != FILE_MISSING;
}

// Hidden folders hold a repository's own files, and in a mounted ConfigMap a second copy of each file.
static bool is_wanted(Text relative, FileKind kind, void *context) {
    (void)context;
    SCRATCH(scratch);
    if (text_starts_with(path_name(relative), TEXT("."))) {
        return false;
    }
    return kind == FILE_FOLDER || kustomize_is_file(relative) ||
           text_among(text_lower(scratch, path_extension(relative)), ".yaml .yml .json");
}

static bool add_file(Release *release, Cargo *cargo, Text path, Findings *findings, Error *error) {
    // A pack carries a kustomization as it was built, since its bases may be anywhere.
    if (kustomize_is_file(path) && !cargo_is_at_site(cargo)) {
        return kustomize_build(release, cargo, path, findings, error);
    }
    SourceFile *file = source_file_new(release->arena, path, TEXT(""));
    if (!file_read_input(release->arena, path, &file->content, error)) {
        return false;
    }
    cargo_add_file(cargo, path, file->content);
    release_add_file(release, file, findings);
    return true;
}

// Whether a kustomization speaks for a file: the file is in its folder, or below.
static bool covers(Text kustomization, Text path) {
    return text_starts_with(path, text_without_suffix(kustomization, path_name(kustomization)));
}

// A base and its overlays are alternatives, so only one kustomization may stand at the top.
static bool find_kustomization(Text folder, const Texts *paths, Text *top, Error *error) {
    for (size_t index = 0; index < paths->count; index++) {
        Text path = paths->items[index];
        if (kustomize_is_file(path) && (!top->length || covers(path, *top))) {
            *top = path;
        }
    }
    for (size_t index = 0; index < paths->count; index++) {
        Text path = paths->items[index];
        if (kustomize_is_file(path) && !covers(*top, path)) {
            return error_set(
                error, "%.*s holds several kustomizations, such as %.*s and %.*s: name the folder of one",
                TEXT_ARG(folder), TEXT_ARG(*top), TEXT_ARG(path));
        }
    }
    return true;
}

static bool add_folder(Release *release, Cargo *cargo, Text folder, Findings *findings, Error *error) {
    Texts paths = {0};
    Text kustomization = {0};
    if (!file_walk(release->arena, folder, is_wanted, NULL, &paths, error) ||
        !find_kustomization(folder, &paths, &kustomization, error)) {
        return false;
    }
    for (size_t index = 0; index < paths.count; index++) {
        Text path = paths.items[index];
        bool built = kustomization.length && covers(kustomization, path) && !text_equal(path, kustomization);
        if (!built && !add_file(release, cargo, path_join(release->arena, folder, path), findings, error)) {
            return false;
        }
    }
    return true;
}

static bool add_source(Release *release, Cargo *cargo, Text path, Findings *findings, Error *error) {
    if (!text_is(path, "-")) {
        return file_kind(path) == FILE_FOLDER ? add_folder(release, cargo, path, findings, error)
                                              : add_file(release, cargo, path, findings, error);
    }
    SourceFile *file = source_file_new(release->arena, TEXT("<stdin>"), TEXT(""));
    if (!file_read_input(release->arena, path, &file->content, error)) {
        return false;
    }
    cargo_add_file(cargo, path, file->content);
    release_add_file(release, file, findings);
    return true;
}

static bool load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    if (!source_refuse_chart_flags(request, error)) {
        return false;
    }
    Release *release = release_new(arena, request->name, request->namespace, RELEASE_MANIFESTS);
    if (!add_source(release, request->cargo, request->path, findings, error)) {
        return false;
    }
    // Over an existing release, an empty one is `data-loss`.
    if (!release->objects.count && !release->incomplete && !request->previous) {
        Finding *finding =
            findings_add(findings, "syntax", SEVERITY_ERROR, "%.*s holds no objects",
                         TEXT_ARG(text_is(request->path, "-") ? TEXT("standard input") : request->path));
        finding_set_fix(finding, "check the path, or the command that feeds the pipe");
        release->incomplete = true;
    }
    VECTOR_PUSH(arena, releases, release);
    return true;
}

const SourceKind manifests_source = {recognises, load, .carries_itself = true};
