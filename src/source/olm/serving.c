#include "source/olm/installer.h"

#include "base/certificate.h"
#include "base/clock.h"
#include "base/codec.h"
#include "value/path.h"

#include <inttypes.h>

#define ANNOTATION_RENEW "refit.dev/renew-after"

// Nothing in the cluster renews them, so they last long, and an `apply` in their second half does it.
enum {
    CERTIFICATE_DAYS = 3650,
    DAY_SECONDS = 86400,
    DEFAULT_PORT = 443,
};

// Where programs made with the API server's library and with controller-runtime look for their keys.
static const char *const MOUNTS[] = {
    "{'mount': {'name': 'apiservice-cert', 'mountPath': '/apiserver.local.config/certificates'},"
    " 'volume': {'name': 'apiservice-cert', 'secret': {'items': [{'key': 'tls.crt', 'path': 'apiserver.crt'},"
    " {'key': 'tls.key', 'path': 'apiserver.key'}]}}}",
    "{'mount': {'name': 'webhook-cert', 'mountPath': '/tmp/k8s-webhook-server/serving-certs'},"
    " 'volume': {'name': 'webhook-cert', 'secret': {'items': [{'key': 'tls.crt', 'path': 'tls.crt'},"
    " {'key': 'tls.key', 'path': 'tls.key'}]}}}",
};

typedef struct Server {
    Installer *installer;
    Value *deployment;
    Text service;
    Value *ports;
    Text authority; // PEM in base64
} Server;

static bool issue(const Server *server, Value *secret, Error *error) {
    Arena *arena = server->installer->arena;
    Text host =
        text_format(arena, "%s.%.*s", server->service.data, TEXT_ARG(server->installer->release->namespace));
    Certificate authority;
    Certificate serving;
    CertificateRequest root = {.common_name = TEXT("refit"), .days = CERTIFICATE_DAYS, .is_authority = true};
    CertificateRequest leaf = {
        .common_name = TEXT("operator"), .days = CERTIFICATE_DAYS, .signer = &authority};
    VECTOR_PUSH(arena, &leaf.names, host);
    VECTOR_PUSH(arena, &leaf.names, text_format(arena, "%s.svc", host.data));
    VECTOR_PUSH(arena, &leaf.names, text_format(arena, "%s.svc.cluster.local", host.data));
    if (!key_generate(arena, KEY_ECDSA, &root.key, error) ||
        !key_generate(arena, KEY_ECDSA, &leaf.key, error) ||
        !certificate_issue(arena, &root, &authority, error) ||
        !certificate_issue(arena, &leaf, &serving, error)) {
        return error_wrap(error, "cannot make a certificate for %s", host.data);
    }
    Value *data = value_ensure_map(arena, secret, "data");
    value_set_text(arena, data, "tls.crt", base64_encode(arena, serving.certificate));
    value_set_text(arena, data, "tls.key", base64_encode(arena, serving.key));
    value_set_text(arena, data, "olmCAKey", base64_encode(arena, authority.certificate));
    Milliseconds renewal = clock_now() + (SECONDS(DAY_SECONDS) * CERTIFICATE_DAYS / 2);
    value_set_text(arena, value_ensure_map(arena, secret, "metadata.annotations"), ANNOTATION_RENEW,
                   time_format(arena, renewal));
    return true;
}

static const Value *add_secret(Server *server, Error *error) {
    Installer *installer = server->installer;
    Text name = text_format(installer->arena, "%s-cert", server->service.data);
    Text namespace = installer->release->namespace;
    Value *secret = installer_add(installer, "v1", "Secret", namespace, name, server->deployment);
    value_set_text(installer->arena, secret, "type", TEXT("kubernetes.io/tls"));
    const Object *kept = release_find(installer->previous, OBJECT_ID("", "Secret", namespace, name));
    Text renewal = kept ? object_annotation(kept->value, ANNOTATION_RENEW) : TEXT("");
    if (kept && time_parse(renewal) > clock_now()) {
        installer_copy(installer, secret, value_detach(installer->arena, kept->value), "data");
        value_set_text(installer->arena, value_ensure_map(installer->arena, secret, "metadata.annotations"),
                       ANNOTATION_RENEW, text_copy(installer->arena, renewal));
    } else if (!issue(server, secret, error)) {
        return NULL;
    }
    server->authority = value_text_at(secret, "data.olmCAKey");
    return secret;
}

