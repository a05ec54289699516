#include "source/olm/unpack.h"

#include "base/archive.h"
#include "base/file.h"
#include "base/limits.h"
#include "kube/mirror.h"

#include <errno.h>
#include <stdio.h>

// The layers are read from the top, so the first to have a path decides it.
typedef struct Unpacking {
    Arena *arena;
    Repository repository;
    const OciManifest *manifest;
    Text folder;
    Texts roots;  // the folders of the image that are wanted
    Table hidden; // paths that a higher layer has, or has deleted with all below them
    Texts hiding; // those of the present layer
    size_t budget;
} Unpacking;

// Empty for a path that leaves its root.
static Text clean_path(Arena *arena, Text path) {
    Texts parts = {0};
    Text part;
    while (text_next(&path, '/', &part)) {
        if (text_is(part, "..") || parts.count > LIMIT_NESTING) {
            return TEXT("");
        }
        if (part.length && !text_is(part, ".")) {
            VECTOR_PUSH(arena, &parts, part);
        }
    }
    return text_join(arena, &parts, TEXT("/"));
}

static bool is_wanted(const Unpacking *unpacking, Text path) {
    bool wanted = false;
    for (size_t end = path.length; end != TEXT_NOT_FOUND; end = text_find_last(path, TEXT("/"))) {
        path = text_slice(path, 0, end);
        if (table_get(&unpacking->hidden, path)) {
            return false;
        }
        wanted = wanted || texts_contain(&unpacking->roots, path);
    }
    return wanted;
}

static Text choose(Text stored, void *context) {
    Unpacking *unpacking = context;
    Arena *arena = unpacking->arena;
    Text path = clean_path(arena, stored);
    Text name = path_name(path);
    if (text_is(name, ".wh..wh..opq")) {
        VECTOR_PUSH(arena, &unpacking->hiding, path_folder(path));
    } else if (text_starts_with(name, TEXT(".wh."))) {
        Text folder = text_without_suffix(path, name);
        VECTOR_PUSH(
            arena, &unpacking->hiding,
            text_format(arena, "%.*s%.*s", TEXT_ARG(folder), TEXT_ARG(text_from(name, strlen(".wh.")))));
    } else if (is_wanted(unpacking, path)) {
        VECTOR_PUSH(arena, &unpacking->hiding, path);
        return path_join(arena, unpacking->folder, path);
    }
    return TEXT("");
}

static bool write_chunk(Text chunk, void *file, Error *error) {
    return fwrite(chunk.data, 1, chunk.length, file) == chunk.length ||
           error_set(error, "cannot keep a layer: %s", strerror(errno));
}

static bool unpack_layer(Unpacking *unpacking, const Descriptor *layer, Error *error) {
    if (layer->size > LIMIT_IMAGE_BYTES) {
        return error_set(error, "a layer is larger than the limit of %zu MiB", LIMIT_IMAGE_BYTES / MEBIBYTE);
    }
    FILE *file = fopen(path_join(unpacking->arena, unpacking->folder, TEXT(".layer")).data, "w+e");
    if (!file) {
        return error_set(error, "cannot keep a layer: %s", strerror(errno));
    }
    bool succeeded =
        repository_stream_blob(&unpacking->repository, layer, write_chunk, file, error) &&
        (fseek(file, 0, SEEK_SET) == 0 || error_set(error, "cannot keep a layer: %s", strerror(errno))) &&
        archive_extract(fileno(file), choose, unpacking, &unpacking->budget, error);
    (void)fclose(file);
    for (size_t index = 0; index < unpacking->hiding.count; index++) {
        table_add(&unpacking->hidden, unpacking->hiding.items[index]);
    }
    unpacking->hiding.count = 0;
    return succeeded;
}

static bool unpack_layers(Arena *arena, Unpacking *unpacking, Error *error) {
    const Descriptors *layers = &unpacking->manifest->layers;
    bool succeeded = file_temporary_folder(arena, &unpacking->folder, error);
    for (size_t index = layers->count; succeeded && index > 0; index--) {
        succeeded = unpack_layer(unpacking, &layers->items[index - 1], error);
    }
    return succeeded;
}

static bool open_image(Arena *arena, const SourceRequest *request, Text image, Unpacking *unpacking,
                       Error *error) {
    *unpacking = (Unpacking){arena, .hidden = {.arena = arena}, .budget = LIMIT_IMAGE_BYTES};
    ImageReference reference;
    if (!image_parse(arena, text_without_prefix(image, TEXT("docker://")), &reference)) {
        return error_set(error, "it is not an image reference");
    }
    Text mirrored = mirrors_name(arena, request->mirrors, &reference);
    if (mirrored.length) {
        text_cut(mirrored, TEXT("/"), &reference.host, &reference.repository);
    }
    Registries *registries =
        request->registries ? request->registries : registries_new(arena, &request->access, error);
    if (!registries) {
        return false;
    }
    unpacking->repository = repository_open(registries, &reference);
    unpacking->manifest = repository_image(arena, &unpacking->repository, image_selector(&reference),
                                           platform_here(), true, error);
    return unpacking->manifest != NULL;
}

bool unpack_bundle(Arena *arena, const SourceRequest *request, Text image, Text *folder, Error *error) {
    SCRATCH(scratch);
    Unpacking unpacking;
    bool succeeded = open_image(scratch, request, image, &unpacking, error);
    VECTOR_PUSH(scratch, &unpacking.roots, TEXT("manifests"));
    VECTOR_PUSH(scratch, &unpacking.roots, TEXT("metadata"));
    if (!succeeded || !unpack_layers(arena, &unpacking, error)) {
        return error_wrap(error, "cannot read the image %.*s", TEXT_ARG(image));
    }
    *folder = unpacking.folder;
    return file_kind(path_join(scratch, *folder, TEXT("manifests"))) == FILE_FOLDER ||
           error_set(error, "the image %.*s is not an operator's bundle: it has no manifests/",
                     TEXT_ARG(image));
}

static bool find_catalog_root(Unpacking *unpacking, Error *error) {
    Text bytes;
    if (!repository_blob(unpacking->arena, &unpacking->repository, &unpacking->manifest->config, &bytes,
                         error)) {
        return false;
    }
    const Value *labels = value_at(json_parse(unpacking->arena, bytes, error), "config.Labels");
    Text root = value_text(value_get(labels, TEXT("operators.operatorframework.io.index.configs.v1")));
    if (!root.length && value_get(labels, TEXT("operators.operatorframework.io.index.database.v1"))) {
        return error_set(error, "it is a catalog in SQLite; `opm render` makes a file-based one of it");
    }
    VECTOR_PUSH(unpacking->arena, &unpacking->roots,
                text_or(clean_path(unpacking->arena, root), TEXT("configs")));
    return true;
}

bool unpack_catalog(Arena *arena, const SourceRequest *request, Text image, Text *folder, Error *error) {
    SCRATCH(scratch);
    Unpacking unpacking;
    SourceRequest patient = *request;
    patient.registries = NULL;
    if (!open_image(scratch, &patient, image, &unpacking, error) || !find_catalog_root(&unpacking, error) ||
        !unpack_layers(arena, &unpacking, error)) {
        return error_wrap(error, "cannot read the image %.*s", TEXT_ARG(image));
    }
    *folder = path_join(arena, unpacking.folder, unpacking.roots.items[0]);
    return file_kind(*folder) == FILE_FOLDER ||
           error_set(error, "the image %.*s is not a catalog: it has no /%.*s", TEXT_ARG(image),
                     TEXT_ARG(unpacking.roots.items[0]));
}
