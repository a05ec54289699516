#include "net/registry_host.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/limits.h"
#include "net/url.h"

#include <stdlib.h>

#define CONTACT_TIMEOUT SECONDS(20)

static Arena *child_of(Arena *parent) {
    Arena *child = arena_new();
    arena_adopt(parent, child);
    return child;
}

static bool read_if_named(Arena *arena, Text path, Text *content, Error *error) {
    return !path.length || file_read(arena, path, content, error);
}

Registries *registries_new(Arena *arena, const RegistryOptions *options, Error *error) {
    Registries *registries = ARENA_NEW(arena, Registries);
    registries->options = *options;
    registries->options.login.host = image_normal_host(arena, options->login.host);
    registries->arena = child_of(arena);
    registries->hosts.arena = registries->arena;
    pthread_mutex_init(&registries->lock, NULL);
    HttpTransport *transport = &registries->transport;
    *transport = (HttpTransport){.insecure = options->insecure, .trust_system = true};
    bool read = read_if_named(arena, options->authority_file, &transport->authorities, error) &&
                read_if_named(arena, options->certificate_file, &transport->certificate, error) &&
                read_if_named(arena, options->key_file, &transport->key, error);
    return read ? registries : NULL;
}

HttpResponse registry_exchange(Arena *arena, Registries *registries, const HttpRequest *request) {
    pthread_mutex_lock(&registries->lock);
    Http *http = registries->idle.count ? registries->idle.items[--registries->idle.count]
                                        : http_new(child_of(registries->arena));
    pthread_mutex_unlock(&registries->lock);
    HttpResponse response = {0};
    Error ignored;
    (void)http_fetch(arena, http, request, &response, &ignored);
    pthread_mutex_lock(&registries->lock);
    VECTOR_PUSH(registries->arena, &registries->idle, http);
    pthread_mutex_unlock(&registries->lock);
    return response;
}

// Docker's layout: authorities in *.crt, and a client's certificate in *.cert with its *.key.
static void read_certificates(RegistryHost *host, Text folder) {
    Arena *arena = host->arena;
    HttpTransport *transport = &host->transport;
    Texts names = {0};
    Error ignored;
    if (file_kind(folder) != FILE_FOLDER || !file_walk(arena, folder, NULL, NULL, &names, &ignored)) {
        return;
    }
    for (size_t index = 0; index < names.count; index++) {
        Text kind = path_extension(names.items[index]);
        Text pem;
        if (!file_read(arena, path_join(arena, folder, names.items[index]), &pem, &ignored)) {
            continue;
        }
        if (text_is(kind, ".crt")) {
            transport->authorities =
                text_format(arena, "%.*s\n%s", TEXT_ARG(transport->authorities), pem.data);
        } else if (text_is(kind, ".cert")) {
            transport->certificate = text_or(transport->certificate, pem);
        } else if (text_is(kind, ".key")) {
            transport->key = text_or(transport->key, pem);
        }
    }
}

static void choose_transport(const Registries *registries, RegistryHost *host) {
    static const char *const folders[] = {".docker", ".config/containers", "/etc/docker", "/etc/containers"};
    Text owner = registries->options.login.host;
    bool is_other = owner.length && !text_equal(owner, host->name);
    host->transport = is_other ? http_transport_for_others(&registries->transport) : registries->transport;
    for (size_t index = 0; index < COUNT_OF(folders); index++) {
        Text folder = text_format(host->arena, "%s/certs.d/%.*s", folders[index], TEXT_ARG(host->name));
        read_certificates(host, path_join(host->arena, text_or(text_of(getenv("HOME")), TEXT("/")), folder));
    }
}

// A registry may offer several schemes; tokens keep the password out of most requests.
static void keep_challenge(RegistryHost *host, const HttpResponse *response) {
    Text headers = response->headers;
    Text chosen = {0};
    Text offered;
    while (http_next_header(&headers, "WWW-Authenticate", &offered)) {
        chosen =
            text_equal_fold(text_slice(offered, 0, 6), TEXT("Bearer")) ? offered : text_or(chosen, offered);
    }
    if (chosen.length && !text_equal(chosen, host->challenge)) {
        host->challenge = text_copy(host->arena, chosen);
    }
}

