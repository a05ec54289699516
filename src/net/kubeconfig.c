#include "net/kubeconfig.h"

#include "base/codec.h"
#include "base/file.h"
#include "net/kubeconfig_files.h"
#include "net/proxy.h"

#include <stdlib.h>

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount/"

// The entries that the context names; any may be NULL.
typedef struct Choice {
    Arena *arena;
    const ApiOptions *options;
    const Value *context;
    const Value *cluster;
    const Value *user;
} Choice;

static Text setting(const Choice *choice, const Value *entry, const char *key) {
    return kubeconfig_text(choice->arena, value_at(entry, key));
}

static bool runs_in_pod(void) {
    return text_of(getenv("KUBERNETES_SERVICE_HOST")).length &&
           text_of(getenv("KUBERNETES_SERVICE_PORT")).length &&
           file_kind(TEXT(ACCOUNT_FOLDER "token")) == FILE_REGULAR;
}

static void choose_service_account(Choice *choice) {
    Arena *arena = choice->arena;
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    bool bracketed = text_contains(text_of(host), TEXT(":"));
    Value *cluster = value_new_map(arena);
    value_set_text(arena, cluster, "server",
                   text_format(arena, "https://%s%s%s:%s", bracketed ? "[" : "", host, bracketed ? "]" : "",
                               getenv("KUBERNETES_SERVICE_PORT")));
    if (file_kind(TEXT(ACCOUNT_FOLDER "ca.crt")) != FILE_MISSING) {
        value_set_text(arena, cluster, "certificate-authority", TEXT(ACCOUNT_FOLDER "ca.crt"));
    }
    Value *user = value_new_map(arena);
    value_set_text(arena, user, "tokenFile", TEXT(ACCOUNT_FOLDER "token"));
    choice->cluster = cluster;
    choice->user = user;
}

static Text list_contexts(Arena *arena, const KubeconfigFiles *files, Text wanted) {
    const size_t most_shown = 10;
    Texts names = {0};
    for (size_t index = 0; index < files->contexts.count; index++) {
        VECTOR_PUSH(arena, &names, files->contexts.entries[index].key);
    }
    Text nearest = wanted.length ? texts_nearest(&names, wanted) : wanted;
    if (nearest.length) {
        return text_format(arena, "did you mean \"%.*s\"?", TEXT_ARG(nearest));
    }
    names.count = names.count < most_shown ? names.count : most_shown;
    Text listed = text_or(text_join(arena, &names, TEXT(", ")), TEXT("none"));
    return text_format(arena, "it has %.*s%s", TEXT_ARG(listed),
                       names.count < files->contexts.count ? " and more" : "");
}

static bool explain_no_cluster(Arena *arena, const KubeconfigFiles *files, Error *error) {
    if (!files->found) {
        Text places = text_or(text_join(arena, &files->searched, TEXT(" or ")), TEXT("~/.kube/config"));
        return error_set(error,
                         "no cluster is configured: there is no kubeconfig at %.*s; "
                         "give one with --kubeconfig or KUBECONFIG",
                         TEXT_ARG(places));
    }
    Text contexts = list_contexts(arena, files, (Text){0});
    return error_set(error, "the kubeconfig has no current context: choose one with --context (%.*s)",
                     TEXT_ARG(contexts));
}

static bool choose(Choice *choice, const KubeconfigFiles *files, Error *error) {
    Text name = text_or(choice->options->context, files->current_context);
    choice->context = table_get(&files->contexts, name);
    if (name.length && !choice->context && files->found) {
        Text contexts = list_contexts(choice->arena, files, name);
        return error_set(error, "the kubeconfig has no context \"%.*s\": %.*s", TEXT_ARG(name),
                         TEXT_ARG(contexts));
    }
    Text cluster_name = setting(choice, choice->context, "cluster");
    choice->cluster = table_get(&files->clusters, cluster_name);
    choice->user = table_get(&files->users, setting(choice, choice->context, "user"));
    if (choice->options->server.length || setting(choice, choice->cluster, "server").length) {
        return true;
    }
    if (cluster_name.length) {
        return error_set_at(error, value_location(value_at(choice->context, "cluster")),
                            "the kubeconfig has no server for the cluster \"%.*s\" of context \"%.*s\"",
                            TEXT_ARG(cluster_name), TEXT_ARG(name));
    }
    // A context that was asked for and is not there must never turn into the cluster that we run in.
    if ((name.length && !choice->context) || choice->options->foreign_kubeconfig.length || !runs_in_pod()) {
        return explain_no_cluster(choice->arena, files, error);
    }
    choose_service_account(choice);
    return true;
}

