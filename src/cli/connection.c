#include "cli/common.h"

#include "net/api_discovery.h"

#include <stdlib.h>

const FlagGroup cluster_flags = {
    "Cluster",
    (const Flag[]){
        {"namespace", 'n', "NAME", "the namespace (default: the context's)"},
        {"kubeconfig", 0, "FILE", "instead of $KUBECONFIG or ~/.kube/config"},
        {"context", 0, "NAME", "the kubeconfig's context", "kube-context"},
        {"as", 0, "USER", "act as this user", "kube-as-user"},
        {"as-group", 0, "GROUP", "and in this group", "kube-as-group"},
        {"as-uid", 0, "UID"},
        {"server", 0, "URL", "the API server's address", "kube-apiserver"},
        {"token", 0, "TOKEN", "a bearer token", "kube-token"},
        {"certificate-authority", 0, "FILE", "the API server's CA", "kube-ca-file"},
        {"tls-server-name", 0, "NAME", "the name in its certificate", "kube-tls-server-name"},
        {"kube-insecure-skip-tls-verify", 0, NULL, "do not verify its certificate"},
        {"qps", 0, "N",
         .refusal = "refit has no rate limit of its own, and slows down when the server answers 429"},
        {"burst-limit", 0, "N",
         .refusal = "refit has no rate limit of its own, and slows down when the server answers 429"},
        {0},
    },
};

const FlagGroup all_namespaces_flags = {
    "Scope",
    (const Flag[]){{"all-namespaces", 'A', NULL, "in every namespace"}, {0}},
};

bool cli_connect(const Invocation *invocation, Connection *connection, Error *error) {
    // A release that is kept elsewhere would look new, and be installed a second time.
    Text driver = text_of(getenv("HELM_DRIVER"));
    if (driver.length && !text_among(driver, "secret secrets")) {
        return error_set(error, "HELM_DRIVER is \"%.*s\", but refit keeps releases in Secrets only",
                         TEXT_ARG(driver));
    }
    ApiOptions options = {
        .kubeconfig = flag_text(invocation, "kubeconfig"),
        .context = flag_text(invocation, "context"),
        .namespace = flag_text(invocation, "namespace"),
        .server = flag_text(invocation, "server"),
        .token = flag_text(invocation, "token"),
        .as_user = flag_text(invocation, "as"),
        .as_groups = flag_texts(invocation, "as-group"),
        .as_uid = flag_text(invocation, "as-uid"),
        .authority_file = flag_text(invocation, "certificate-authority"),
        .server_name = flag_text(invocation, "tls-server-name"),
        .insecure =
            text_among(flag_text(invocation, "kube-insecure-skip-tls-verify"), "true True TRUE t T 1"),
    };
    connection->api = api_open(invocation->arena, &options, error);
    if (!connection->api) {
        return false;
    }
    connection->namespace = api_namespace(connection->api);
    connection->discovery = api_discover(connection->api, invocation->arena, error);
    return connection->discovery != NULL;
}
