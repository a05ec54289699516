#include "source/olm/bundle.h"

#include "base/file.h"
#include "kube/operator.h"
#include "source/olm/unpack.h"
#include "value/yaml.h"

static bool is_manifest(Text relative, FileKind kind, void *context) {
    (void)context;
    SCRATCH(scratch);
    return kind == FILE_REGULAR && !text_starts_with(relative, TEXT(".")) &&
           text_among(text_lower(scratch, path_extension(relative)), ".yaml .yml .json");
}

static Text manifests_folder(Arena *arena, Text folder) {
    Text inner = path_join(arena, folder, TEXT("manifests"));
    return file_kind(inner) == FILE_FOLDER ? inner : folder;
}

OperatorBundle bundle_new(Arena *arena, Text shown) {
    OperatorBundle bundle = {.contents = release_new(arena, TEXT(""), TEXT(""), RELEASE_MANIFESTS)};
    bundle.contents->source = shown;
    return bundle;
}

void bundle_add_text(OperatorBundle *bundle, Text name, Text text, Findings *findings) {
    Arena *arena = bundle->contents->arena;
    Text path = path_join(arena, bundle->contents->source, name);
    const SourceFile *file = source_file_new(arena, path, text);
    // OLM knows these by their kind alone.
    Error ignored;
    Value *bare = text_contains(text, TEXT("apiVersion")) ? NULL : yaml_parse_first(arena, file, &ignored);
    if (text_among(value_text_at(bare, "kind"), "Service ServiceAccount ConfigMap Secret")) {
        value_set_text(arena, bare, "apiVersion", TEXT("v1"));
        release_add_document(bundle->contents, bare, findings);
    } else {
        release_add_file(bundle->contents, file, findings);
    }
}

void bundle_finish(OperatorBundle *bundle, Findings *findings) {
    Release *contents = bundle->contents;
    for (size_t index = 0; index < contents->objects.count; index++) {
        const Object *object = contents->objects.items[index];
        // OLM goes by the kind alone, and some bundles have a wrong group.
        if (!text_is(object->id.kind, "ClusterServiceVersion")) {
            continue;
        }
        if (bundle->csv) {
            Finding *finding = findings_add_about(findings, "syntax", SEVERITY_ERROR, object, NULL,
                                                  "is the second in its bundle, which may have only one");
            finding->related = value_location(bundle->csv->value);
            finding->related_label = TEXT("the first");
            finding_set_fix(finding, "give each version a folder of its own");
            contents->incomplete = true;
        }
        bundle->csv = bundle->csv ? bundle->csv : object;
    }
    if (!bundle->csv && !contents->incomplete) {
        findings_add(findings, "syntax", SEVERITY_ERROR, "the bundle %.*s has no ClusterServiceVersion",
                     TEXT_ARG(contents->source));
        contents->incomplete = true;
    }
}

static bool read_marks(Arena *arena, Text folder, OperatorBundle *bundle, Error *error) {
    Text name = TEXT("metadata/annotations.yaml");
    Text path = path_join(arena, folder, name);
    if (file_kind(path) == FILE_MISSING) {
        return true;
    }
    SourceFile *file = source_file_new(arena, path_join(arena, bundle->contents->source, name), TEXT(""));
    const Value *document =
        file_read(arena, path, &file->content, error) ? yaml_parse_first(arena, file, error) : NULL;
    bundle->marks = value_at(document, "annotations");
    return document != NULL;
}

bool bundle_read_folder(Arena *arena, Text folder, Text shown, OperatorBundle *bundle, Findings *findings,
                        Error *error) {
    *bundle = bundle_new(arena, shown);
    Text manifests = manifests_folder(arena, folder);
    const char *prefix = text_equal(manifests, folder) ? "" : "manifests/";
    Texts names = {0};
    if (!read_marks(arena, folder, bundle, error) ||
        !file_walk(arena, manifests, is_manifest, NULL, &names, error)) {
        return false;
    }
    for (size_t index = 0; index < names.count; index++) {
        Text name = names.items[index];
        Text text;
        if (!file_read(arena, path_join(arena, manifests, name), &text, error)) {
            return false;
        }
        bundle_add_text(bundle, text_format(arena, "%s%.*s", prefix, TEXT_ARG(name)), text, findings);
    }
    bundle_finish(bundle, findings);
    return true;
}

bool bundle_read_image(Arena *arena, const SourceRequest *request, Text image, OperatorBundle *bundle,
                       Findings *findings, Error *error) {
    SCRATCH(scratch);
    Text folder;
    return unpack_bundle(scratch, request, image, &folder, error) &&
           cargo_add_unpacked(request->cargo, image, folder, error) &&
           bundle_read_folder(arena, folder, image, bundle, findings, error);
}

Text bundle_mark(const OperatorBundle *bundle, const char *key) {
    SCRATCH(scratch);
    const Value *mark =
        value_get(bundle->marks, text_format(scratch, "operators.operatorframework.io.bundle.%s", key));
    // A channel such as 4.10 is often left without quotes.
    bool is_number = value_is(mark, VALUE_INTEGER) || value_is(mark, VALUE_FLOAT);
    return is_number ? text_of(mark->spelling) : value_text(mark);
}

// Only the names are looked at, so that a folder of ordinary manifests is not read twice.
static bool may_hold_version(Arena *arena, Text folder) {
    Texts names = {0};
    Error ignored;
    file_walk(arena, manifests_folder(arena, folder), is_manifest, NULL, &names, &ignored);
    for (size_t index = 0; index < names.count; index++) {
        Text name = text_lower(arena, names.items[index]);
        if (text_contains(name, TEXT("clusterserviceversion")) || text_contains(name, TEXT("csv"))) {
            return true;
        }
    }
    return false;
}

// With one of these beside it, a ClusterServiceVersion is meant to be applied as it is.
#define KINDS_OF_PLAIN_MANIFESTS "Namespace Deployment.apps OperatorGroup." OLM_GROUP " " KIND_SUBSCRIPTION

bool bundle_is_folder(Text folder) {
    SCRATCH(scratch);
    Findings findings = {.arena = scratch};
    Error ignored;
    OperatorBundle bundle;
    if (file_kind(path_join(scratch, folder, TEXT("metadata/annotations.yaml"))) == FILE_REGULAR &&
        file_kind(path_join(scratch, folder, TEXT("manifests"))) == FILE_FOLDER) {
        return true;
    }
    if (file_kind(folder) != FILE_FOLDER || !may_hold_version(scratch, folder) ||
        !bundle_read_folder(scratch, folder, folder, &bundle, &findings, &ignored)) {
        return false;
    }
    for (size_t index = 0; index < bundle.contents->objects.count; index++) {
        if (object_is(bundle.contents->objects.items[index], KINDS_OF_PLAIN_MANIFESTS)) {
            return false;
        }
    }
    return bundle.csv != NULL;
}

bool bundle_is_image(Text name) {
    Text host;
    Text path;
    if (text_contains(name, TEXT("://"))) {
        return text_starts_with(name, TEXT("docker://"));
    }
    if (!text_cut(name, TEXT("/"), &host, &path) || text_starts_with(host, TEXT(".")) ||
        file_kind(name) != FILE_MISSING) {
        return false;
    }
    bool is_host =
        text_contains(host, TEXT(".")) || text_contains(host, TEXT(":")) || text_is(host, "localhost");
    return is_host && text_contains(path_name(path), TEXT(":"));
}
