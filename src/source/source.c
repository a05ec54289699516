#include "source/source.h"

#include "source/helm/helm.h"
#include "source/helm/options.h"
#include "source/kots/kots.h"
#include "source/manifests/manifests.h"
#include "source/mirrors.h"
#include "source/olm/olm.h"
#include "source/pack/pack.h"
#include "source/platform/platform.h"

// The first that recognises a source reads it. Any file could be a manifest, so they come last.
static const SourceKind *const kinds[] = {&pack_source, &platform_source, &olm_source,
                                          &kots_source, &helm_source,     &manifests_source};

const SourceKind *source_kind(const SourceRequest *request) {
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        if (kinds[index]->recognises(request)) {
            return kinds[index];
        }
    }
    return NULL;
}

bool source_load_as(const SourceKind *kind, Arena *arena, const SourceRequest *request, Releases *releases,
                    Findings *findings, Error *error) {
    size_t first = releases->count;
    if (!kind->load(arena, request, releases, findings, error) ||
        (!kind->carries_itself && !cargo_add_path(request->cargo, request->path, error))) {
        return false;
    }
    Releases graph = {releases->items + first, releases->count - first};
    for (size_t index = 0; index < graph.count; index++) {
        graph.items[index]->source = text_or(graph.items[index]->source, request->path);
    }
    releases_resolve(&graph, request->discovery);
    return true;
}

bool source_load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    SourceRequest own = *request;
    own.path = cargo_stand_in(arena, request->cargo, request->path);
    const SourceKind *kind = source_kind(&own);
    if (!kind) {
        return error_set(error, "%.*s: no such file or folder", TEXT_ARG(own.path));
    }
    const PlatformOptions *choices = request->is_earlier ? NULL : request->platform;
    if (choices && (choices->with.count || choices->without.count) && kind != &platform_source &&
        kind != &pack_source) {
        return error_set(error, "%.*s is not a platform, so it has no component to turn on or off",
                         TEXT_ARG(own.path));
    }
    size_t first = releases->count;
    if (!source_load_as(kind, arena, &own, releases, findings, error)) {
        return false;
    }
    for (size_t index = first; index < releases->count; index++) {
        source_apply_mirrors(&own, releases->items[index]);
    }
    return true;
}

bool source_find_previous(SourceRequest *request, ReleaseFormat format, Error *error) {
    request->previous = releases_find(request->previous_graph, request->name, request->namespace, format);
    request->revision = request->previous ? 2 : 1;
    if (!request->histories) {
        return true;
    }
    const History *history =
        histories_get(request->histories, request->name, request->namespace, format, error);
    if (history) {
        request->previous = history->previous;
        request->revision = history_last(history) ? history_last(history)->revision + 1 : 1;
    }
    return history != NULL;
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
        rename_file(arena, value_location(releases->items[release]->config), folder, origin);
        for (size_t index = 0; index < objects->count; index++) {
            rename_file(arena, value_location(objects->items[index]->value), folder, origin);
        }
    }
    for (size_t index = 0; index < findings->count; index++) {
        rename_file(arena, findings->items[index]->location, folder, origin);
    }
}
