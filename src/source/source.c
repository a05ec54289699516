#include "source/source.h"

#include "source/helm/helm.h"
#include "source/helm/options.h"
#include "source/kots/kots.h"
#include "source/manifests/manifests.h"
#include "source/mirrors.h"
#include "source/olm/olm.h"
#include "source/pack/pack.h"

// The first that recognises a source reads it. Any file could be a manifest, so they come last.
static const SourceKind *const kinds[] = {&pack_source, &olm_source, &kots_source, &helm_source,
                                          &manifests_source};

bool source_load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    SourceRequest own = *request;
    own.path = cargo_stand_in(arena, request->cargo, request->path);
    request = &own;
    const SourceKind *kind = NULL;
    for (size_t index = 0; index < COUNT_OF(kinds) && !kind; index++) {
        kind = kinds[index]->recognises(request) ? kinds[index] : NULL;
    }
    if (!kind) {
        return error_set(error, "%.*s: no such file or folder", TEXT_ARG(request->path));
    }
    size_t first = releases->count;
    if (!kind->load(arena, request, releases, findings, error) ||
        (!kind->carries_itself && !cargo_add_path(request->cargo, request->path, error))) {
        return false;
    }
    for (size_t index = first; index < releases->count; index++) {
        Release *release = releases->items[index];
        release->source = text_or(release->source, request->path);
        release_resolve(release, request->discovery);
        source_apply_mirrors(request, release);
    }
    return true;
}

bool source_refuse_chart_flags(const SourceRequest *request, Error *error) {
    if (request->chart && request->chart->any_given) {
        return error_set(
            error, "%.*s is not a Helm chart, so flags such as -f, --set and --version would have no effect",
            TEXT_ARG(request->path));
    }
    return true;
}

static void rename_file(Arena *arena, Location location, Text folder, Text origin) {
    SourceFile *file = (SourceFile *)location.file;
    if (file && text_starts_with(file->path, folder)) {
        file->path =
            text_format(arena, "%.*s:%.*s", TEXT_ARG(origin), TEXT_ARG(text_from(file->path, folder.length)));
    }
}

void source_rename_files(Arena *arena, const Releases *releases, const Findings *findings, Text folder,
                         Text origin) {
    for (size_t release = 0; release < releases->count; release++) {
        const Objects *objects = &releases->items[release]->objects;
        for (size_t index = 0; index < objects->count; index++) {
            rename_file(arena, value_location(objects->items[index]->value), folder, origin);
        }
    }
    for (size_t index = 0; index < findings->count; index++) {
        rename_file(arena, findings->items[index]->location, folder, origin);
    }
}
