#include "net/http.h"

#include "net/transfer.h"
#include "net/url.h"

#include <ctype.h>
#include <sys/queue.h>

#define CONNECT_TIMEOUT SECONDS(10)
#define REDIRECT_LIMIT 10
#define NEVER INT64_MAX

struct HttpCall {
    TAILQ_ENTRY(HttpCall) link;
    Arena *arena;
    HttpRequest request;
    Transfer *transfer;
    Milliseconds started;
    Milliseconds hop_started;
    unsigned redirects;
    uint64_t turn; // the last in which it was attended to
    bool elsewhere;
    bool in_callback;
    bool over;
};

struct Http {
    Transfers *transfers;
    TAILQ_HEAD(, HttpCall) calls;
    uint64_t turn;
};

static void cancel_all(void *resource) {
    Http *http = resource;
    while (!TAILQ_EMPTY(&http->calls)) {
        http_cancel(http, TAILQ_FIRST(&http->calls));
    }
}

Http *http_new(Arena *arena) {
    Http *http = ARENA_NEW(arena, Http);
    http->transfers = transfers_new(arena);
    TAILQ_INIT(&http->calls);
    arena_defer(arena, cancel_all, http);
    return http;
}

HttpCall *http_start(Http *http, const HttpRequest *request) {
    Arena *arena = arena_new();
    HttpCall *call = ARENA_NEW(arena, HttpCall);
    call->arena = arena;
    call->request = *request;
    call->request.method = request->method ? text_string(arena, text_of(request->method)) : NULL;
    call->request.url = text_copy(arena, request->url);
    call->request.body = text_copy(arena, request->body);
    call->request.headers = (Texts){0};
    for (size_t index = 0; index < request->headers.count; index++) {
        VECTOR_PUSH(arena, &call->request.headers, text_copy(arena, request->headers.items[index]));
    }
    call->started = clock_steady();
    call->hop_started = call->started;
    call->turn = http->turn;
    call->transfer = transfer_start(http->transfers, arena, &call->request);
    TAILQ_INSERT_TAIL(&http->calls, call, link);
    return call;
}

void http_cancel(Http *http, HttpCall *call) {
    if (!call->over) {
        call->over = true;
        TAILQ_REMOVE(&http->calls, call, link);
    }
    if (!call->in_callback) {
        arena_free(call->arena);
    }
}

// libcurl's own timeouts do not run while a request waits for a connection that another is making.
static Milliseconds deadline_of(const HttpCall *call) {
    const HttpRequest *request = &call->request;
    Milliseconds deadline = request->timeout ? call->started + request->timeout : NEVER;
    if (call->transfer->response.sends) {
        return deadline;
    }
    Milliseconds connected =
        call->hop_started + (request->connect_timeout ? request->connect_timeout : CONNECT_TIMEOUT);
    return connected < deadline ? connected : deadline;
}

HttpTransport http_transport_for_others(const HttpTransport *transport) {
    HttpTransport others = *transport;
    others.certificate = (Text){0};
    others.key = (Text){0};
    others.server_name = (Text){0};
    return others;
}

static void leave_credentials_behind(HttpCall *call) {
    call->elsewhere = true;
    HttpRequest *request = &call->request;
    size_t kept = 0;
    for (size_t index = 0; index < request->headers.count; index++) {
        Text header = request->headers.items[index];
        if (text_starts_with(header, TEXT("Accept:")) || text_starts_with(header, TEXT("Range:"))) {
            request->headers.items[kept++] = header;
        }
    }
    request->headers.count = kept;
    if (request->transport) {
        HttpTransport *transport = ARENA_NEW(call->arena, HttpTransport);
        *transport = http_transport_for_others(request->transport);
        request->transport = transport;
    }
}

// Followed here, not by libcurl, so that each host gets its own proxy and none gets another's credentials.
static bool follow_redirect(Http *http, HttpCall *call) {
    Transfer *transfer = call->transfer;
    Url origin;
    Url target;
    if (!call->request.follow_redirects || !url_parse(transfer->redirect, &target) ||
        !url_parse(call->request.url, &origin)) {
        return false;
    }
    if (++call->redirects > REDIRECT_LIMIT) {
        transfer->response.failure = TEXT("too many redirects");
        return false;
    }
    if (!url_same_origin(&origin, &target)) {
        // A body may hold credentials too.
        if (call->request.body.length || call->request.stream.read) {
            return false;
        }
        leave_credentials_behind(call);
    }
    call->request.url = transfer->redirect;
    call->hop_started = clock_steady();
    call->transfer = transfer_start(http->transfers, call->arena, &call->request);
    return true;
}

