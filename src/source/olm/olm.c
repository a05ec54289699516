#include "source/olm/olm.h"

#include "source/olm/install.h"

static bool recognises(const SourceRequest *request) {
    return bundle_is_folder(request->path) || bundle_is_image(request->path);
}

static bool load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    OperatorBundle bundle;
    if (!source_refuse_chart_flags(request, error) ||
        (bundle_is_image(request->path)
             ? !bundle_read_image(arena, request, request->path, &bundle, findings, error)
             : !bundle_read_folder(arena, request->path, request->path, &bundle, findings, error))) {
        return false;
    }
    Release *release = bundle_install(&bundle, request, findings, error);
    if (release) {
        VECTOR_PUSH(arena, releases, release);
    }
    return release != NULL;
}

const SourceKind olm_source = {recognises, load};
