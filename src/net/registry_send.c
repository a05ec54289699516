#include "net/registry_send.h"

#include "base/codec.h"
#include "base/limits.h"
#include "net/api_answer.h"
#include "net/api_queue.h"
#include "net/registry_host.h"
#include "net/url.h"
#include "value/json.h"

#include <poll.h>

#define TIMEOUT SECONDS(60)
#define IMPATIENT_TIMEOUT SECONDS(10)
#define MOST_FAILURES 6
#define QUOTED_BYTES 200

typedef struct Sending {
    Arena *arena;
    Repository *repository;
    const RegistryRequest *request;
    RegistryHost *host;
    const Login *login; // NULL is none
} Sending;

Text registry_challenge_parameter(Text challenge, const char *name) {
    Text key;
    Text rest;
    text_cut(challenge, TEXT(" "), &key, &rest);
    while (text_cut(rest, TEXT("="), &key, &rest)) {
        bool quoted = text_starts_with(rest, TEXT("\""));
        Text content;
        text_cut(text_from(rest, quoted), quoted ? TEXT("\"") : TEXT(","), &content, &rest);
        key = text_trim(text_without_prefix(text_trim(key), TEXT(",")));
        if (text_equal_fold(key, text_of(name))) {
            return content;
        }
    }
    return (Text){0};
}

static Milliseconds timeout_for(const Repository *repository) {
    return repository->registries->options.impatient ? IMPATIENT_TIMEOUT : TIMEOUT;
}

static Text basic_header(Arena *arena, const Login *login) {
    Text pair = text_format(arena, "%.*s:%.*s", TEXT_ARG(login->username), TEXT_ARG(login->password));
    return text_format(arena, "Authorization: Basic %s", base64_encode(arena, pair).data);
}

static Text scopes_of(const Sending *sending) {
    Arena *arena = sending->arena;
    const RegistryRequest *request = sending->request;
    Text own = text_format(arena, "repository:%.*s:%s", TEXT_ARG(sending->repository->name),
                           request->pushes ? "pull,push" : "pull");
    Text scopes = text_format(arena, "scope=%s", http_escape(arena, own).data);
    if (!request->twin.length) {
        return scopes;
    }
    Text twin = text_format(arena, "repository:%.*s:pull", TEXT_ARG(request->twin));
    return text_format(arena, "%s&scope=%s", scopes.data, http_escape(arena, twin).data);
}

// A registry may name a token service on another host, as Docker Hub does; but it may not have the
// password sent in the clear, nor have us call a service that only this machine can reach.
static bool realm_is_acceptable(const Url *registry, const Url *realm) {
    if (host_is_loopback(realm->host)) {
        return host_is_loopback(registry->host);
    }
    return text_equal_fold(realm->scheme, TEXT("https")) ||
           (text_is(registry->scheme, "http") && text_equal_fold(realm->host, registry->host));
}

static HttpResponse ask_for_token(const Sending *sending, Text challenge) {
    Arena *arena = sending->arena;
    const Login *login = sending->login;
    Text realm = registry_challenge_parameter(challenge, "realm");
    Url registry;
    Url service;
    if (!url_parse(sending->host->base, &registry) || !url_parse(realm, &service) ||
        !realm_is_acceptable(&registry, &service)) {
        Text shown = url_for_display(arena, realm);
        return (HttpResponse){401, text_format(arena, "it is not safe to log in at %.*s", TEXT_ARG(shown))};
    }
    HttpTransport others = http_transport_for_others(&sending->host->transport);
    HttpRequest request = {
        .transport = url_same_origin(&registry, &service) ? &sending->host->transport : &others,
        .timeout = timeout_for(sending->repository),
        .body_limit = MEBIBYTE,
        .follow_redirects = true,
    };
    Text name = http_escape(arena, registry_challenge_parameter(challenge, "service"));
    Text query = text_format(arena, "service=%s&%s", name.data, scopes_of(sending).data);
    if (login && login->identity_token.length) {
        request.method = "POST";
        request.url = realm;
        request.body = text_format(arena, "grant_type=refresh_token&client_id=refit&refresh_token=%s&%s",
                                   http_escape(arena, login->identity_token).data, query.data);
    } else {
        char joint = text_contains(realm, TEXT("?")) ? '&' : '?';
        request.url = text_format(arena, "%.*s%c%s", TEXT_ARG(realm), joint, query.data);
        if (login) {
            VECTOR_PUSH(arena, &request.headers, basic_header(arena, login));
        }
    }
    return registry_exchange(arena, sending->repository->registries, &request);
}

