#include "source/source.h"

#include "source/helm/helm.h"
#include "source/helm/options.h"
#include "source/manifests/manifests.h"
#include "source/olm/olm.h"

// The first that recognises a source reads it. Any file could be a manifest, so they come last.
static const SourceKind *const kinds[] = {&olm_source, &helm_source, &manifests_source};

bool source_load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    const SourceKind *kind = NULL;
    for (size_t index = 0; index < COUNT_OF(kinds) && !kind; index++) {
        kind = kinds[index]->recognises(request) ? kinds[index] : NULL;
    }
    if (!kind) {
        return error_set(error, "%.*s: no such file or folder", TEXT_ARG(request->path));
    }
    size_t first = releases->count;
    if (!kind->load(arena, request, releases, findings, error)) {
        return false;
    }
    for (size_t index = first; index < releases->count; index++) {
        Release *release = releases->items[index];
        release->source = text_or(release->source, request->path);
        release_resolve(release, request->discovery);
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