// Like kubectl, a pod's namespace counts even where a kubeconfig chose the cluster.
static Text choose_namespace(const Choice *choice) {
    Text name = text_or(choice->options->namespace, setting(choice, choice->context, "namespace"));
    if (name.length || !runs_in_pod()) {
        return text_or(name, TEXT("default"));
    }
    name = text_of(getenv("POD_NAMESPACE"));
    Error ignored;
    if (!name.length && !file_read(choice->arena, TEXT(ACCOUNT_FOLDER "namespace"), &name, &ignored)) {
        return TEXT("default");
    }
    return text_or(text_trim(name), TEXT("default"));
}

// From KEY-data, or else from the file that KEY names.
static bool read_pem(Arena *arena, const Value *entry, const char *key, Text *pem, Error *error) {
    const Value *data = value_get(entry, text_format(arena, "%s-data", key));
    const Value *node = value_is_empty(data) ? value_at(entry, key) : data;
    if (value_is_empty(node)) {
        return true;
    }
    if (node == data && !base64_decode(arena, value_text(data), pem)) {
        return error_set_at(error, value_location(node), "the kubeconfig's %s-data is not base64", key);
    }
    if (node != data && text_contains(value_text(node), TEXT("-----BEGIN"))) {
        return error_set_at(error, value_location(node), "the kubeconfig's %s must be a file's name", key);
    }
    if (node != data && !file_read(arena, kubeconfig_path(arena, node), pem, error)) {
        error->location = value_location(node);
        return error_wrap(error, "the kubeconfig's %s", key);
    }
    return text_contains(*pem, TEXT("-----BEGIN")) ||
           error_set_at(error, value_location(node), "the kubeconfig's %s is not in PEM format", key);
}

static bool read_trust(const Choice *choice, HttpTransport *transport, Error *error) {
    const ApiOptions *options = choice->options;
    transport->insecure = options->insecure;
    if (options->authority_file.length) {
        if (!file_read(choice->arena, options->authority_file, &transport->authorities, error)) {
            return false;
        }
        if (!text_contains(transport->authorities, TEXT("-----BEGIN"))) {
            return error_set(error, "%.*s is not in PEM format", TEXT_ARG(options->authority_file));
        }
    } else if (!options->insecure) {
        transport->insecure = value_true_at(choice->cluster, "insecure-skip-tls-verify");
        if (!read_pem(choice->arena, choice->cluster, "certificate-authority", &transport->authorities,
                      error)) {
            return false;
        }
    }
    if (transport->insecure && transport->authorities.length) {
        return error_set_at(error, value_location(choice->cluster),
                            "a certificate authority and insecure-skip-tls-verify exclude each other");
    }
    return true;
}

static bool read_cluster(const Choice *choice, Kubeconfig *config, Error *error) {
    Arena *arena = choice->arena;
    const ApiOptions *options = choice->options;
    HttpTransport *transport = &config->transport;
    if (!read_trust(choice, transport, error)) {
        return false;
    }
    config->disable_compression = value_true_at(choice->cluster, "disable-compression");
    const Value *overridden = options->server.length ? NULL : choice->cluster;
    transport->server_name = text_or(options->server_name, setting(choice, overridden, "tls-server-name"));
    transport->proxy = setting(choice, choice->cluster, "proxy-url");
    if (transport->proxy.length && !proxy_normalize(arena, transport->proxy).length) {
        return error_set_at(error, value_location(value_at(choice->cluster, "proxy-url")),
                            "the kubeconfig's proxy-url is not an http, https or socks5 URL");
    }

    Text server = text_or(options->server, setting(choice, choice->cluster, "server"));
    if (!text_contains(server, TEXT("://"))) {
        bool secure = transport->authorities.length || transport->insecure;
        server = text_format(arena, "%s://%.*s", secure ? "https" : "http", TEXT_ARG(server));
    }
    Url url;
    if (!url_parse(server, &url) || !text_among(text_lower(arena, url.scheme), "http https")) {
        return error_set_at(error, value_location(value_at(overridden, "server")),
                            "the cluster's server is not an http or https URL");
    }
    config->server = text_without_suffix(url_for_display(arena, server), TEXT("/"));
    return true;
}

static bool read_provider(const Choice *choice, Kubeconfig *config, Error *error) {
    const Value *provider = value_at(choice->user, "auth-provider");
    Text name = value_text_at(provider, "name");
    if (!text_is(name, "oidc")) {
        return error_set_at(error, value_location(provider),
                            "the kubeconfig's auth-provider \"%.*s\" is gone from Kubernetes: "
                            "use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin",
                            TEXT_ARG(name));
    }
    config->oidc = true;
    config->token = value_text_at(provider, "config.id-token");
    return true;
}