// Puts an item into the list under `key`, in place of one that has the same `field`.
static void put_item(Arena *arena, Value *holder, const char *key, const char *field, Value *item) {
    if (!value_is(value_at(holder, key), VALUE_LIST)) {
        value_set(arena, holder, key, value_new_list(arena));
    }
    Value *same = value_find_item(value_at(holder, key), field, value_text_at(item, field));
    if (same) {
        *same = *item;
    } else {
        value_push(arena, value_at(holder, key), item);
    }
}

static void mount_secret(const Server *server, Text secret) {
    Arena *arena = server->installer->arena;
    Value *pod = value_ensure_map(arena, server->deployment, "spec.template.spec");
    Values containers = value_select(arena, pod, "containers[*]");
    for (size_t which = 0; which < COUNT_OF(MOUNTS); which++) {
        const Value *shape = installer_shape(server->installer, MOUNTS[which]);
        value_set_text(arena, value_at(shape, "volume.secret"), "secretName", secret);
        put_item(arena, pod, "volumes", "name", value_at(shape, "volume"));
        for (size_t index = 0; index < containers.count; index++) {
            Value *container = containers.items[index];
            if (value_is(container, VALUE_MAP) &&
                !value_find_item(value_at(container, "volumeMounts"), "name",
                                 value_text_at(shape, "mount.name"))) {
                put_item(arena, container, "volumeMounts", "mountPath", value_at(shape, "mount"));
            }
        }
    }
    // A renewed certificate restarts the pods.
    value_set_text(arena, value_ensure_map(arena, server->deployment, "spec.template.metadata.annotations"),
                   "olmcahash", sha256_hex(arena, server->authority));
}

// What a server needs to ask the API server who its clients are.
static void grant_delegation(const Server *server) {
    Installer *installer = server->installer;
    Text account = value_text_at(server->deployment, "spec.template.spec.serviceAccountName");
    account = text_or(account, TEXT("default"));
    Text name = text_format(installer->arena, "%.*s:%s:auth", TEXT_ARG(installer->release->namespace),
                            server->service.data);
    Grant delegator = {TEXT(""), name, "ClusterRole", TEXT("system:auth-delegator"), account};
    Grant reader = {TEXT("kube-system"), name, "Role", TEXT("extension-apiserver-authentication-reader"),
                    account};
    installer_grant(installer, delegator, server->deployment);
    installer_grant(installer, reader, server->deployment);
}

// Opens the definition's port on the Service, and gives a client's reference to it.
static Value *open_port(const Server *server, const Value *definition) {
    Arena *arena = server->installer->arena;
    int64_t number = value_integer_at(definition, "containerPort", DEFAULT_PORT);
    Value *port = value_new_map(arena);
    value_set_text(arena, port, "name", text_format(arena, "%" PRId64, number));
    value_set(arena, port, "port", value_new_integer(arena, number));
    value_set(arena, port, "targetPort", value_new_integer(arena, number));
    installer_copy(server->installer, port, definition, "targetPort");
    if (!value_find_item(server->ports, "name", value_text_at(port, "name"))) {
        value_push(arena, server->ports, port);
    }
    Value *client = value_new_map(arena);
    Value *service = value_ensure_map(arena, client, "service");
    value_set_text(arena, service, "namespace", server->installer->release->namespace);
    value_set_text(arena, service, "name", server->service);
    value_set(arena, service, "port", value_new_integer(arena, number));
    if (value_text_at(definition, "webhookPath").length) {
        value_set(arena, service, "path", value_at(definition, "webhookPath"));
    }
    value_set_text(arena, client, "caBundle", server->authority);
    return client;
}

static Value *watched_selector(const Installer *installer) {
    Value *selector = installer_shape(
        installer,
        "{'matchExpressions': [{'key': 'kubernetes.io/metadata.name', 'operator': 'In', 'values': []}]}");
    Value *names = value_at(value_item(value_at(selector, "matchExpressions"), 0), "values");
    Text rest = installer->watched;
    Text name;
    while (text_next(&rest, ',', &name)) {
        value_push(installer->arena, names, value_new_string(installer->arena, name));
    }
    return selector;
}

static void add_admission(const Server *server, const Value *definition, bool mutates) {
    Installer *installer = server->installer;
    Arena *arena = installer->arena;
    Text name = value_text_at(definition, "generateName");
    Value *webhook = value_new_map(arena);
    value_set_text(arena, webhook, "name", name);
    installer_copy(installer, webhook, definition,
                   "admissionReviewVersions failurePolicy matchPolicy objectSelector rules sideEffects "
                   "timeoutSeconds");
    installer_copy(installer, webhook, definition, mutates ? "reinvocationPolicy" : "");
    value_set(arena, webhook, "clientConfig", open_port(server, definition));
    if (installer->watched.length) {
        value_set(arena, webhook, "namespaceSelector", watched_selector(installer));
    }
    Value *configuration = installer_add(
        installer, "admissionregistration.k8s.io/v1",
        mutates ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration", TEXT(""),
        text_format(arena, "%.*s.%.*s", TEXT_ARG(installer->release->namespace), TEXT_ARG(name)), definition);
    put_item(arena, configuration, "webhooks", "name", webhook);
}

