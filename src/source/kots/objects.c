// From rendered documents to the head's objects, and those that KOTS would add around them.
#include "source/kots/application.h"

#include "value/path.h"
#include "value/yaml.h"

static Value *annotation(const Value *document, const char *key) {
    return value_get(value_at(document, "metadata.annotations"), text_of(key));
}

// `exclude` outranks `when`.
static bool is_excluded(Application *application, const Value *document) {
    const Value *exclude = annotation(document, "kots.io/exclude");
    const Value *condition = exclude ? exclude : annotation(document, "kots.io/when");
    bool truth = !exclude;
    if (condition && !kots_boolean(condition, &truth)) {
        finding_set_fix(kots_fault(application, "syntax", condition,
                                   "kots.io/%s of %.*s %.*s is neither true nor false",
                                   exclude ? "exclude" : "when", TEXT_ARG(value_text_at(document, "kind")),
                                   TEXT_ARG(value_text_at(document, "metadata.name"))),
                        "give it a template that yields true or false, such as ConfigOptionEquals");
    }
    return truth == (exclude != NULL);
}

// An unquoted template may have given a boolean or a number, which the API server would refuse.
static void quote_annotations(Arena *arena, Value *document) {
    Value *annotations = value_at(document, "metadata.annotations");
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        Member *member = &annotations->members[index];
        if (text_starts_with(member->key, TEXT("kots.io/")) && member->value->kind < VALUE_STRING) {
            Location location = value_location(member->value);
            member->value = value_new_string(arena, json_text(arena, member->value));
            value_place(member->value, location);
        }
    }
}

// KOTS deletes such a Job once it is over, so that it runs again for each version. refit keeps it, with its
// logs, and replaces it when the sequence moves.
static void mark_repeating_job(const Application *application, Value *document) {
    Arena *arena = application->arena;
    if (kots_is_kind(document, "batch", "Job") && value_is(value_at(document, "spec.template"), VALUE_MAP) &&
        text_contains(value_text(annotation(document, "kots.io/hook-delete-policy")),
                      TEXT("hook-succeeded"))) {
        value_set_text(arena, value_ensure_map(arena, document, "spec.template.metadata.annotations"),
                       "kots.io/app-sequence",
                       json_text(arena, value_at(application->state, "version.sequence")));
    }
}

static void add_document(Application *application, Value *document) {
    bool is_object = value_at(document, "apiVersion") || value_at(document, "kind");
    if (!is_object || kots_is_kind(document, "kustomize.config.k8s.io", "Kustomization")) {
        findings_add(application->findings, "syntax", SEVERITY_WARNING,
                     "this document is not a Kubernetes object, and is left out")
            ->location = value_location(document);
    } else if (kots_is_kind(document, "kots.io", KOTS_FIXED_KINDS)) {
        finding_set_fix(kots_fault(application, "syntax", document,
                                   "this %.*s cannot be found before its file is rendered",
                                   TEXT_ARG(value_text_at(document, "kind"))),
                        "give it a file of its own");
    } else if (kots_is_own(document)) {
        // Vendors mark these as excluded to keep them out of the cluster, and they still count.
        VECTOR_PUSH(application->arena, &application->rendered, document);
    } else if (!is_excluded(application, document)) {
        quote_annotations(application->arena, document);
        mark_repeating_job(application, document);
        release_add_document(application->head, document, application->findings);
    }
}

void kots_add_file(Application *application, const SourceFile *file) {
    Values documents = {0};
    RepeatedKeys repeated = {0};
    Error error;
    if (!yaml_parse_file(application->arena, file, &documents, &repeated, &error)) {
        kots_fault(application, "syntax", NULL, "%s%s", file->sensitive ? "once rendered, " : "",
                   error.message)
            ->location = location_resolve(error.location);
    }
    application->head->incomplete |= release_report_repeated(&repeated, application->findings);
    for (size_t index = 0; index < documents.count; index++) {
        add_document(application, documents.items[index]);
    }
}

static bool release_has(const Release *release, const char *kind, Text namespace, Text name) {
    for (size_t index = 0; release && index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        if (object_is(object, kind) && text_equal(object->id.name, name) &&
            (!namespace.length || text_equal(text_or(object->id.namespace, release->namespace), namespace))) {
            return true;
        }
    }
    return false;
}

static bool graph_has(const Application *application, const Releases *charts, const char *kind,
                      Text namespace, Text name) {
    bool found = release_has(application->head, kind, namespace, name);
    for (size_t index = 0; index < charts->count; index++) {
        found = found || release_has(charts->items[index], kind, namespace, name);
    }
    return found;
}

static Value *new_object(Arena *arena, const char *kind, Text name) {
    Value *object = value_new_map(arena);
    value_set_text(arena, object, "apiVersion", TEXT("v1"));
    value_set_text(arena, object, "kind", text_of(kind));
    value_set_text(arena, value_ensure_map(arena, object, "metadata"), "name", name);
    return object;
}

// KOTS makes these where they are missing, and never deletes them.
static void add_namespace(Application *application, const Releases *charts, Text name) {
    Arena *arena = application->arena;
    Error ignored;
    if (text_equal(name, application->head->namespace) ||
        graph_has(application, charts, "Namespace", TEXT(""), name) ||
        (!release_has(application->request->previous, "Namespace", TEXT(""), name) &&
         value_member_count(kots_read(application, "v1", "Namespace", TEXT(""), name, &ignored)))) {
        return;
    }
    Value *namespace = new_object(arena, "Namespace", name);
    value_set_text(arena, value_ensure_map(arena, namespace, "metadata.annotations"), "refit.dev/keep",
                   TEXT("true"));
    release_add_document(application->head, namespace, application->findings);
}