void registry_host_note_challenge(RegistryHost *host, const HttpResponse *response) {
    pthread_mutex_lock(&host->lock);
    keep_challenge(host, response);
    pthread_mutex_unlock(&host->lock);
}

static HttpResponse knock(Registries *registries, RegistryHost *host, const char *scheme,
                          Milliseconds deadline) {
    Text address = text_is(host->name, DOCKER_HUB) ? TEXT("registry-1.docker.io") : host->name;
    Milliseconds left = deadline - clock_steady();
    host->base = text_format(host->arena, "%s://%.*s", scheme, TEXT_ARG(address));
    HttpRequest request = {.url = text_format(host->arena, "%s/v2/", host->base.data),
                           .transport = &host->transport,
                           .timeout = left > 0 ? left : 1,
                           .body_limit = MEBIBYTE};
    return registry_exchange(host->arena, registries, &request);
}

static bool is_answer(const HttpResponse *response) {
    // A TLS server says 400 to plain text, or redirects to itself.
    return response->status && response->status != 400 && response->status / 100 != 3;
}

static HttpResponse choose_scheme(Registries *registries, RegistryHost *host) {
    const RegistryOptions *options = &registries->options;
    Milliseconds deadline =
        clock_steady() + (options->contact_timeout ? options->contact_timeout : CONTACT_TIMEOUT);
    Text name = {0};
    int port = 0;
    if (url_split_authority(host->name, &name, &port) && host_is_loopback(name)) {
        HttpResponse plain = knock(registries, host, "http", deadline);
        if (is_answer(&plain) || clock_steady() >= deadline) {
            return plain;
        }
        return knock(registries, host, "https", deadline);
    }
    HttpResponse secure = knock(registries, host, "https", deadline);
    if (secure.status || !options->plain_http || clock_steady() >= deadline) {
        return secure;
    }
    return knock(registries, host, "http", deadline);
}

static void contact(Registries *registries, RegistryHost *host) {
    choose_transport(registries, host);
    HttpResponse response = choose_scheme(registries, host);
    keep_challenge(host, &response);
    if (!response.status) {
        const char *advice = response.not_tls ? " (for a registry without TLS, add --plain-http)" : "";
        advice = response.untrusted ? " (name its authority with --ca-file)" : advice;
        host->failure = text_format(host->arena, "%.*s%s", TEXT_ARG(response.failure), advice);
    } else if (response.status == 404) {
        // It would say the same of every image.
        host->failure = TEXT("it answers, but not as a registry");
    }
}

static RegistryHost *contacted_host(Registries *registries, Text name) {
    pthread_mutex_lock(&registries->lock);
    RegistryHost *host = table_get(&registries->hosts, name);
    if (!host) {
        Arena *arena = child_of(registries->arena);
        host = ARENA_NEW(arena, RegistryHost);
        *host = (RegistryHost){.name = text_copy(arena, name), .arena = arena, .tokens = {.arena = arena}};
        pthread_mutex_init(&host->lock, NULL);
        table_put(&registries->hosts, host->name, host);
    }
    pthread_mutex_unlock(&registries->lock);

    pthread_mutex_lock(&host->lock);
    if (!host->contacted) {
        host->contacted = true;
        contact(registries, host);
        host->answered = !host->failure.length;
    }
    pthread_mutex_unlock(&host->lock);
    return host;
}

bool registries_answered(Registries *registries, Text host) {
    return contacted_host(registries, host)->answered;
}

RegistryHost *registry_host(Registries *registries, Text name, Error *error) {
    RegistryHost *host = contacted_host(registries, name);
    pthread_mutex_lock(&host->lock);
    Text failure = host->failure;
    pthread_mutex_unlock(&host->lock);
    if (failure.length) {
        error_set(error, "cannot reach %.*s: %.*s", TEXT_ARG(name), TEXT_ARG(failure));
        return NULL;
    }
    return host;
}

void registry_host_give_up(RegistryHost *host, Text failure) {
    pthread_mutex_lock(&host->lock);
    host->failure = text_copy(host->arena, failure);
    pthread_mutex_unlock(&host->lock);
}

bool registries_contact(Registries *registries, Text host, Error *error) {
    return registry_host(registries, host, error) != NULL;
}
