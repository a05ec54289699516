#include "net/transfer.h"

#include "base/library.h"
#include "base/limits.h"
#include "net/proxy.h"
#include "net/sockets.h"

// The checking macros would hide the functions that LIBRARY takes the types of.
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <poll.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                                                                         \
    X(curl_global_init)                                                                                      \
    X(curl_version_info)                                                                                     \
    X(curl_easy_init)                                                                                        \
    X(curl_easy_setopt)                                                                                      \
    X(curl_easy_getinfo)                                                                                     \
    X(curl_easy_strerror)                                                                                    \
    X(curl_easy_cleanup)                                                                                     \
    X(curl_multi_init)                                                                                       \
    X(curl_multi_setopt)                                                                                     \
    X(curl_multi_add_handle)                                                                                 \
    X(curl_multi_remove_handle)                                                                              \
    X(curl_multi_perform)                                                                                    \
    X(curl_multi_poll)                                                                                       \
    X(curl_multi_info_read)                                                                                  \
    X(curl_multi_cleanup)
LIBRARY(curl, "libcurl.so.4", FUNCTIONS)

#define SET(exchange, option, value) (curl()->curl_easy_setopt)((exchange)->easy, option, value)
#define GET(handle, information, result) (curl()->curl_easy_getinfo)(handle, information, result)

#define HEADER_BYTES_LIMIT MEBIBYTE
#define KEPT_CONNECTIONS 64L
#define KEEPALIVE_SECONDS 15L
#define SMALLEST_UPLOAD_BUFFER 16384L
#define STREAM_BUFFER 262144L
#define STREAM_STALL_SECONDS 120L
#define MOST_QUIET_SLEEPS 10
#define CURL_7_87 0x075700

struct Transfers {
    CURLM *multi;
    Sockets sockets;
    int quiet_sleeps;
};

typedef struct Exchange {
    Transfer transfer; // first, so that a Transfer is its Exchange
    Transfers *transfers;
    const HttpRequest *request;
    CURL *easy;
    struct curl_slist *request_headers;
    Buffer headers;
    Text proxy;
    int local_port;
    Milliseconds sent_at;
    uint64_t uploaded;
    bool too_large;
    char fault[CURL_ERROR_SIZE];
} Exchange;

static void close_transfers(void *resource) {
    Transfers *transfers = resource;
    if (transfers->multi) {
        curl()->curl_multi_cleanup(transfers->multi);
    }
}

Transfers *transfers_new(Arena *arena) {
    Transfers *transfers = ARENA_NEW(arena, Transfers);
    transfers->sockets.arena = arena;
    arena_defer(arena, close_transfers, transfers);
    return transfers;
}

static size_t on_header(char *data, size_t size, size_t count, void *context) {
    Exchange *exchange = context;
    Text line = {data, size * count};
    if (text_starts_with(line, TEXT("HTTP/"))) {
        long status = 0;
        GET(exchange->easy, CURLINFO_RESPONSE_CODE, &status);
        exchange->transfer.response.status = (int)status;
        exchange->transfer.response.multiplexed = !text_starts_with(line, TEXT("HTTP/1"));
        exchange->headers.length = 0;
        return line.length;
    }
    buffer_add(&exchange->headers, line);
    exchange->too_large = exchange->headers.length > HEADER_BYTES_LIMIT;
    return exchange->too_large ? 0 : line.length;
}

static size_t on_body(char *data, size_t size, size_t count, void *context) {
    Exchange *exchange = context;
    Text chunk = {data, size * count};
    const HttpStream *stream = &exchange->request->stream;
    int status = exchange->transfer.response.status;
    if (stream->write && status / 100 == 2) {
        return stream->write(status, chunk, stream->context) ? chunk.length : 0;
    }
    size_t limit = exchange->request->body_limit ? exchange->request->body_limit : LIMIT_FILE_BYTES;
    if (exchange->transfer.body.length + chunk.length > limit) {
        exchange->too_large = true;
        return 0;
    }
    buffer_add(&exchange->transfer.body, chunk);
    return chunk.length;
}

static size_t on_upload(char *data, size_t size, size_t count, void *context) {
    Exchange *exchange = context;
    const HttpStream *stream = &exchange->request->stream;
    uint64_t left = stream->size - exchange->uploaded;
    size_t length = left < size * count ? (size_t)left : size * count;
    if (!stream->read(exchange->uploaded, data, length, stream->context)) {
        return CURL_READFUNC_ABORT;
    }
    exchange->uploaded += length;
    return length;
}

