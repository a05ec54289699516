#include "source/manifests/kustomize.h"

#include "base/file.h"
#include "base/process.h"

bool kustomize_is_file(Text path) {
    return text_among(path_name(path), "kustomization.yaml kustomization.yml Kustomization");
}

bool kustomize_build(Release *release, Cargo *cargo, Text file, Findings *findings, Error *error) {
    Arena *arena = release->arena;
    bool standalone = process_on_path("kustomize");
    if (!standalone && !process_on_path("kubectl")) {
        return error_set(
            error, "%.*s is a kustomization, which takes kustomize or kubectl to build; neither is on PATH",
            TEXT_ARG(file));
    }
    Process process = {0};
    VECTOR_PUSH(arena, &process.arguments, standalone ? TEXT("kustomize") : TEXT("kubectl"));
    VECTOR_PUSH(arena, &process.arguments, standalone ? TEXT("build") : TEXT("kustomize"));
    // With "./" before it, a folder's name is never taken for a flag or a URL.
    VECTOR_PUSH(arena, &process.arguments, path_join(arena, TEXT("."), path_folder(file)));
    Text output;
    Error failure;
    if (process_run(arena, &process, &output, &failure)) {
        cargo_add_file(cargo, file, output);
        release_add_file(
            release, source_file_new(arena, text_format(arena, "%.*s (as built)", TEXT_ARG(file)), output),
            findings);
        return true;
    }
    Finding *finding = findings_add(findings, "syntax", SEVERITY_ERROR,
                                    "the kustomization does not build: %s", failure.message);
    finding->location.file = source_file_new(arena, file, TEXT(""));
    release->incomplete = true;
    return true;
}