// Runs the callbacks that are due.
static void attend(Http *http, HttpCall *call) {
    Transfer *transfer = call->transfer;
    const HttpRequest *request = &call->request;
    if (!transfer->finished && clock_steady() >= deadline_of(call)) {
        transfer_time_out(transfer, clock_steady() - call->started);
    }
    if (transfer->finished && follow_redirect(http, call)) {
        return;
    }
    bool has_chunk = request->receive && transfer->response.status / 100 == 2 && transfer->body.length;
    bool finished = transfer->finished;
    call->in_callback = true;
    if (has_chunk) {
        request->receive(buffer_text(&transfer->body), request->context);
        transfer->body.length = 0;
    }
    if (finished && !call->over) {
        http_cancel(http, call);
        transfer->response.body = buffer_text(&transfer->body);
        transfer->response.elsewhere = call->elsewhere;
        request->done(&transfer->response, request->context);
    }
    call->in_callback = false;
    if (call->over) {
        arena_free(call->arena);
    }
}

static void take_turn(Http *http) {
    transfers_advance(http->transfers);
    // A callback may cancel any call, so each is moved to the back rather than walked past.
    uint64_t turn = ++http->turn;
    while (!TAILQ_EMPTY(&http->calls) && TAILQ_FIRST(&http->calls)->turn < turn) {
        HttpCall *call = TAILQ_FIRST(&http->calls);
        call->turn = turn;
        TAILQ_REMOVE(&http->calls, call, link);
        TAILQ_INSERT_TAIL(&http->calls, call, link);
        attend(http, call);
    }
}

void http_poll(Http *http, Milliseconds timeout) {
    // libcurl itself cuts the sleep short where it has work to do, such as a new request.
    Milliseconds now = clock_steady();
    for (HttpCall *call = TAILQ_FIRST(&http->calls); call; call = TAILQ_NEXT(call, link)) {
        Milliseconds left = call->transfer->finished ? 0 : deadline_of(call) - now;
        timeout = left < timeout ? left : timeout;
    }
    if (timeout > 0) {
        transfers_sleep(http->transfers, timeout);
    }
    take_turn(http);
}

typedef struct Fetch {
    Arena *arena;
    const HttpRequest *request;
    HttpResponse response;
    bool done;
} Fetch;

static void pass_chunk(Text chunk, void *context) {
    const Fetch *fetch = context;
    fetch->request->receive(chunk, fetch->request->context);
}

static void keep_response(const HttpResponse *response, void *context) {
    Fetch *fetch = context;
    fetch->response = *response;
    fetch->response.failure = text_copy(fetch->arena, response->failure);
    fetch->response.headers = text_copy(fetch->arena, response->headers);
    fetch->response.body = text_copy(fetch->arena, response->body);
    fetch->done = true;
}

bool http_fetch(Arena *arena, Http *http, const HttpRequest *request, HttpResponse *response, Error *error) {
    Fetch fetch = {.arena = arena, .request = request};
    HttpRequest own = *request;
    own.receive = request->receive ? pass_chunk : NULL;
    own.done = keep_response;
    own.context = &fetch;
    http_start(http, &own);
    while (!fetch.done) {
        http_poll(http, SECONDS(1));
    }
    *response = fetch.response;
    if (response->failure.length) {
        Text url = url_for_display(arena, request->url);
        return error_set(error, "cannot fetch %.*s: %.*s", TEXT_ARG(url), TEXT_ARG(response->failure));
    }
    return true;
}

bool http_next_header(Text *headers, const char *name, Text *value) {
    Text line;
    while (text_next(headers, '\n', &line)) {
        Text key;
        Text content;
        if (text_cut(line, TEXT(":"), &key, &content) && text_equal_fold(key, text_of(name))) {
            *value = text_trim(content);
            return true;
        }
    }
    return false;
}

Text http_header(const HttpResponse *response, const char *name) {
    Text headers = response->headers;
    Text value = {0};
    http_next_header(&headers, name, &value);
    return value;
}

bool http_header_is_safe(Text text) {
    for (size_t index = 0; index < text.length; index++) {
        if (iscntrl((unsigned char)text.data[index])) {
            return false;
        }
    }
    return true;
}

Text http_escape(Arena *arena, Text text) {
    Buffer escaped = {.arena = arena};
    for (size_t index = 0; index < text.length; index++) {
        unsigned char byte = (unsigned char)text.data[index];
        if (isalnum(byte) || (byte && strchr("-._~", byte))) {
            buffer_add_byte(&escaped, (char)byte);
        } else {
            buffer_format(&escaped, "%%%02X", byte);
        }
    }
    return buffer_text(&escaped);
}
