#include "net/credentials.h"

#include "base/codec.h"
#include "base/file.h"

// The kubelet replaces a pod's token well before it expires.
#define TOKEN_FILE_LIFE SECONDS(60)
// So that a plugin that fails, or gives what has expired by our clock, is not run for every request.
#define LEAST_LIFE SECONDS(1)
#define REFUSAL_PAUSE SECONDS(5)

static void adopt(Credentials *credentials, Text authorization, const ExecCredential *fetched) {
    Arena *arena = credentials->arena;
    if (!text_equal(authorization, credentials->authorization)) {
        credentials->authorization = text_copy(arena, authorization);
        credentials->generation++;
    }
    if (fetched->certificate.length &&
        !text_equal(fetched->certificate, credentials->transport->certificate)) {
        HttpTransport *transport = ARENA_NEW(arena, HttpTransport);
        *transport = credentials->config->transport;
        transport->certificate = text_copy(arena, fetched->certificate);
        transport->key = text_copy(arena, fetched->key);
        credentials->transport = transport;
        credentials->generation++;
    }
}

static bool fetch(Credentials *credentials, Error *error) {
    SCRATCH(scratch);
    const Kubeconfig *config = credentials->config;
    ExecCredential fetched = {.token = config->token};
    if (config->plugin && !exec_plugin_run(scratch, config->plugin, &fetched, error)) {
        return false;
    }
    if (config->token_file.length) {
        Text content = {0};
        bool has_fallback = config->token.length || credentials->authorization.length;
        if (!file_read(scratch, config->token_file, &content, error) && !has_fallback) {
            return error_wrap(error, "the kubeconfig's tokenFile");
        }
        if (!text_trim(content).length && !has_fallback) {
            return error_set(error, "the token file %.*s is empty", TEXT_ARG(config->token_file));
        }
        Text last = text_without_prefix(credentials->authorization, TEXT("Bearer "));
        fetched.token = text_or(text_trim(content), text_or(last, config->token));
        fetched.expiry = clock_now() + TOKEN_FILE_LIFE;
    }
    Text token = text_trim(fetched.token);
    if (!http_header_is_safe(token)) {
        return error_set(error, "the token holds a line break or another control character");
    }
    Text authorization = {0};
    if (token.length) {
        authorization = text_format(scratch, "Bearer %.*s", TEXT_ARG(token));
    } else if (config->basic.length) {
        Text encoded = base64_encode(scratch, config->basic);
        authorization = text_format(scratch, "Basic %.*s", TEXT_ARG(encoded));
    }
    adopt(credentials, authorization, &fetched);
    Milliseconds life = fetched.expiry - clock_now();
    credentials->stale_at =
        fetched.expiry ? clock_steady() + (life > LEAST_LIFE ? life : LEAST_LIFE) : INT64_MAX;
    return true;
}

bool credentials_prepare(Credentials *credentials) {
    if (!credentials->transport) {
        credentials->transport = &credentials->config->transport;
    }
    if (clock_steady() >= credentials->stale_at) {
        Error error;
        credentials->failure = (Text){0};
        if (!fetch(credentials, &error)) {
            credentials->failure = text_copy(credentials->arena, text_of(error.message));
            credentials->stale_at = clock_steady() + LEAST_LIFE;
        }
    }
    return !credentials->failure.length;
}

bool credentials_refused(Credentials *credentials, unsigned generation) {
    bool just_renewed = credentials->renewed_at && clock_steady() < credentials->renewed_at + REFUSAL_PAUSE;
    if (generation == credentials->generation && !just_renewed) {
        credentials->stale_at = 0;
        credentials_prepare(credentials);
        credentials->renewed_at = clock_steady();
    }
    // A failure is the better thing to report, and the next try does.
    return generation != credentials->generation || credentials->failure.length;
}

void credentials_accepted(Credentials *credentials, unsigned generation) {
    if (generation == credentials->generation) {
        credentials->renewed_at = 0;
    }
}

Text credentials_advice(const Credentials *credentials) {
    const Kubeconfig *config = credentials->config;
    if (config->plugin) {
        Text command = exec_plugin_command(config->plugin);
        return text_format(credentials->arena, "log in again, so that %.*s gives valid ones",
                           TEXT_ARG(command));
    }
    if (config->oidc) {
        return TEXT("run any kubectl command to renew the kubeconfig's id-token");
    }
    if (text_starts_with(config->server, TEXT("http://"))) {
        return TEXT("none are sent over plain HTTP, so use an https server");
    }
    if (credentials->authorization.length || config->transport.certificate.length) {
        return TEXT("they may have expired, or belong to another cluster");
    }
    return TEXT("the context has no user, or its user has no token, certificate or plugin");
}