static Text token_key(const Sending *sending) {
    const Login *login = sending->login ? sending->login : &(Login){0};
    return text_format(sending->arena, "%s %s %.*s", scopes_of(sending).data,
                       basic_header(sending->arena, login).data, TEXT_ARG(login->identity_token));
}

// Gives the header, which is empty where none is needed; or false, with the token service's answer.
static bool authorize(const Sending *sending, bool renew, Text *header, HttpResponse *refusal) {
    Arena *arena = sending->arena;
    RegistryHost *host = sending->host;
    const Login *login = sending->login;
    Text key = token_key(sending);
    pthread_mutex_lock(&host->lock);
    Text challenge = host->challenge;
    const char *known = renew ? NULL : table_get(&host->tokens, key);
    pthread_mutex_unlock(&host->lock);
    if (challenge.length && login && login->registry_token.length) {
        *header = text_format(arena, "Authorization: Bearer %.*s", TEXT_ARG(login->registry_token));
        return true;
    }
    if (!text_equal_fold(text_slice(challenge, 0, 6), TEXT("Bearer"))) {
        *header = challenge.length && login ? basic_header(arena, login) : (Text){0};
        return true;
    }
    if (known) {
        *header = text_of(known);
        return true;
    }
    *refusal = ask_for_token(sending, challenge);
    Error ignored;
    const Value *answer = refusal->status == 200 ? json_parse(arena, refusal->body, &ignored) : NULL;
    Text token = text_or(value_text_at(answer, "token"), value_text_at(answer, "access_token"));
    if (!token.length) {
        // Whatever else it says, such as 404, is not about the image; and it may quote the password.
        bool may_pass = !refusal->status || refusal->status == 429 || refusal->status >= 500;
        *refusal = (HttpResponse){may_pass ? refusal->status : 401, refusal->failure, refusal->headers};
        return false;
    }
    *header = text_format(arena, "Authorization: Bearer %.*s", TEXT_ARG(token));
    pthread_mutex_lock(&host->lock);
    table_put(&host->tokens, text_copy(host->arena, key), (void *)text_string(host->arena, *header));
    pthread_mutex_unlock(&host->lock);
    return true;
}

static const Login *nth_matching(const Logins *logins, const Repository *repository, size_t *skipped) {
    for (size_t index = 0; index < logins->count; index++) {
        if (login_matches(&logins->items[index], repository->host, repository->name) && (*skipped)-- == 0) {
            return &logins->items[index];
        }
    }
    return NULL;
}

// NULL once they are used up. The user's files are read, and helpers run, only for a host that asks.
static const Login *nth_login(const Sending *sending, size_t number) {
    const Repository *repository = sending->repository;
    const RegistryOptions *options = &repository->registries->options;
    RegistryHost *host = sending->host;
    if (text_equal(options->login.host, host->name) && options->login.password.length) {
        return number ? NULL : &options->login;
    }
    const Login *login = nth_matching(&repository->logins, repository, &number);
    pthread_mutex_lock(&host->lock);
    if (!login && !host->logins_read && host->challenge.length) {
        Error error;
        host->logins_read = true;
        if (!logins_of_user(host->arena, host->name, options->registry_config, options->for_charts,
                            &host->logins, &error)) {
            host->logins_failure = text_format(host->arena, " (%s)", error.message);
        }
    }
    login = login ? login : nth_matching(&host->logins, repository, &number);
    pthread_mutex_unlock(&host->lock);
    return login;
}

static Text url_of(const Sending *sending) {
    Text target = sending->request->http.url;
    Text base = sending->host->base;
    Url url;
    if (text_starts_with(target, TEXT("/"))) {
        return text_format(sending->arena, "%s%.*s", base.data, TEXT_ARG(target));
    }
    if (url_parse(target, &url)) {
        return target;
    }
    return text_format(sending->arena, "%s/v2/%.*s/%.*s", base.data, TEXT_ARG(sending->repository->name),
                       TEXT_ARG(target));
}

static HttpResponse send_once(const Sending *sending, bool renew) {
    Arena *arena = sending->arena;
    const Texts *headers = &sending->request->http.headers;
    HttpRequest request = sending->request->http;
    request.url = url_of(sending);
    request.follow_redirects = true;
    bool is_stream = request.stream.read || request.stream.write;
    request.timeout = is_stream && !sending->repository->registries->options.impatient
                          ? 0
                          : timeout_for(sending->repository);
    request.headers = (Texts){0};
    for (size_t index = 0; index < headers->count; index++) {
        VECTOR_PUSH(arena, &request.headers, headers->items[index]);
    }
    Url registry;
    Url target;
    bool is_own = url_parse(sending->host->base, &registry) && url_parse(request.url, &target) &&
                  url_same_origin(&registry, &target);
    HttpTransport others = http_transport_for_others(&sending->host->transport);
    request.transport = is_own ? &sending->host->transport : &others;
    HttpResponse response = {0};
    Text authorization = {0};
    if (is_own && !authorize(sending, renew, &authorization, &response)) {
        return response;
    }
    if (authorization.length) {
        VECTOR_PUSH(arena, &request.headers, authorization);
    }
    response = registry_exchange(arena, sending->repository->registries, &request);
    response.elsewhere = response.elsewhere || !is_own;
    if (response.status == 401 && !response.elsewhere) {
        registry_host_note_challenge(sending->host, &response);
    }
    return response;
}