static bool read_user(const Choice *choice, Kubeconfig *config, Error *error) {
    Arena *arena = choice->arena;
    const Value *user = choice->user;
    HttpTransport *transport = &config->transport;
    if (!read_pem(arena, user, "client-certificate", &transport->certificate, error) ||
        (transport->certificate.length && !read_pem(arena, user, "client-key", &transport->key, error))) {
        return false;
    }
    if (transport->certificate.length && !transport->key.length) {
        return error_set_at(error, value_location(user), "the kubeconfig's client certificate has no key");
    }
    config->token = text_or(choice->options->token, setting(choice, user, "token"));
    if (!choice->options->token.length) {
        config->token_file = kubeconfig_path(arena, value_at(user, "tokenFile"));
    }
    Text username = setting(choice, user, "username");
    if (username.length) {
        Text password = setting(choice, user, "password");
        config->basic = text_format(arena, "%.*s:%.*s", TEXT_ARG(username), TEXT_ARG(password));
    }
    if (config->token.length || config->token_file.length || config->basic.length) {
        return true;
    }
    if (!value_is_empty(value_at(user, "auth-provider"))) {
        return read_provider(choice, config, error);
    }
    if (value_is_empty(value_at(user, "exec")) || transport->certificate.length) {
        return true;
    }
    config->plugin =
        exec_plugin_read(arena, value_at(user, "exec"), choice->cluster, config->server, transport, error);
    return config->plugin != NULL;
}

static void add_header(Arena *arena, Texts *headers, Text suffix, Text value) {
    if (value.length) {
        VECTOR_PUSH(arena, headers,
                    text_format(arena, "Impersonate-%.*s: %.*s", TEXT_ARG(suffix), TEXT_ARG(value)));
    }
}

static void add_headers(Arena *arena, Texts *headers, Text suffix, const Value *list) {
    for (size_t index = 0; index < value_length(list); index++) {
        add_header(arena, headers, suffix, kubeconfig_text(arena, value_item(list, index)));
    }
}

static bool read_impersonation(const Choice *choice, Texts *headers, Error *error) {
    Arena *arena = choice->arena;
    const ApiOptions *options = choice->options;
    Text name = text_or(options->as_user, setting(choice, choice->user, "as"));
    add_header(arena, headers, TEXT("User"), name);
    add_header(arena, headers, TEXT("Uid"),
               text_or(options->as_uid, setting(choice, choice->user, "as-uid")));
    for (size_t index = 0; index < options->as_groups.count; index++) {
        add_header(arena, headers, TEXT("Group"), options->as_groups.items[index]);
    }
    if (!options->as_groups.count) {
        add_headers(arena, headers, TEXT("Group"), value_at(choice->user, "as-groups"));
    }
    const Value *extra = value_at(choice->user, "as-user-extra");
    for (size_t index = 0; index < value_member_count(extra); index++) {
        Text key = http_escape(arena, extra->members[index].key);
        add_headers(arena, headers, text_format(arena, "Extra-%.*s", TEXT_ARG(key)),
                    extra->members[index].value);
    }
    // libcurl leaves out a header that is blank, and the request would run with the user's own rights.
    if (headers->count && !text_trim(name).length) {
        return error_set(error, "impersonation needs a user: give one with --as");
    }
    for (size_t index = 0; index < headers->count; index++) {
        if (!http_header_is_safe(headers->items[index])) {
            return error_set(error, "a user or group to impersonate holds a control character");
        }
    }
    return true;
}

bool kubeconfig_load(Arena *arena, const ApiOptions *options, Kubeconfig *config, Error *error) {
    KubeconfigFiles files;
    Choice choice = {.arena = arena, .options = options};
    Kubeconfig loaded = {0};
    bool is_read = options->foreign_kubeconfig.length
                       ? kubeconfig_files_parse_foreign(arena, options->foreign_kubeconfig, &files, error)
                       : kubeconfig_files_read(arena, options->kubeconfig, &files, error);
    if (!is_read || !choose(&choice, &files, error) || !read_cluster(&choice, &loaded, error) ||
        !read_impersonation(&choice, &loaded.impersonation, error)) {
        return false;
    }
    // Like kubectl, we send no credentials in the clear.
    bool secure = text_equal_fold(text_slice(loaded.server, 0, strlen("https")), TEXT("https"));
    if (secure && !read_user(&choice, &loaded, error)) {
        return false;
    }
    loaded.namespace = choose_namespace(&choice);
    *config = loaded;
    return true;
}