static void add_conversion(const Server *server, const Value *definition) {
    Installer *installer = server->installer;
    Value *conversion = installer_shape(installer, "{'strategy': 'Webhook', 'webhook': {}}");
    Value *webhook = value_at(conversion, "webhook");
    const Value *versions = value_at(definition, "admissionReviewVersions");
    value_set(installer->arena, webhook, "clientConfig", open_port(server, definition));
    if (versions) {
        value_set(installer->arena, webhook, "conversionReviewVersions",
                  value_copy(installer->arena, versions));
    }
    Texts names = value_texts(installer->arena, value_at(definition, "conversionCRDs"));
    for (size_t index = 0; index < names.count; index++) {
        const Object *converted =
            release_find(installer->release, OBJECT_ID("apiextensions.k8s.io", "CustomResourceDefinition",
                                                       TEXT(""), names.items[index]));
        // The fields of the older API version differ, and no supported server has it.
        if (converted && text_is(converted->api_version, "apiextensions.k8s.io/v1")) {
            value_set(installer->arena, value_ensure_map(installer->arena, converted->value, "spec"),
                      "conversion", conversion);
        }
    }
}

static void add_api_service(const Server *server, const Value *definition) {
    Installer *installer = server->installer;
    Text name = text_format(installer->arena, "%.*s.%.*s", TEXT_ARG(value_text_at(definition, "version")),
                            TEXT_ARG(value_text_at(definition, "group")));
    Value *spec = installer_shape(installer, "{'groupPriorityMinimum': 2000, 'versionPriority': 15}");
    installer_copy(installer, spec, definition, "group version");
    installer_copy(installer, spec, open_port(server, definition), "service caBundle");
    Value *service =
        installer_add(installer, "apiregistration.k8s.io/v1", "APIService", TEXT(""), name, definition);
    value_set(installer->arena, service, "spec", spec);
}

static Values definitions_of(const Installer *installer, const char *pattern, Text deployment) {
    Values all = value_select(installer->arena, installer->csv, pattern);
    Values own = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (text_equal(value_text_at(all.items[index], "deploymentName"), deployment)) {
            VECTOR_PUSH(installer->arena, &own, all.items[index]);
        }
    }
    return own;
}

static void add_service(Server *server) {
    Installer *installer = server->installer;
    Value *service = installer_add(installer, "v1", "Service", installer->release->namespace, server->service,
                                   server->deployment);
    Value *spec = value_ensure_map(installer->arena, service, "spec");
    const Value *labels = value_at(server->deployment, "spec.selector.matchLabels");
    if (labels) {
        value_set(installer->arena, spec, "selector", value_copy(installer->arena, labels));
    }
    server->ports = value_new_list(installer->arena);
    value_set(installer->arena, spec, "ports", server->ports);
}

bool install_serving(Installer *installer, Value *deployment, Error *error) {
    Arena *arena = installer->arena;
    Text name = value_text_at(deployment, "metadata.name");
    Values webhooks = definitions_of(installer, "spec.webhookdefinitions[*]", name);
    Values apis = definitions_of(installer, "spec.apiservicedefinitions.owned[*]", name);
    if (!webhooks.count && !apis.count) {
        return true;
    }
    Text stem = text_replace(arena, name, TEXT("."), TEXT("-"));
    Server server = {installer, deployment, text_format(arena, "%.*s-service", TEXT_ARG(stem))};
    const Value *secret = add_secret(&server, error);
    if (!secret) {
        return false;
    }
    add_service(&server);
    mount_secret(&server, value_text_at(secret, "metadata.name"));
    grant_delegation(&server);
    for (size_t index = 0; index < webhooks.count; index++) {
        Text type = value_text_at(webhooks.items[index], "type");
        if (text_is(type, "ConversionWebhook")) {
            add_conversion(&server, webhooks.items[index]);
        } else {
            add_admission(&server, webhooks.items[index], text_is(type, "MutatingAdmissionWebhook"));
        }
    }
    for (size_t index = 0; index < apis.count; index++) {
        add_api_service(&server, apis.items[index]);
    }
    return true;
}
