// KOTS's template functions that read the settings, the license, the version or the cluster.
#include "source/kots/application.h"

#include "base/codec.h"
#include "source/helm/capabilities.h"

// What templates are told: recent enough for any test of a minimum.
#define KOTS_VERSION "1.130.0"

typedef enum OptionPart {
    OPTION_VALUE,
    OPTION_DATA,
    OPTION_FILENAME,
} OptionPart;

typedef enum Fact {
    CURSOR,
    CHANNEL_NAME,
    VERSION_LABEL,
    RELEASE_NOTES,
    REGISTRY_DOMAIN,
    PROXY_DOMAIN,
    HTTP_PROXY,
    HTTPS_PROXY,
    NO_PROXY,
    LOCAL_REGISTRY,
} Fact;

typedef enum Part {
    WHOLE,
    FIRST,
    SECOND,
} Part;

static Value *string(const TemplateCall *call, Text text) {
    return value_new_string(call->arena, text);
}

static Value *run_option(TemplateCall *call) {
    Option option = kots_option(call->context, call->arguments[0]->text);
    Text parts[] = {option.value, {0}, option.filename};
    if (call->function->variant == OPTION_DATA) {
        base64_decode(call->arena, option.value, &parts[OPTION_DATA]);
    }
    return string(call, parts[call->function->variant]);
}

// Of an item that does not exist, both questions are false.
static Value *run_option_equals(TemplateCall *call) {
    Option option = kots_option(call->context, call->arguments[0]->text);
    return template_boolean(option.exists &&
                            text_equal(option.value, call->arguments[1]->text) == call->function->variant);
}

static Value *run_license_field(TemplateCall *call) {
    return string(call, kots_license_use(call->context, call->arguments[0]->text));
}

static Text fact(const Application *application, Fact which) {
    static const char *const paths[] = {"version.updateCursor",
                                        "version.channelName",
                                        "version.versionLabel",
                                        "version.releaseNotes",
                                        "version.replicatedRegistryDomain",
                                        "version.replicatedProxyDomain",
                                        "site.http-proxy",
                                        "site.https-proxy",
                                        "site.no-proxy",
                                        "site.local-registry"};
    Text text = kots_scalar(application->arena, value_at(application->state, paths[which]));
    return which == CHANNEL_NAME ? text_or(text, kots_license_field(application, TEXT("channelName"))) : text;
}

static Value *run_fact(TemplateCall *call) {
    return string(call, fact(call->context, (Fact)call->function->variant));
}

static Value *run_sequence(TemplateCall *call) {
    return value_at(((const Application *)call->context)->state, "version.sequence");
}

static Value *run_is_required(TemplateCall *call) {
    return template_boolean(value_true_at(((const Application *)call->context)->state, "version.isRequired"));
}

static Value *run_is_airgap(TemplateCall *call) {
    return template_boolean(value_true_at(((const Application *)call->context)->state, "site.airgap"));
}

static Value *run_namespace(TemplateCall *call) {
    return string(call, text_or(((const Application *)call->context)->request->namespace, TEXT("default")));
}

static Value *run_kots_version(TemplateCall *call) {
    return string(call, TEXT(KOTS_VERSION));
}

static Value *run_license_login(TemplateCall *call) {
    bool is_licensed = kots_license_use(call->context, TEXT("licenseID")).length;
    return string(call, is_licensed ? kots_docker_config(call->context, true) : TEXT(""));
}

// refit has no login to give for a local registry.
static Value *run_registry_login(TemplateCall *call) {
    return string(call, kots_docker_config(call->context, !fact(call->context, LOCAL_REGISTRY).length));
}

static Value *run_pull_secret_name(TemplateCall *call) {
    Application *application = call->context;
    application->wants_pull_secret = true;
    return string(call, kots_pull_secret_name(application));
}

static Value *run_has_registry(TemplateCall *call) {
    return template_boolean(fact(call->context, LOCAL_REGISTRY).length > 0);
}

static Value *run_registry_part(TemplateCall *call) {
    Text parts[3];
    text_cut(fact(call->context, LOCAL_REGISTRY), TEXT("/"), &parts[FIRST], &parts[SECOND]);
    return string(call, parts[call->function->variant]);
}