// Tries each login in turn, and then none, since a stale one must not hide a public image.
static HttpResponse send_with_logins(Sending *sending) {
    for (size_t number = sending->repository->refused;; number++) {
        sending->login = nth_login(sending, number);
        HttpResponse response = send_once(sending, false);
        if (response.status == 401 && response.sends && !response.elsewhere) {
            // A token has expired, or the host has only now asked for a login.
            sending->login = nth_login(sending, number);
            response = send_once(sending, true);
        }
        if ((response.status != 401 && response.status != 403) || response.elsewhere) {
            sending->repository->refused = number;
            sending->repository->anonymous = !sending->login;
            return response;
        }
        if (!sending->login) {
            return response;
        }
    }
}

bool registry_try_again(const Repository *repository, const HttpResponse *response, unsigned *failures) {
    int status = response->status;
    bool is_cut = response->failure.length && status / 100 != 4;
    bool may_pass = is_cut || status == 408 || status == 429 || (status >= 500 && status != 501);
    if (!may_pass || repository->registries->options.impatient || ++*failures >= MOST_FAILURES) {
        return false;
    }
    poll(NULL, 0, (int)(api_answer_pause(response) + api_backoff(*failures)));
    return true;
}

static bool explain_denial(const Sending *sending, Text words, Error *error) {
    const Repository *repository = sending->repository;
    bool had_login = nth_login(sending, 0) != NULL;
    pthread_mutex_lock(&sending->host->lock);
    Text trouble = sending->host->logins_failure;
    pthread_mutex_unlock(&sending->host->lock);
    return error_set(error, "%.*s %s %.*s: %.*s; log in with `docker login` or `helm registry login`%.*s",
                     TEXT_ARG(repository->host),
                     had_login ? "does not accept the login for" : "wants a login for",
                     TEXT_ARG(repository->name), TEXT_ARG(words), TEXT_ARG(trouble));
}

static bool explain(const Sending *sending, const HttpResponse *response, Error *error) {
    Arena *arena = sending->arena;
    Repository *repository = sending->repository;
    int status = response->status;
    const Value *first = value_item(value_at(json_parse(arena, response->body, error), "errors"), 0);
    Text said = text_or(response->failure, text_slice(value_text_at(first, "message"), 0, QUOTED_BYTES));
    Text words = text_format(arena, "HTTP %d%s%.*s", status, said.length ? ", " : "", TEXT_ARG(said));
    *error = (Error){0};
    if (!status) {
        repository->fault = REGISTRY_UNREACHABLE;
        return error_set(error, "cannot reach %.*s: %.*s", TEXT_ARG(repository->host), TEXT_ARG(said));
    }
    if (status == 401 || status == 403) {
        repository->fault = REGISTRY_DENIED;
        return explain_denial(sending, words, error);
    }
    repository->fault = status == 404 ? REGISTRY_MISSING : REGISTRY_FAILED;
    return error_set(error, "%s%.*s/%.*s: %s", status == 404 ? "not found in " : "",
                     TEXT_ARG(repository->host), TEXT_ARG(repository->name), words.data);
}

bool registry_send(Arena *arena, Repository *repository, const RegistryRequest *request,
                   HttpResponse *response, Error *error) {
    Sending sending = {arena, repository, request,
                       registry_host(repository->registries, repository->host, error)};
    *response = (HttpResponse){0};
    if (!sending.host) {
        repository->fault = REGISTRY_UNREACHABLE;
        return false;
    }
    Milliseconds started = clock_steady();
    unsigned failures = 0;
    do {
        *response = send_with_logins(&sending);
    } while (!request->once && registry_try_again(repository, response, &failures));
    if (!response->status && repository->registries->options.impatient &&
        clock_steady() - started >= IMPATIENT_TIMEOUT) {
        registry_host_give_up(sending.host, response->failure);
    }
    // For what callers find wrong with a good answer.
    repository->fault = REGISTRY_FAILED;
    return (response->status / 100 == 2 && !response->failure.length) || explain(&sending, response, error);
}
