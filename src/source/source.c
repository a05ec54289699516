#include "source/source.h"

#include "source/helm/helm.h"
#include "source/manifests/manifests.h"

// The first that recognises a source reads it. Any file could be a manifest, so they come last.
static const SourceKind *const kinds[] = {&helm_source, &manifests_source};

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