static void add_pull_secret(Application *application, const Releases *charts, Text namespace, Text config) {
    Arena *arena = application->arena;
    Text name = kots_pull_secret_name(application);
    if (graph_has(application, charts, "Secret", namespace, name)) {
        return;
    }
    Value *secret = new_object(arena, "Secret", name);
    value_set_text(arena, value_at(secret, "metadata"), "namespace", namespace);
    value_set_text(arena, secret, "type", TEXT("kubernetes.io/dockerconfigjson"));
    value_set_text(arena, value_ensure_map(arena, secret, "data"), ".dockerconfigjson", config);
    release_add_document(application->head, secret, application->findings);
}

static void add_namespaces(Application *application, const Releases *charts, const Value *spec) {
    Arena *arena = application->arena;
    Texts names = value_texts(arena, value_at(spec, "additionalNamespaces"));
    bool pulls_from_vendor =
        application->wants_pull_secret && !value_text_at(application->state, "site.local-registry").length;
    bool is_licensed = kots_license_field(application, TEXT("licenseID")).length;
    Text config = pulls_from_vendor && is_licensed ? kots_docker_config(application, true) : (Text){0};
    for (size_t index = 0; config.length && index <= charts->count; index++) {
        VECTOR_PUSH(arena, &names,
                    index < charts->count ? charts->items[index]->namespace : application->head->namespace);
    }
    for (size_t index = 0; index < names.count; index++) {
        if (names.items[index].length && !text_is(names.items[index], "*")) {
            add_namespace(application, charts, names.items[index]);
            if (config.length) {
                add_pull_secret(application, charts, names.items[index], config);
            }
        }
    }
}

// [NAMESPACE/]KIND/NAME. Those of the release itself are awaited in any case.
static void add_informer(Application *application, const Releases *charts, const Value *informer) {
    static const char *const kinds[] = {
        "Deployment.apps", "StatefulSet.apps",          "DaemonSet.apps",
        "Service",         "Ingress.networking.k8s.io", "PersistentVolumeClaim"};
    Text text = text_trim(value_text(informer));
    ObjectId id = {.namespace = application->head->namespace,
                   .name = text_from(text, text_find_last(text, TEXT("/")) + 1)};
    if (text_find(text, TEXT("/")) != text_find_last(text, TEXT("/"))) {
        text_cut(text, TEXT("/"), &id.namespace, &text);
    }
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        text_cut(text_of(kinds[index]), TEXT("."), &id.kind, &id.group);
        if (object_id_matches(id, text)) {
            if (!graph_has(application, charts, kinds[index], id.namespace, id.name)) {
                value_push(application->arena, value_at(application->state, "awaited"),
                           object_id_to_value(application->arena, id, (Text){0}));
            }
            return;
        }
    }
    if (text.length) {
        findings_add(
            application->findings, "syntax", SEVERITY_WARNING,
            "the status informer %.*s does not name a workload, Service, Ingress or claim, and is not awaited",
            TEXT_ARG(text))
            ->location = value_location(informer);
    }
}

static void name_extensions(const Application *application) {
    const Value *cluster = kots_find(&application->rendered, "embeddedcluster.replicated.com", "Config");
    Values charts = value_select(application->arena, cluster, "spec.extensions.helm.charts[*].name");
    if (!charts.count || !application->request->api) {
        return;
    }
    Finding *finding = findings_add(application->findings, "dangling-reference", SEVERITY_NOTE,
                                    "the release's Embedded Cluster extensions are not installed by refit");
    finding->location = value_location(charts.items[0]);
    for (size_t index = 0; index < charts.count; index++) {
        finding_add_evidence(finding, "%.*s", TEXT_ARG(value_text(charts.items[index])));
    }
    finding_set_fix(finding, "see that the cluster has these charts, or what they provide");
}

static int compare_objects(const void *left, const void *right) {
    return object_is(*(Object *const *)right, "Namespace") - object_is(*(Object *const *)left, "Namespace");
}

void kots_add_surroundings(Application *application, const Releases *charts) {
    Arena *arena = application->arena;
    Release *head = application->head;
    const Value *spec = value_at(kots_find(&application->rendered, "kots.io", "Application"), "spec");
    if (!head->objects.count && !charts->count && !head->incomplete && !application->request->previous) {
        kots_fault(application, "syntax", NULL, "%.*s holds no objects and no charts",
                   TEXT_ARG(application->request->path));
    }
    name_extensions(application);
    add_namespaces(application, charts, spec);
    VECTOR_SORT(&head->objects, compare_objects);
    Values images = value_select(arena, spec, "additionalImages[*]");
    for (size_t index = 0; index < images.count; index++) {
        if (value_text(images.items[index]).length) {
            VECTOR_PUSH(arena, &head->related_images, images.items[index]);
        }
    }
    Values informers = value_select(arena, spec, "statusInformers[*]");
    value_set(arena, application->state, "awaited", value_new_list(arena));
    for (size_t index = 0; index < informers.count; index++) {
        add_informer(application, charts, informers.items[index]);
    }
}
