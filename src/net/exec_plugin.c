#include "net/exec_plugin.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/process.h"
#include "net/kubeconfig_files.h"
#include "value/yaml.h"

#include <unistd.h>

#define GROUP "client.authentication.k8s.io"

struct ExecPlugin {
    Process process;
    Text api_version;
    Text install_hint;
    bool needs_terminal;
};

static void set_if_given(Arena *arena, Value *map, const char *key, Text text) {
    if (text.length) {
        value_set_text(arena, map, key, text);
    }
}

static Value *describe_cluster(Arena *arena, const Value *cluster, Text server,
                               const HttpTransport *transport) {
    Value *described = value_new_map(arena);
    value_set_text(arena, described, "server", server);
    set_if_given(arena, described, "tls-server-name", transport->server_name);
    set_if_given(arena, described, "certificate-authority-data",
                 base64_encode(arena, transport->authorities));
    set_if_given(arena, described, "proxy-url", transport->proxy);
    if (transport->insecure) {
        value_set(arena, described, "insecure-skip-tls-verify", value_new_boolean(arena, true));
    }
    if (value_true_at(cluster, "disable-compression")) {
        value_set(arena, described, "disable-compression", value_new_boolean(arena, true));
    }
    const Value *extension = value_find_item(value_at(cluster, "extensions"), "name", TEXT(GROUP "/exec"));
    if (value_at(extension, "extension")) {
        value_set(arena, described, "config", value_at(extension, "extension"));
    }
    return described;
}

static void read_process(Arena *arena, const Value *exec, Process *process) {
    // A bare name is looked up on PATH, and anything else is beside the kubeconfig.
    Text command = value_text_at(exec, "command");
    if (text_contains(command, TEXT("/"))) {
        command = kubeconfig_path(arena, value_at(exec, "command"));
    }
    VECTOR_PUSH(arena, &process->arguments, command);
    const Value *arguments = value_at(exec, "args");
    for (size_t index = 0; index < value_length(arguments); index++) {
        VECTOR_PUSH(arena, &process->arguments, kubeconfig_text(arena, value_item(arguments, index)));
    }
    const Value *variables = value_at(exec, "env");
    for (size_t index = 0; index < value_length(variables); index++) {
        Text name = value_text_at(value_item(variables, index), "name");
        Text value = kubeconfig_text(arena, value_at(value_item(variables, index), "value"));
        VECTOR_PUSH(arena, &process->environment,
                    text_format(arena, "%.*s=%.*s", TEXT_ARG(name), TEXT_ARG(value)));
    }
}

const ExecPlugin *exec_plugin_read(Arena *arena, const Value *exec, const Value *cluster, Text server,
                                   const HttpTransport *transport, Error *error) {
    ExecPlugin *plugin = ARENA_NEW(arena, ExecPlugin);
    plugin->api_version = value_text_at(exec, "apiVersion");
    plugin->install_hint = text_trim(value_text_at(exec, "installHint"));
    Text mode = text_or(value_text_at(exec, "interactiveMode"), TEXT("IfAvailable"));
    const char *fault = NULL;
    if (!value_text_at(exec, "command").length) {
        fault = "a command";
    } else if (!text_among(plugin->api_version, GROUP "/v1 " GROUP "/v1beta1")) {
        fault = "the apiVersion " GROUP "/v1 or v1beta1";
    } else if (!text_among(mode, "Never IfAvailable Always")) {
        fault = "an interactiveMode of Never, IfAvailable or Always";
    }
    if (fault) {
        error_set_at(error, value_location(exec), "the kubeconfig's exec plugin needs %s", fault);
        return NULL;
    }
    plugin->needs_terminal = text_is(mode, "Always");
    plugin->process.interactive = !text_is(mode, "Never") && isatty(STDIN_FILENO);
    read_process(arena, exec, &plugin->process);

    Value *information = value_new_map(arena);
    value_set_text(arena, information, "kind", TEXT("ExecCredential"));
    value_set_text(arena, information, "apiVersion", plugin->api_version);
    Value *spec = value_ensure_map(arena, information, "spec");
    if (value_true_at(exec, "provideClusterInfo")) {
        value_set(arena, spec, "cluster", describe_cluster(arena, cluster, server, transport));
    }
    value_set(arena, spec, "interactive", value_new_boolean(arena, plugin->process.interactive));
    Text json = json_text(arena, information);
    VECTOR_PUSH(arena, &plugin->process.environment,
                text_format(arena, "KUBERNETES_EXEC_INFO=%.*s", TEXT_ARG(json)));
    return plugin;
}

Text exec_plugin_command(const ExecPlugin *plugin) {
    return plugin->process.arguments.items[0];
}

// Gives what is wrong with the output, or NULL.
static const char *read_credential(Arena *arena, const ExecPlugin *plugin, Text output,
                                   ExecCredential *credential) {
    Error ignored;
    const Value *answer = yaml_parse_first(arena, source_file_new(arena, TEXT("output"), output), &ignored);
    const Value *status = value_at(answer, "status");
    if (!value_is(status, VALUE_MAP)) {
        return "did not print an ExecCredential with a status";
    }
    if (!text_equal(text_or(value_text_at(answer, "apiVersion"), plugin->api_version), plugin->api_version)) {
        return "answered in another apiVersion than the kubeconfig names";
    }
    *credential = (ExecCredential){
        .token = value_text_at(status, "token"),
        .certificate = value_text_at(status, "clientCertificateData"),
        .key = value_text_at(status, "clientKeyData"),
        .expiry = time_parse(value_text_at(status, "expirationTimestamp")),
    };
    if (!credential->certificate.length != !credential->key.length) {
        return "gave a certificate or a key, but not both";
    }
    return credential->token.length || credential->key.length ? NULL : "gave no token and no certificate";
}

bool exec_plugin_run(Arena *arena, const ExecPlugin *plugin, ExecCredential *credential, Error *error) {
    Text command = exec_plugin_command(plugin);
    bool installed = text_contains(command, TEXT("/")) ? file_kind(command) != FILE_MISSING
                                                       : process_on_path(text_string(arena, command));
    if (!installed) {
        return error_set(error, "the kubeconfig's credential plugin %.*s is not installed%s%.*s",
                         TEXT_ARG(command), plugin->install_hint.length ? ": " : "",
                         TEXT_ARG(plugin->install_hint));
    }
    if (plugin->needs_terminal && !plugin->process.interactive) {
        return error_set(error, "the credential plugin %.*s needs a terminal, and standard input is not one",
                         TEXT_ARG(command));
    }
    Text output;
    if (!process_run(arena, &plugin->process, &output, error)) {
        return error_wrap(error, "the credential plugin failed");
    }
    const char *fault = read_credential(arena, plugin, output, credential);
    return !fault || error_set(error, "the credential plugin %.*s %s", TEXT_ARG(command), fault);
}