// For a request that is sent again because a kept connection was dead.
static int on_rewind(void *context, curl_off_t offset, int origin) {
    (void)origin;
    ((Exchange *)context)->uploaded = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

static int on_socket(void *context, curl_socket_t descriptor, curlsocktype purpose) {
    (void)purpose;
    sockets_add(context, descriptor);
    return CURL_SOCKOPT_OK;
}

static int on_send(void *context, char *peer, char *local, int peer_port, int local_port) {
    (void)peer;
    (void)local;
    (void)peer_port;
    Exchange *exchange = context;
    exchange->transfer.response.sends++;
    exchange->local_port = local_port;
    exchange->sent_at = clock_steady();
    return CURL_PREREQFUNC_OK;
}

// libcurl only reads a list, so it can live in the arena.
static struct curl_slist *list_prepend(Arena *arena, struct curl_slist *list, Text text) {
    struct curl_slist *first = ARENA_NEW(arena, struct curl_slist);
    first->data = (char *)text_string(arena, text);
    first->next = list;
    return first;
}

static void add_header(Exchange *exchange, Text header) {
    exchange->request_headers = list_prepend(exchange->transfer.arena, exchange->request_headers, header);
}

static void set_pem(Exchange *exchange, CURLoption option, Text pem) {
    struct curl_blob blob = {(void *)pem.data, pem.length, CURL_BLOB_NOCOPY};
    if (pem.length) {
        SET(exchange, option, &blob);
    }
}

static void set_trust(Exchange *exchange, const HttpTransport *transport) {
    set_pem(exchange, CURLOPT_CAINFO_BLOB, transport->authorities);
    set_pem(exchange, CURLOPT_SSLCERT_BLOB, transport->certificate);
    set_pem(exchange, CURLOPT_SSLKEY_BLOB, transport->key);
    // OpenSSL would ask the terminal for the password of an encrypted key.
    SET(exchange, CURLOPT_KEYPASSWD, "");
    SET(exchange, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    SET(exchange, CURLOPT_SSL_VERIFYPEER, transport->insecure ? 0L : 1L);
    SET(exchange, CURLOPT_SSL_VERIFYHOST, transport->insecure ? 0L : 2L);

    const curl_version_info_data *built = curl()->curl_version_info(CURLVERSION_NOW);
    const char *folder = getenv("SSL_CERT_DIR") ? getenv("SSL_CERT_DIR") : built->capath;
    // A folder is read on demand, where the system's bundle costs 27 ms for each connection.
    const char *bundle = folder ? NULL : built->cainfo;
    bundle = getenv("SSL_CERT_FILE") ? getenv("SSL_CERT_FILE") : bundle;
    bool system = transport->trust_system || !transport->authorities.length;
    SET(exchange, CURLOPT_CAPATH, system ? folder : NULL);
    SET(exchange, CURLOPT_CAINFO, system ? bundle : NULL);

    // Go holds an HTTPS proxy to the server's authorities.
    set_pem(exchange, CURLOPT_PROXY_CAINFO_BLOB, transport->authorities);
    SET(exchange, CURLOPT_PROXY_CAPATH, folder);
    SET(exchange, CURLOPT_PROXY_CAINFO, bundle);
    SET(exchange, CURLOPT_PROXY_SSL_VERIFYPEER, transport->insecure ? 0L : 1L);
    SET(exchange, CURLOPT_PROXY_SSL_VERIFYHOST, transport->insecure ? 0L : 2L);
}

static Text bracketed(Arena *arena, Text host) {
    return text_contains(host, TEXT(":")) ? text_format(arena, "[%.*s]", TEXT_ARG(host)) : host;
}

// libcurl verifies the name in the URL, so another name goes there and the connection is sent elsewhere.
static void set_url(Exchange *exchange, const Url *url, Text server_name) {
    Arena *arena = exchange->transfer.arena;
    Text target = exchange->request->url;
    if (server_name.length && text_equal_fold(url->scheme, TEXT("https"))) {
        Text name = bracketed(arena, server_name);
        Text host = bracketed(arena, url->host);
        target = text_format(arena, "https://%.*s:%d%.*s", TEXT_ARG(name), url->port, TEXT_ARG(url->rest));
        Text route = text_format(arena, "::%.*s:%d", TEXT_ARG(host), url->port);
        SET(exchange, CURLOPT_CONNECT_TO, list_prepend(arena, NULL, route));
        add_header(exchange, text_format(arena, "Host: %.*s", TEXT_ARG(url->authority)));
    }
    SET(exchange, CURLOPT_URL, text_string(arena, target));
    // An object may be named "..", and must not stand for its parent.
    SET(exchange, CURLOPT_PATH_AS_IS, 1L);
    SET(exchange, CURLOPT_PROXY, text_data(exchange->proxy));
    SET(exchange, CURLOPT_NOPROXY, "");
    SET(exchange, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

// A stream has no deadline, so it ends when it stalls.
static void set_stream(Exchange *exchange, const HttpStream *stream) {
    SET(exchange, CURLOPT_LOW_SPEED_LIMIT, 1L);
    SET(exchange, CURLOPT_LOW_SPEED_TIME, STREAM_STALL_SECONDS);
    SET(exchange, CURLOPT_BUFFERSIZE, STREAM_BUFFER);
    if (stream->read) {
        SET(exchange, CURLOPT_UPLOAD, 1L);
        SET(exchange, CURLOPT_UPLOAD_BUFFERSIZE, STREAM_BUFFER);
        SET(exchange, CURLOPT_INFILESIZE_LARGE, (curl_off_t)stream->size);
        SET(exchange, CURLOPT_READFUNCTION, on_upload);
        SET(exchange, CURLOPT_READDATA, exchange);
        SET(exchange, CURLOPT_SEEKFUNCTION, on_rewind);
        SET(exchange, CURLOPT_SEEKDATA, exchange);
    }
}

static void set_message(Exchange *exchange) {
    const HttpRequest *request = exchange->request;
    Text method = text_of(request->method);
    if (request->body.length || text_among(method, "POST PUT PATCH")) {
        SET(exchange, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        SET(exchange, CURLOPT_POSTFIELDS, text_data(request->body));
        add_header(exchange, TEXT("Expect:"));
    }
    if (request->stream.read || request->stream.write) {
        set_stream(exchange, &request->stream);
    }
    SET(exchange, CURLOPT_CUSTOMREQUEST, request->method);
    if (text_is(method, "HEAD")) {
        SET(exchange, CURLOPT_NOBODY, 1L);
    }
    for (size_t index = request->headers.count; index > 0; index--) {
        add_header(exchange, request->headers.items[index - 1]);
    }
    SET(exchange, CURLOPT_HTTPHEADER, exchange->request_headers);
    if (request->plain_http2) {
        SET(exchange, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    }
    SET(exchange, CURLOPT_USERAGENT, "refit/" REFIT_VERSION);
    SET(exchange, CURLOPT_ACCEPT_ENCODING, request->compress ? "gzip" : NULL);
}

static void set_behaviour(Exchange *exchange) {
    SET(exchange, CURLOPT_PRIVATE, exchange);
    SET(exchange, CURLOPT_ERRORBUFFER, exchange->fault);
    SET(exchange, CURLOPT_HEADERFUNCTION, on_header);
    SET(exchange, CURLOPT_HEADERDATA, exchange);
    SET(exchange, CURLOPT_WRITEFUNCTION, on_body);
    SET(exchange, CURLOPT_WRITEDATA, exchange);
    SET(exchange, CURLOPT_PREREQFUNCTION, on_send);
    SET(exchange, CURLOPT_PREREQDATA, exchange);
    SET(exchange, CURLOPT_SOCKOPTFUNCTION, on_socket);
    SET(exchange, CURLOPT_SOCKOPTDATA, &exchange->transfers->sockets);
    SET(exchange, CURLOPT_PIPEWAIT, 1L);
    SET(exchange, CURLOPT_UPLOAD_BUFFERSIZE, SMALLEST_UPLOAD_BUFFER);
    SET(exchange, CURLOPT_TCP_KEEPALIVE, 1L);
    SET(exchange, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    SET(exchange, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);
#if LIBCURL_VERSION_NUM >= CURL_7_87
    // Earlier versions need their signal handling against SIGPIPE, and wait for a name lookup that hangs.
    SET(exchange, CURLOPT_NOSIGNAL, 1L);
    SET(exchange, CURLOPT_QUICK_EXIT, 1L);
#endif
}

static void stop(void *resource) {
    Exchange *exchange = resource;
    if (exchange->easy) {
        curl()->curl_multi_remove_handle(exchange->transfers->multi, exchange->easy);
        curl()->curl_easy_cleanup(exchange->easy);
        exchange->easy = NULL;
    }
}

static Transfer *finish(Exchange *exchange, Text failure) {
    Transfer *transfer = &exchange->transfer;
    if (failure.length && exchange->proxy.length) {
        Text shown = url_for_display(transfer->arena, exchange->proxy);
        failure = text_replace(transfer->arena, failure, exchange->proxy, shown);
        failure =
            text_format(transfer->arena, "%.*s (through the proxy %.*s)", TEXT_ARG(failure), TEXT_ARG(shown));
    }
    transfer->finished = true;
    transfer->response.failure = failure;
    transfer->response.headers = buffer_text(&exchange->headers);
    stop(exchange);
    return transfer;
}

static void start_library(void) {
    curl()->curl_global_init(CURL_GLOBAL_DEFAULT);
}

Transfer *transfer_start(Transfers *transfers, Arena *arena, const HttpRequest *request) {
    static const HttpTransport usual = {0};
    const HttpTransport *transport = request->transport ? request->transport : &usual;
    Exchange *exchange = ARENA_NEW(arena, Exchange);
    exchange->transfer = (Transfer){.arena = arena, .body = {.arena = arena}};
    exchange->transfers = transfers;
    exchange->request = request;
    exchange->headers.arena = arena;

    Url url;
    if (!url_parse(request->url, &url) || !text_among(text_lower(arena, url.scheme), "http https")) {
        return finish(exchange, TEXT("not a valid http or https URL"));
    }
    for (size_t index = 0; index < request->headers.count; index++) {
        if (!http_header_is_safe(request->headers.items[index])) {
            return finish(exchange, TEXT("a header or credential holds a control character"));
        }
    }
    Text proxy = text_or(transport->proxy, proxy_from_environment(&url));
    exchange->proxy = proxy.length ? proxy_normalize(arena, proxy) : proxy;
    if (proxy.length && !exchange->proxy.length) {
        return finish(exchange, TEXT("the proxy is not a valid http, https or socks5 URL"));
    }

    if (!transfers->multi) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, start_library);
        transfers->multi = curl()->curl_multi_init();
        (curl()->curl_multi_setopt)(transfers->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    }
    exchange->easy = curl()->curl_easy_init();
    arena_defer(arena, stop, exchange);
    set_behaviour(exchange);
    set_trust(exchange, transport);
    set_url(exchange, &url, transport->server_name);
    set_message(exchange);
    if (curl()->curl_multi_add_handle(transfers->multi, exchange->easy) != CURLM_OK) {
        return finish(exchange, TEXT("libcurl could not start the request"));
    }
    return &exchange->transfer;
}

void transfer_time_out(Transfer *transfer, Milliseconds waited) {
    Exchange *exchange = (Exchange *)transfer;
    const char *missing = "connection";
    if (transfer->response.sends) {
        missing = transfer->response.status ? "whole answer" : "answer";
        sockets_break_silent(&exchange->transfers->sockets, exchange->local_port,
                             clock_steady() - exchange->sent_at);
    }
    Text duration = duration_format(transfer->arena, waited);
    finish(exchange, text_format(transfer->arena, "no %s within %.*s", missing, TEXT_ARG(duration)));
}

static void conclude(Exchange *exchange, CURLcode result) {
    Transfer *transfer = &exchange->transfer;
    char *redirect = NULL;
    GET(exchange->easy, CURLINFO_REDIRECT_URL, &redirect);
    transfer->redirect = redirect ? text_copy(transfer->arena, text_of(redirect)) : (Text){0};
    transfer->response.untrusted = result == CURLE_PEER_FAILED_VERIFICATION;
    transfer->response.not_tls = result == CURLE_SSL_CONNECT_ERROR;
    Text failure = {0};
    if (exchange->too_large) {
        failure = TEXT("the answer is too large");
    } else if (result != CURLE_OK) {
        failure = text_or(text_of(exchange->fault), text_of(curl()->curl_easy_strerror(result)));
    } else if (!transfer->response.status) {
        failure = TEXT("the connection closed with no answer");
    }
    finish(exchange, failure.length ? text_copy(transfer->arena, failure) : failure);
}

void transfers_advance(Transfers *transfers) {
    if (!transfers->multi) {
        return;
    }
    int count = 0;
    curl()->curl_multi_perform(transfers->multi, &count);
    for (;;) {
        CURLMsg *message = curl()->curl_multi_info_read(transfers->multi, &count);
        if (!message) {
            return;
        }
        char *exchange = NULL;
        GET(message->easy_handle, CURLINFO_PRIVATE, &exchange);
        conclude((Exchange *)exchange, message->data.result);
    }
}

void transfers_sleep(Transfers *transfers, Milliseconds timeout) {
    int bounded = timeout < INT_MAX ? (int)timeout : INT_MAX;
    if (!transfers->multi) {
        poll(NULL, 0, bounded);
        return;
    }
    // libcurl 7.88 can keep the end of an HTTP/2 answer in its buffer and sleep on the empty socket. So the
    // first sleep after any traffic is short, and each further one longer.
    int nap = 1 << transfers->quiet_sleeps;
    int active = 0;
    curl()->curl_multi_poll(transfers->multi, NULL, 0, nap < bounded ? nap : bounded, &active);
    transfers->quiet_sleeps =
        active ? 0 : transfers->quiet_sleeps + (transfers->quiet_sleeps < MOST_QUIET_SLEEPS);
}
