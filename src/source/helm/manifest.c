#include "source/helm/manifest.h"

#include "base/file.h"
#include "base/parallel.h"
#include "source/helm/metadata.h"
#include "value/yaml.h"

#include <ctype.h>

static const char INSTALL_ORDER[] =
    "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget "
    "ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim "
    "CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role "
    "RoleList RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment "
    "HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService "
    "MutatingWebhookConfiguration ValidatingWebhookConfiguration";

static const char HOOK_EVENTS[] = "pre-install post-install pre-upgrade post-upgrade pre-rollback "
                                  "post-rollback pre-delete post-delete test";

static Text without_leading_space(Text text) {
    while (text.length && isspace((unsigned char)text.data[0])) {
        text = text_from(text, 1);
    }
    return text;
}

// Any line that starts with --- separates, and takes the white space on both sides with it.
bool manifest_next(Text *rest, Text *document) {
    Text separator = TEXT("\n---");
    *rest = without_leading_space(*rest);
    if (text_starts_with(*rest, TEXT("---"))) {
        *rest = without_leading_space(text_from(*rest, 3));
    }
    size_t end = text_find(*rest, separator);
    *document = end == TEXT_NOT_FOUND ? *rest : text_trim(text_slice(*rest, 0, end));
    *rest = text_from(*rest, end);
    return document->length != 0;
}

typedef struct Origin {
    const RenderedFile *file;
    uint32_t lines_before;
} Origin;

static Location template_line(const SourceFile *document, uint32_t line) {
    const Origin *origin = document->origin_context;
    Location location = template_origin(origin->file->output.trace, origin->lines_before + (line ? line : 1));
    return location.file ? location : (Location){.file = origin->file->template};
}

static uint32_t count_lines(const char *start, const char *end) {
    uint32_t lines = 0;
    for (const char *cursor = start; (cursor = memchr(cursor, '\n', (size_t)(end - cursor))); cursor++) {
        lines++;
    }
    return lines;
}

static void split_file(Arena *arena, const RenderedFile *file, Manifests *manifests) {
    Text rest = file->output.text;
    const char *counted = rest.data;
    uint32_t lines = 0;
    for (Text document; manifest_next(&rest, &document);) {
        lines += count_lines(counted, document.data);
        counted = document.data;
        Origin *origin = ARENA_NEW(arena, Origin);
        *origin = (Origin){file, lines};
        SourceFile *text = source_file_new(arena, file->template->path, document);
        text->sensitive = true;
        text->origin = template_line;
        text->origin_context = origin;
        VECTOR_PUSH(arena, manifests, (Manifest){.path = file->name, .text = text});
    }
}

Manifests manifests_split(Arena *arena, const Rendering *rendering) {
    Manifests manifests = {0};
    for (size_t index = 0; index < rendering->files.count; index++) {
        if (!rendered_file_is_notes(&rendering->files.items[index])) {
            split_file(arena, &rendering->files.items[index], &manifests);
        }
    }
    return manifests;
}

static bool is_collection(const Value *value) {
    return value_is(value, VALUE_MAP) || value_is(value, VALUE_LIST);
}

static bool is_map_or_null(const Value *value) {
    return value_is(value, VALUE_MAP) || value_is(value, VALUE_NULL);
}

// Helm reads the head of each document into a Go struct, and refuses one that does not fit.
static bool check_head(const Value *document, Error *error) {
    static const char *const maps[] = {"", "metadata", "metadata.annotations"};
    static const char *const scalars[] = {"apiVersion", "kind", "metadata.name"};
    for (size_t index = 0; index < COUNT_OF(maps); index++) {
        const Value *map = value_at(document, maps[index]);
        const Value *scalar = value_at(document, scalars[index]);
        if (!is_map_or_null(map)) {
            return error_set_at(error, value_location(map), "%s is %s, where a map belongs",
                                index ? maps[index] : "the document", value_kind_name(map));
        }
        if (is_collection(scalar)) {
            return error_set_at(error, value_location(scalar), "%s is %s, where a string belongs",
                                scalars[index], value_kind_name(scalar));
        }
    }
    const Value *annotations = value_at(document, "metadata.annotations");
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        Member member = annotations->members[index];
        if (is_collection(member.value)) {
            return error_set_at(error, value_location(member.value),
                                "the annotation %.*s is %s, where a string belongs", TEXT_ARG(member.key),
                                value_kind_name(member.value));
        }
    }
    return true;
}

static Hook *read_hook(Arena *arena, const Manifest *manifest) {
    Hook *hook = hook_from_annotations(arena, manifest->value);
    if (hook) {
        hook->path = manifest->path;
        hook->manifest = manifest->text->content;
        const Value *weight =
            value_get(value_at(manifest->value, "metadata.annotations"), TEXT("helm.sh/hook-weight"));
        hook->weight = value_integer(weight, hook->weight);
    }
    return hook;
}

static size_t install_rank(Text kind) {
    Text rest = text_of(INSTALL_ORDER);
    size_t rank = 0;
    for (Text word; text_next(&rest, ' ', &word) && !text_equal(word, kind);) {
        rank++;
    }
    return rank;
}

typedef struct Parsing {
    const SourceFile *text;
    Values documents;
    RepeatedKeys repeated;
    const Error *error;
} Parsing;

static void parse_text(Arena *arena, size_t index, void *context) {
    Parsing *parsing = (Parsing *)context + index;
    Error error;
    if (!yaml_parse_file(arena, parsing->text, &parsing->documents, &parsing->repeated, &error)) {
        parsing->error = memcpy(ARENA_NEW(arena, Error), &error, sizeof(error));
    }
}