// With no cluster it is the version that charts are given.
static Value *run_kubernetes_version(TemplateCall *call) {
    const Application *application = call->context;
    Capabilities capabilities;
    Error error;
    if (!capabilities_gather(call->arena, application->request, &(Objects){0}, &capabilities, &error)) {
        return template_fail(call, "%s", error.message);
    }
    Text parts[] = {text_without_prefix(capabilities.version, TEXT("v")), capabilities.major,
                    capabilities.minor};
    return string(call, parts[call->function->variant]);
}

// Where KOTS would take a refusal for an empty answer, and so could replace a password, this fails.
static Value *look_up(TemplateCall *call, Text api_version, Text kind, Text namespace, Text name) {
    Application *application = call->context;
    Error error;
    const Value *answer = lookup_find(&application->lookups, api_version, kind, namespace, name, &error);
    return answer
               ? value_copy(call->arena, answer)
               : template_fail(call, "%s cannot read the cluster: %s", call->function->name, error.message);
}

static Value *run_lookup(TemplateCall *call) {
    Value **given = call->arguments;
    return look_up(call, given[0]->text, given[1]->text, given[2]->text, given[3]->text);
}

// The variant is the kind of the answer: their number, whether it is kURL, or the distribution.
static Value *run_about_nodes(TemplateCall *call) {
    const Value *list = look_up(call, TEXT("v1"), TEXT("Node"), TEXT(""), TEXT(""));
    const Value *nodes = value_at(list, "items");
    Texts names = kots_distributions(call->context, nodes);
    switch (call->function->variant) {
    case VALUE_INTEGER:
        return template_new_int(call->arena, (int64_t)value_length(nodes));
    case VALUE_BOOLEAN:
        return template_boolean(texts_contain(&names, TEXT("kurl")));
    default:
        return string(call, names.count ? names.items[names.count - 1] : TEXT(""));
    }
}

const TemplateFunction kots_context_functions[] = {
    {"ConfigOption", "s", run_option, OPTION_VALUE},
    {"ConfigOptionData", "s", run_option, OPTION_DATA},
    {"ConfigOptionFilename", "s", run_option, OPTION_FILENAME},
    {"ConfigOptionEquals", "ss", run_option_equals, true},
    {"ConfigOptionNotEquals", "ss", run_option_equals, false},
    {"LicenseFieldValue", "s", run_license_field},
    {"LicenseDockerCfg", "", run_license_login},
    {"Cursor", "", run_fact, CURSOR},
    {"ChannelName", "", run_fact, CHANNEL_NAME},
    {"VersionLabel", "", run_fact, VERSION_LABEL},
    {"ReleaseNotes", "", run_fact, RELEASE_NOTES},
    {"ReplicatedRegistryDomain", "", run_fact, REGISTRY_DOMAIN},
    {"ReplicatedProxyDomain", "", run_fact, PROXY_DOMAIN},
    {"HTTPProxy", "", run_fact, HTTP_PROXY},
    {"HTTPSProxy", "", run_fact, HTTPS_PROXY},
    {"NoProxy", "", run_fact, NO_PROXY},
    {"Sequence", "", run_sequence},
    {"IsRequired", "", run_is_required},
    {"IsAirgap", "", run_is_airgap},
    {"Namespace", "", run_namespace},
    {"KotsVersion", "", run_kots_version},
    {"HasLocalRegistry", "", run_has_registry},
    {"LocalRegistryAddress", "", run_fact, LOCAL_REGISTRY},
    {"LocalRegistryHost", "", run_registry_part, FIRST},
    {"LocalRegistryNamespace", "", run_registry_part, SECOND},
    {"LocalRegistryImagePullSecret", "", run_registry_login},
    {"ImagePullSecretName", "", run_pull_secret_name},
    {"KubernetesVersion", "", run_kubernetes_version, WHOLE},
    {"KubernetesMajorVersion", "", run_kubernetes_version, FIRST},
    {"KubernetesMinorVersion", "", run_kubernetes_version, SECOND},
    {"Lookup", "ssss", run_lookup},
    {"NodeCount", "", run_about_nodes, VALUE_INTEGER},
    {"IsKurl", "", run_about_nodes, VALUE_BOOLEAN},
    {"Distribution", "", run_about_nodes, VALUE_STRING},
    {0},
};
