#include "source/helm/download.h"

#include "base/codec.h"
#include "base/file.h"
#include "net/http.h"
#include "net/url.h"

enum {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    TIMEOUT_SECONDS = 120, // Helm's
};

bool download_is_url(Text text) {
    return text_starts_with(text, TEXT("https://")) || text_starts_with(text, TEXT("http://"));
}

Text download_describe(Arena *arena, Text path) {
    bool has_login = text_contains(path, TEXT("://")) && text_contains(path_folder(path), TEXT("@"));
    return has_login || download_is_url(path) ? url_for_display(arena, path) : path;
}

static bool read_optional(Arena *arena, Text path, Text *content, Error *error) {
    return !path.length || file_read(arena, path, content, error);
}

static bool read_transport(Arena *arena, const RepositoryAccess *access, HttpTransport *transport,
                           Error *error) {
    *transport = (HttpTransport){.insecure = access->insecure};
    return read_optional(arena, access->authority_file, &transport->authorities, error) &&
           read_optional(arena, access->certificate_file, &transport->certificate, error) &&
           read_optional(arena, access->key_file, &transport->key, error);
}

static const char *advice(const HttpResponse *response) {
    if (response->untrusted) {
        return "; name its authority with --ca-file";
    }
    bool refused = response->status == HTTP_UNAUTHORIZED || response->status == HTTP_FORBIDDEN;
    return refused ? "; check --username and --password, or the login in Helm's repository list" : "";
}

bool download_run(Arena *arena, Download *download, Error *error) {
    SCRATCH(scratch);
    const RepositoryAccess *access = download->access;
    HttpTransport transport;
    if (!read_transport(scratch, access, &transport, error)) {
        return false;
    }
    HttpRequest request = {.url = download->url,
                           .transport = &transport,
                           .timeout = SECONDS(TIMEOUT_SECONDS),
                           .follow_redirects = true};
    if (access->username.length || access->password.length) {
        Text login =
            text_format(scratch, "%.*s:%.*s", TEXT_ARG(access->username), TEXT_ARG(access->password));
        VECTOR_PUSH(
            scratch, &request.headers,
            text_format(scratch, "Authorization: Basic %.*s", TEXT_ARG(base64_encode(scratch, login))));
    }
    HttpResponse response = {0};
    Text shown = url_for_display(scratch, download->url);
    if (!http_fetch(arena, http_new(scratch), &request, &response, error)) {
        download->unreachable = !response.status && !response.untrusted;
        return error_set(error, "cannot fetch %.*s: %.*s%s", TEXT_ARG(shown), TEXT_ARG(response.failure),
                         advice(&response));
    }
    if (response.status != HTTP_OK) {
        return error_set(error, "cannot fetch %.*s: the server answers %d%s", TEXT_ARG(shown),
                         response.status, advice(&response));
    }
    download->content = response.body;
    return true;
}

RepositoryAccess download_access_for(const RepositoryAccess *access, Text repository, Text url) {
    RepositoryAccess result = *access;
    Url home;
    Url target;
    if (!access->pass_credentials &&
        !(url_parse(repository, &home) && url_parse(url, &target) && url_same_origin(&home, &target))) {
        result.username = (Text){0};
        result.password = (Text){0};
    }
    return result;
}