// Helm installs a document with one more line break, which a block that keeps its blank lines takes in.
static const SourceFile *as_installed(Arena *arena, const SourceFile *text) {
    if (!text_contains(text->content, TEXT("|+\n"))) {
        return text;
    }
    SourceFile *longer = memcpy(ARENA_NEW(arena, SourceFile), text, sizeof(*text));
    longer->content = text_format(arena, "%.*s\n", TEXT_ARG(text->content));
    return longer;
}

static const Parsing *parse_texts(Arena *arena, const Manifests *manifests) {
    Parsing *parsings = arena_allocate(arena, manifests->count, sizeof(Parsing));
    size_t bytes = 0;
    for (size_t index = 0; index < manifests->count; index++) {
        parsings[index].text = as_installed(arena, manifests->items[index].text);
        bytes += parsings[index].text->content.length;
    }
    parallel_for(arena, manifests->count, bytes, parse_text, parsings);
    return parsings;
}

static void report_fault(const Manifest *manifest, const char *fault, const Error *error,
                         Findings *findings) {
    Finding *finding = findings_add(findings, "syntax", SEVERITY_ERROR, "%.*s %s: %s",
                                    TEXT_ARG(manifest->path), fault, error->message);
    finding->location = location_resolve(error->location);
    finding_set_fix(finding, "check the indentation and the quoting of what this line writes");
}

static bool read_manifest(Arena *arena, Manifest *manifest, const Parsing *parsing, Findings *findings) {
    Values documents = parsing->documents;
    manifest->value = documents.count ? documents.items[0] : value_new_null(arena);
    Error error;
    const Error *fault = documents.count ? NULL : parsing->error;
    if (fault || !check_head(manifest->value, &error)) {
        report_fault(manifest, "does not render to an object", fault ? fault : &error, findings);
        return false;
    }
    if (documents.count > 1) {
        error_set_at(&error, value_location(documents.items[1]), "a second document starts with no ---");
    }
    if (documents.count > 1 || parsing->error) {
        report_fault(manifest, "has text after its object, which Helm drops in silence",
                     documents.count > 1 ? &error : parsing->error, findings);
    }
    release_report_repeated(&parsing->repeated, findings);
    metadata_scalar_text(arena, value_at(manifest->value, "kind"), &manifest->kind);
    manifest->rank = install_rank(manifest->kind);
    manifest->hook = read_hook(arena, manifest);
    return true;
}

// Helm leaves such a document out, as it does the crd-install hooks of Helm 2.
static bool has_unknown_event(const Manifest *manifest, Findings *findings) {
    const Hook *hook = manifest->hook;
    if (!hook) {
        return false;
    }
    const Value *annotation =
        value_get(value_at(manifest->value, "metadata.annotations"), TEXT("helm.sh/hook"));
    bool known = hook->events.count && !text_ends_with(value_text(annotation), TEXT(","));
    for (size_t index = 0; index < hook->events.count; index++) {
        known = known && text_among(hook->events.items[index], HOOK_EVENTS);
    }
    if (!known) {
        Finding *finding = findings_add(
            findings, "syntax", SEVERITY_WARNING, "%.*s %.*s is left out: its hook has an unknown event",
            TEXT_ARG(manifest->kind), TEXT_ARG(value_text_at(manifest->value, "metadata.name")));
        finding->location = value_location(annotation);
        finding_set_fix(finding, "use one of %s", HOOK_EVENTS);
    }
    return !known;
}

static int compare_manifests(const void *left_manifest, const void *right_manifest) {
    const Manifest *left = left_manifest;
    const Manifest *right = right_manifest;
    if (!left->hook != !right->hook) {
        return left->hook ? 1 : -1;
    }
    if (left->rank != right->rank) {
        return left->rank < right->rank ? -1 : 1;
    }
    return text_compare(left->kind, right->kind);
}

bool manifests_parse(Arena *arena, Manifests *manifests, Findings *findings) {
    const Parsing *parsings = parse_texts(arena, manifests);
    bool valid = true;
    size_t kept = 0;
    for (size_t index = 0; index < manifests->count; index++) {
        Manifest manifest = manifests->items[index];
        if (!read_manifest(arena, &manifest, &parsings[index], findings)) {
            valid = false;
        } else if (!has_unknown_event(&manifest, findings)) {
            manifests->items[kept++] = manifest;
        }
    }
    manifests->count = kept;
    VECTOR_SORT(manifests, compare_manifests);
    return valid;
}

void manifests_add_objects(const Manifests *manifests, Release *release, Findings *findings) {
    for (size_t index = 0; index < manifests->count; index++) {
        const Manifest *manifest = &manifests->items[index];
        size_t first = release->objects.count;
        release_add_document(release, manifest->value, findings);
        for (size_t position = first; manifest->hook && position < release->objects.count; position++) {
            release->objects.items[position]->role = ROLE_HOOK;
            release->objects.items[position]->hook = manifest->hook;
        }
    }
}

static void add_definition_files(Arena *arena, const Chart *chart, Text parent, ChartFiles *files) {
    Text path = path_join(arena, parent, chart_name(chart));
    for (size_t index = 0; index < chart->files.count; index++) {
        ChartFile file = chart->files.items[index];
        if (text_starts_with(file.name, TEXT("crds/")) &&
            text_among(text_lower(arena, path_extension(file.name)), ".yaml .yml .json")) {
            file.name = path_join(arena, path, file.name);
            VECTOR_PUSH(arena, files, file);
        }
    }
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        add_definition_files(arena, chart->subcharts.items[index], path_join(arena, path, TEXT("charts")),
                             files);
    }
}

ChartFiles manifests_definition_files(Arena *arena, const Chart *chart) {
    ChartFiles files = {0};
    add_definition_files(arena, chart, TEXT(""), &files);
    return files;
}
