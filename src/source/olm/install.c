#include "source/olm/install.h"

#include "kube/api_versions.h"
#include "kube/operator.h"
#include "source/olm/installer.h"
#include "value/path.h"

#define REMEMBERED_WATCHED "watchedNamespaces"

static void add_manifest(Installer *installer, Object *object) {
    Value *metadata = value_at(object->value, "metadata");
    value_remove(object->value, TEXT("status"));
    value_remove(metadata, TEXT("creationTimestamp"));
    // OLM puts everything into the operator's namespace, whatever the file says.
    value_remove(metadata, TEXT("namespace"));
    if (text_is(object->api_version, "apiextensions.k8s.io/v1beta1") &&
        !value_text_at(object->value, "spec.scope").length) {
        value_set_text(installer->arena, value_ensure_map(installer->arena, object->value, "spec"), "scope",
                       TEXT("Namespaced"));
    }
    bool namespaced = true;
    api_built_in_scope(object->id.group, object->id.kind, &namespaced);
    object->id.namespace = namespaced ? installer->release->namespace : TEXT("");
    object->role = object_is(object, KIND_DEFINITION) ? ROLE_DEFINITION : ROLE_MAIN;
    VECTOR_PUSH(installer->arena, &installer->release->objects, object);
    object_table_put(&installer->release->index, object->id, object);
}

static void add_contents(Installer *installer, const OperatorBundle *bundle) {
    Arena *arena = installer->arena;
    Object *csv = object_new(arena, bundle->csv->value);
    csv->id = OLM_ID("ClusterServiceVersion", installer->release->namespace, csv->id.name);
    ReleaseBundle *facts = ARENA_NEW(arena, ReleaseBundle);
    facts->csv = csv;
    facts->package = text_or(bundle_mark(bundle, "package.v1"), operator_package(arena, csv->value));
    facts->watched = installer->watched;
    installer->release->bundle = facts;
    for (size_t index = 0; index < bundle->contents->objects.count; index++) {
        Object *object = bundle->contents->objects.items[index];
        if (!text_is(object->id.kind, "ClusterServiceVersion")) {
            VECTOR_PUSH(arena, &facts->manifests, object);
            add_manifest(installer, object);
        }
    }
}

// Operators read these through the downward API, above all to learn where to watch.
static void annotate_pods(const Installer *installer, Value *deployment) {
    Arena *arena = installer->arena;
    Value *annotations = value_ensure_map(arena, deployment, "spec.template.metadata.annotations");
    const Value *given = value_at(installer->csv, "metadata.annotations");
    for (size_t index = 0; index < value_member_count(given); index++) {
        if (value_is(given->members[index].value, VALUE_STRING)) {
            value_put(arena, annotations, given->members[index].key, given->members[index].value);
        }
    }
    value_set_text(arena, annotations, "olm.operatorNamespace", installer->release->namespace);
    value_set_text(arena, annotations, ANNOTATION_WATCHED, installer->watched);
}

static bool add_deployment(Installer *installer, const Value *described, Error *error) {
    Arena *arena = installer->arena;
    Text name = value_text_at(described, "name");
    Text namespace = installer->release->namespace;
    if (!name.length || release_find(installer->release, OBJECT_ID("apps", "Deployment", namespace, name))) {
        Finding *finding = findings_add(installer->findings, "syntax", SEVERITY_ERROR,
                                        "this Deployment has no name of its own");
        finding->location = value_location(described);
        installer->release->incomplete = true;
        return true;
    }
    Value *deployment = installer_add(installer, "apps/v1", "Deployment", namespace, name, described);
    if (value_member_count(value_at(described, "label"))) {
        value_set(arena, value_at(deployment, "metadata"), "labels", value_at(described, "label"));
    }
    installer_copy(installer, deployment, described, "spec");
    annotate_pods(installer, deployment);
    value_remove(value_at(deployment, "spec.template.metadata"), TEXT("creationTimestamp"));
    return install_serving(installer, deployment, error);
}

// What was made here points at the nearest part of the ClusterServiceVersion.
static void place_made_nodes(Value *value, Location location) {
    if (value->file) {
        location = value_location(value);
    } else {
        value_place(value, location);
    }
    for (size_t index = 0; index < value_length(value); index++) {
        place_made_nodes(value->items[index], location);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        place_made_nodes(value->members[index].value, location);
    }
}

// An upgrade goes on watching what was watched: the rule operator-stuck speaks up where it cannot.
static Text choose_watched(const Installer *installer, const SourceRequest *request) {
    const Value *before =
        installer->previous ? value_at(installer->previous->config, REMEMBERED_WATCHED) : NULL;
    if (request->watched.length) {
        return text_is(request->watched, "*") ? TEXT("") : request->watched;
    }
    if (before) {
        return text_copy(installer->arena, value_text(before));
    }
    return operator_supports(installer->csv, "AllNamespaces") ? TEXT("") : installer->release->namespace;
}

Release *bundle_install(const OperatorBundle *bundle, const SourceRequest *request, Findings *findings,
                        Error *error) {
    Arena *arena = bundle->contents->arena;
    Text namespace = text_or(request->namespace, TEXT("default"));
    Release *release = release_new(arena, request->name, namespace, RELEASE_MANIFESTS);
    release->source = bundle->contents->source;
    release->incomplete = bundle->contents->incomplete;
    if (!bundle->csv) {
        return release;
    }
    Installer installer = {arena, release, request->previous, bundle->csv->value, .findings = findings};
    installer.watched = choose_watched(&installer, request);
    release->config = value_new_map(arena);
    value_set_text(arena, release->config, REMEMBERED_WATCHED, installer.watched);
    value_set(arena, release->config, "lenient", value_new_boolean(arena, true));
    release->related_images = value_select(arena, installer.csv, "spec.relatedImages[*].image");
    add_contents(&installer, bundle);
    install_permissions(&installer);
    Values deployments = value_select(arena, installer.csv, "spec.install.spec.deployments[*]");
    for (size_t index = 0; index < deployments.count; index++) {
        if (!add_deployment(&installer, deployments.items[index], error)) {
            return NULL;
        }
    }
    for (size_t index = 0; index < release->objects.count; index++) {
        place_made_nodes(release->objects.items[index]->value, value_location(installer.csv));
    }
    return release;
}
