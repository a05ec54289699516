#include "source/helm/capabilities.h"

#include "kube/api_versions.h"
#include "source/helm/types.h"

// What Helm 4.2 says of itself, and assumes where it has no cluster.
#define HELM_VERSION "v4.2.0"
#define HELM_GO_VERSION "go1.26.3"
#define HELM_KUBE_VERSION "v1.36"

static const char HELM_API_VERSIONS[] =
    "v1 admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 "
    "admissionregistration.k8s.io/v1beta1 internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 "
    "apps/v1beta2 authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 "
    "authorization.k8s.io/v1 authorization.k8s.io/v1beta1 autoscaling/v1 autoscaling/v2 batch/v1 "
    "batch/v1beta1 certificates.k8s.io/v1 certificates.k8s.io/v1beta1 certificates.k8s.io/v1alpha1 "
    "coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1 coordination.k8s.io/v1 discovery.k8s.io/v1 "
    "discovery.k8s.io/v1beta1 events.k8s.io/v1 events.k8s.io/v1beta1 extensions/v1beta1 "
    "flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1 "
    "flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3 networking.k8s.io/v1 "
    "networking.k8s.io/v1beta1 node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1 "
    "policy/v1beta1 rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1 "
    "rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1 resource.k8s.io/v1beta2 resource.k8s.io/v1beta1 "
    "resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha2 scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1 "
    "storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1 storagemigration.k8s.io/v1beta1 "
    "apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1";

static bool read_version(Arena *arena, Text given, Capabilities *capabilities, int64_t *minor, Error *error) {
    const char *bare = text_string(arena, text_without_prefix(given, TEXT("v")));
    Text numbers = text_without_suffix((Text){bare, strspn(bare, "0123456789.")}, TEXT("."));
    capabilities->version = text_format(arena, "v%s", bare);
    capabilities->comparable = text_format(arena, "v%.*s", TEXT_ARG(numbers));
    if (!text_next(&numbers, '.', &capabilities->major) || !capabilities->major.length ||
        !text_next(&numbers, '.', &capabilities->minor) || !text_to_integer(capabilities->minor, minor) ||
        *minor > INT16_MAX) {
        return error_set(error, "%.*s is not a Kubernetes version such as 1.34", TEXT_ARG(given));
    }
    return true;
}

static void add_kind(Arena *arena, Table *set, Text api_version, Text kind) {
    table_add(set, api_version);
    table_add(set, text_format(arena, "%.*s/%.*s", TEXT_ARG(api_version), TEXT_ARG(kind)));
}

static void add_served(Arena *arena, Table *set, const Discovery *discovery) {
    for (size_t index = 0; index < discovery->api_versions.count; index++) {
        table_add(set, discovery->api_versions.items[index]);
    }
    for (size_t index = 0; index < discovery->kinds.count; index++) {
        add_kind(arena, set, discovery->kinds.items[index]->api_version, discovery->kinds.items[index]->kind);
    }
}

static void add_defined(Arena *arena, Table *set, const Objects *objects) {
    for (size_t index = 0; index < objects->count; index++) {
        const Value *definition =
            object_is(objects->items[index], KIND_DEFINITION) ? objects->items[index]->value : NULL;
        const Value *versions = value_at(definition, "spec.versions");
        for (size_t position = 0; position < value_length(versions); position++) {
            if (value_true_at(versions->items[position], "served")) {
                ApiKind kind = api_kind_of_definition(arena, definition,
                                                      value_text_at(versions->items[position], "name"));
                add_kind(arena, set, kind.api_version, kind.kind);
            }
        }
    }
}

static Texts api_versions(Arena *arena, const SourceRequest *request, const Objects *definitions, int minor) {
    Table set = {.arena = arena};
    if (request->discovery || !request->chart->print_only) {
        add_served(arena, &set,
                   request->discovery ? request->discovery : api_built_in_discovery(arena, minor));
        add_defined(arena, &set, definitions);
    } else {
        Text rest = text_of(HELM_API_VERSIONS);
        for (Text word; text_next(&rest, ' ', &word);) {
            table_add(&set, word);
        }
    }
    for (size_t index = 0; request->needed && index < request->needed->count; index++) {
        add_defined(arena, &set, &request->needed->items[index]->objects);
    }
    Texts versions = {0};
    for (size_t index = 0; index < set.count; index++) {
        VECTOR_PUSH(arena, &versions, set.entries[index].key);
    }
    for (size_t index = 0; index < request->chart->api_versions.count; index++) {
        VECTOR_PUSH(arena, &versions, request->chart->api_versions.items[index]);
    }
    return versions;
}

