#include "source/pack/pack.h"

#include "base/file.h"
#include "source/helm/options.h"
#include "store/pack.h"

static bool recognises(const SourceRequest *request) {
    return pack_detect(request->path);
}

static bool load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    SCRATCH(scratch);
    if (request->cargo) {
        return error_set(error, "%.*s is a pack, and one pack cannot carry another", TEXT_ARG(request->path));
    }
    const Pack *pack = pack_open(scratch, request->path, error);
    Text files = {0};
    if (!pack || !pack_verify(pack, &(Meter){0}, error) ||
        !pack_read_blob(scratch, pack, pack->source_files, &files, error)) {
        return false;
    }
    SourceRequest inner = *request;
    // The user may name the command that made the pack, but the chart is no longer in a repository.
    ChartOptions *options = ARENA_NEW(arena, ChartOptions);
    *options = request->chart ? *request->chart : *options;
    options->repository = (Text){0};
    options->dependency_update = pack->dependency_update;
    inner.chart = options;
    inner.cargo = cargo_unpack(arena, files, pack->entry, &inner.path, error);
    if (!inner.cargo) {
        return error_wrap(error, "the pack %.*s is refused", TEXT_ARG(request->path));
    }
    size_t first = releases->count;
    if (!source_load(arena, &inner, releases, findings, error)) {
        return false;
    }
    Text folder = path_join(arena, inner.cargo->folder, TEXT("source/"));
    source_rename_files(arena, releases, findings, folder, request->path);
    for (size_t index = first; index < releases->count; index++) {
        releases->items[index]->source = request->path;
    }
    return true;
}

const SourceKind pack_source = {recognises, load, .carries_itself = true};
