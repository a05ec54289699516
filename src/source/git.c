#include "source/git.h"

#include "base/file.h"
#include "base/process.h"

typedef struct Checkout {
    Arena *arena;
    Text folder; // where git runs
    Text temporary;
} Checkout;

// The words end with an empty one.
static bool git(const Checkout *checkout, const Text *words, Text *output, Error *error) {
    Arena *arena = checkout->arena;
    Process process = {0};
    VECTOR_PUSH(arena, &process.arguments, TEXT("git"));
    VECTOR_PUSH(arena, &process.arguments, TEXT("-C"));
    VECTOR_PUSH(arena, &process.arguments, checkout->folder);
    for (; words->length; words++) {
        VECTOR_PUSH(arena, &process.arguments, *words);
    }
    VECTOR_PUSH(arena, &process.environment,
                text_format(arena, "GIT_INDEX_FILE=%.*s/index", TEXT_ARG(checkout->temporary)));
    return process_run(arena, &process, output, error);
}

// Writes out the whole tree, since a kustomization or a chart may refer to files outside its folder.
// Gives the folder's path in the repository.
static bool check_out(Checkout *checkout, Text revision, Text *prefix, Error *error) {
    Text places;
    Text ignored;
    if (!git(checkout, (Text[]){TEXT("rev-parse"), TEXT("--show-toplevel"), TEXT("--show-prefix"), {0}},
             &places, error)) {
        return false;
    }
    text_cut(text_without_suffix(places, TEXT("\n")), TEXT("\n"), &checkout->folder, prefix);
    Text target = text_format(checkout->arena, "--prefix=%.*s/tree/", TEXT_ARG(checkout->temporary));
    return git(checkout, (Text[]){TEXT("read-tree"), revision, {0}}, &ignored, error) &&
           git(checkout, (Text[]){TEXT("checkout-index"), TEXT("--all"), target, {0}}, &ignored, error);
}

bool source_load_revision(Arena *arena, const SourceRequest *request, Text revision, Releases *releases,
                          Findings *findings, Error *error) {
    SCRATCH(scratch);
    FileKind kind = file_kind(request->path);
    if (kind != FILE_FOLDER && kind != FILE_REGULAR) {
        return error_set(error, "git:%.*s needs a source that is a file or a folder", TEXT_ARG(revision));
    }
    if (!revision.length || text_starts_with(revision, TEXT("-"))) {
        return error_set(error, "git:%.*s names no revision; try git:HEAD", TEXT_ARG(revision));
    }
    Checkout checkout = {scratch, kind == FILE_FOLDER ? request->path : path_folder(request->path)};
    Text prefix = {0};
    if (!file_temporary_folder(scratch, &checkout.temporary, error) ||
        !check_out(&checkout, revision, &prefix, error)) {
        return error_wrap(error, "cannot read %.*s at %.*s", TEXT_ARG(request->path), TEXT_ARG(revision));
    }
    Text tree = text_format(arena, "%.*s/tree/", TEXT_ARG(checkout.temporary));
    SourceRequest old = *request;
    old.path = path_join(arena, path_join(arena, tree, prefix),
                         kind == FILE_FOLDER ? TEXT("") : path_name(request->path));
    if (file_kind(old.path) != FILE_MISSING && !source_load(arena, &old, releases, findings, error)) {
        return false;
    }
    source_rename_files(arena, releases, findings, tree, revision);
    return true;
}

bool source_load_earlier(Arena *arena, const SourceRequest *request, Text from, Releases *releases,
                         Findings *findings, Error *error) {
    SourceRequest earlier = *request;
    earlier.is_earlier = true;
    Text revision = text_without_prefix(from, TEXT("git:"));
    if (revision.length < from.length) {
        return source_load_revision(arena, &earlier, revision, releases, findings, error);
    }
    earlier.path = from;
    return source_load(arena, &earlier, releases, findings, error);
}