bool capabilities_gather(Arena *arena, const SourceRequest *request, const Objects *definitions,
                         Capabilities *capabilities, Error *error) {
    Text given =
        text_or(request->kube_version, request->discovery ? request->discovery->git_version : (Text){0});
    int64_t minor = 0;
    if (!read_version(arena, text_or(given, TEXT(HELM_KUBE_VERSION ".0")), capabilities, &minor, error)) {
        return false;
    }
    capabilities->assumed = !given.length;
    capabilities->api_versions = api_versions(arena, request, definitions, (int)minor);
    return true;
}

static Value *version_set_has(TemplateCall *call) {
    return template_boolean(value_has_text(call->receiver, call->arguments[0]->text));
}

static Value *kube_version_string(TemplateCall *call) {
    return value_at(call->receiver->opaque.data, "comparable");
}

static Value *kube_version_git_version(TemplateCall *call) {
    return value_at(call->receiver->opaque.data, "Version");
}

static Value *capabilities_copy(TemplateCall *call) {
    return call->receiver;
}

const TemplateType helm_version_set_type = {
    .name = "common.VersionSet",
    .methods = (const TemplateFunction[]){{"Has", "s", version_set_has}, {0}},
    .element = FLAVOR_STRINGS,
};

static const TemplateType kube_version_type = {
    .name = "common.KubeVersion",
    .methods = (const TemplateFunction[]){{"String", "", kube_version_string},
                                          {"GitVersion", "", kube_version_git_version},
                                          {0}},
    .fields = (const TemplateField[]){{"Version"}, {"Major"}, {"Minor"}, {0}},
};

static const TemplateType helm_version_type = {
    .name = "version.BuildInfo",
    .fields = (const TemplateField[]){{"Version", "version", true},
                                      {"GitCommit", "git_commit", true},
                                      {"GitTreeState", "git_tree_state", true},
                                      {"GoVersion", "go_version", true},
                                      {"KubeClientVersion", "kube_client_version"},
                                      {0}},
};

static const TemplateType capabilities_type = {
    .name = "*common.Capabilities",
    .methods = (const TemplateFunction[]){{"Copy", "", capabilities_copy}, {0}},
    .fields = (const TemplateField[]){{"KubeVersion"}, {"APIVersions"}, {"HelmVersion"}, {0}},
};

Value *capabilities_for_templates(Arena *arena, const Capabilities *capabilities) {
    Value *kube = value_new_map(arena);
    value_set_text(arena, kube, "Version", capabilities->version);
    value_set_text(arena, kube, "Major", capabilities->major);
    value_set_text(arena, kube, "Minor", capabilities->minor);
    value_set_text(arena, kube, "comparable", capabilities->comparable);

    Value *helm = value_new_map(arena);
    value_set_text(arena, helm, "Version", TEXT(HELM_VERSION));
    value_set_text(arena, helm, "GitCommit", TEXT(""));
    value_set_text(arena, helm, "GitTreeState", TEXT("clean"));
    value_set_text(arena, helm, "GoVersion", TEXT(HELM_GO_VERSION));
    value_set_text(arena, helm, "KubeClientVersion", TEXT(HELM_KUBE_VERSION));

    Value *versions = value_new_texts(arena, &capabilities->api_versions);
    versions->flavor = FLAVOR_VERSION_SET;

    Value *fields = value_new_map(arena);
    value_set(arena, fields, "KubeVersion", template_new_struct(arena, &kube_version_type, kube));
    value_set(arena, fields, "APIVersions", versions);
    value_set(arena, fields, "HelmVersion", template_new_struct(arena, &helm_version_type, helm));
    return template_new_struct(arena, &capabilities_type, fields);
}
