#include "net/server.h"

#include "base/codec.h"
#include "base/library.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <unistd.h>

// clang-format off
#define FUNCTIONS(X) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_run_wait) X(MHD_lookup_connection_value) \
    X(MHD_create_response_from_buffer) X(MHD_add_response_header) X(MHD_queue_response) X(MHD_destroy_response)
// clang-format on
LIBRARY(microhttpd, "libmicrohttpd.so.12", FUNCTIONS)

enum {
    TOKEN_BYTES = 16,
    MOST_CONNECTIONS = 256,
    IDLE_SECONDS = 60
};

struct Server {
    ServerOptions options;
    const char *policy;
    Text token;
    Text url;
    struct MHD_Daemon *daemon;
};

static Text look_up(const ServerRequest *request, enum MHD_ValueKind kind, const char *name) {
    return text_of(microhttpd()->MHD_lookup_connection_value(request->connection, kind, name));
}

Text server_parameter(const ServerRequest *request, const char *name) {
    return look_up(request, MHD_GET_ARGUMENT_KIND, name);
}

ServerAnswer server_refusal(unsigned status, Text reason) {
    return (ServerAnswer){status, "text/plain; charset=utf-8", reason};
}

// With any port, since a tunnel's may differ from ours.
static bool is_loopback(Text host) {
    size_t colon = text_find_last(host, TEXT(":"));
    int64_t port = 0;
    if (colon != TEXT_NOT_FOUND && text_to_integer(text_from(host, colon + 1), &port)) {
        host = text_slice(host, 0, colon);
    }
    return text_is(host, "127.0.0.1") || text_is(host, "[::1]") || text_equal_fold(host, TEXT("localhost"));
}

// Digests are compared, so that the time taken says nothing of the token.
static bool has_token(const Server *server, const ServerRequest *request) {
    return text_equal(sha256_hex(request->arena, server_parameter(request, "token")),
                      sha256_hex(request->arena, server->token));
}

static ServerAnswer answer_to(const Server *server, const ServerRequest *request, bool only_reads) {
    if (!is_loopback(look_up(request, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST))) {
        return server_refusal(MHD_HTTP_FORBIDDEN, TEXT("refit ui answers only as 127.0.0.1 or localhost.\n"));
    }
    if (!has_token(server, request)) {
        return server_refusal(MHD_HTTP_FORBIDDEN,
                              TEXT("Open the whole address that refit ui printed, with its token.\n"));
    }
    if (!only_reads) {
        return server_refusal(MHD_HTTP_METHOD_NOT_ALLOWED, TEXT("refit ui is read-only.\n"));
    }
    return server->options.answer(request, server->options.context);
}

static enum MHD_Result send_answer(const Server *server, struct MHD_Connection *connection,
                                   ServerAnswer answer) {
    struct MHD_Response *response = microhttpd()->MHD_create_response_from_buffer(
        answer.body.length, (void *)text_data(answer.body), MHD_RESPMEM_MUST_COPY);
    if (!response) {
        return MHD_NO;
    }
    const char *const headers[][2] = {
        {"Content-Type", answer.content_type},
        {"Content-Security-Policy", server->policy},
        {"Allow", "GET, HEAD"},
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
    };
    bool is_whole = true;
    for (size_t index = 0; is_whole && index < COUNT_OF(headers); index++) {
        is_whole = microhttpd()->MHD_add_response_header(response, headers[index][0], headers[index][1]);
    }
    enum MHD_Result result =
        is_whole ? microhttpd()->MHD_queue_response(connection, answer.status, response) : MHD_NO;
    microhttpd()->MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_length, void **state) {
    (void)version;
    (void)body;
    bool only_reads = text_among(text_of(method), "GET HEAD");
    // An answer at the first call, which brings the headers, would end the connection.
    if (only_reads && (!*state || *body_length)) {
        *state = context;
        return *body_length ? MHD_NO : MHD_YES;
    }
    SCRATCH(arena);
    ServerRequest request = {arena, text_of(path), connection};
    return send_answer(context, connection, answer_to(context, &request, only_reads));
}

// Gives the socket or -1, and sets the port to the one that was taken.
static int listen_on_loopback(uint16_t *port, Error *error) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof(address);
    const int on = 1;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &length) == 0) {
        *port = ntohs(address.sin_port);
        return listener;
    }
    error_set(error, "cannot listen on 127.0.0.1:%u: %s", *port, strerror(errno));
    if (listener >= 0) {
        close(listener);
    }
    return -1;
}

static void stop(void *daemon) {
    microhttpd()->MHD_stop_daemon(daemon);
}

Server *server_start(Arena *arena, const ServerOptions *options, Error *error) {
    Server *server = ARENA_NEW(arena, Server);
    *server = (Server){.options = *options,
                       .policy = text_string(arena, options->policy),
                       .token = hex_encode(arena, random_bytes(arena, TOKEN_BYTES))};
    int listener = listen_on_loopback(&server->options.port, error);
    if (listener < 0) {
        return NULL;
    }
    server->daemon = microhttpd()->MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon) {
        error_set(error, "cannot start the web server");
        return NULL;
    }
    arena_defer(arena, stop, server->daemon);
    server->url =
        text_format(arena, "http://127.0.0.1:%u/?token=%s", server->options.port, server->token.data);
    return server;
}

Text server_url(const Server *server) {
    return server->url;
}

void server_poll(Server *server, Milliseconds timeout) {
    microhttpd()->MHD_run_wait(server->daemon, (int32_t)timeout);
}
