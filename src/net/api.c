#include "net/api.h"

#include "base/buffer.h"
#include "net/api_queue.h"
#include "net/proxy.h"

// With requests in flight and nothing heard for this long, the connection is tested.
#define SILENCE SECONDS(8)
#define FIRST_SILENCE (SECONDS(1) / 10)
#define PROBE_TIMEOUT SECONDS(5)

struct ApiTimer {
    TAILQ_ENTRY(ApiTimer) link;
    Api *api;
    Milliseconds interval;
    Milliseconds due;
    void (*tick)(void *context);
    void *context;
};

static void close_api(void *api) {
    api_queue_clear(api);
}

Api *api_open(Arena *arena, const ApiOptions *options, Error *error) {
    Api *api = ARENA_NEW(arena, Api);
    Url url;
    if (!kubeconfig_load(arena, options, &api->config, error) || !url_parse(api->config.server, &url)) {
        return NULL;
    }
    api->credentials = (Credentials){.arena = arena, .config = &api->config};
    api->http = http_new(arena);
    // The server compresses only large answers, which on one machine costs more time than it saves.
    bool local = host_is_loopback(url.host) && !api->config.transport.proxy.length;
    api->compress = !api->config.disable_compression && !local;
    api->clock_offset = clock_now() - clock_steady();
    TAILQ_INIT(&api->queued);
    TAILQ_INIT(&api->held);
    TAILQ_INIT(&api->active);
    TAILQ_INIT(&api->timers);
    arena_defer(arena, close_api, api);
    return api;
}

Text api_namespace(const Api *api) {
    return api->config.namespace;
}

Text api_server(const Api *api) {
    return api->config.server;
}

Milliseconds api_time(const Api *api) {
    return clock_steady() + api->clock_offset;
}

Milliseconds api_outage(const Api *api) {
    return api->failing_since ? api->failed_at - api->failing_since + 1 : 0;
}

Text api_login_advice(const Api *api) {
    return credentials_advice(&api->credentials);
}

void api_send(Api *api, const ApiRequest *request) {
    api_queue_add(api, request, (ApiManner){0});
}

static void stop_timer(void *resource) {
    ApiTimer *timer = resource;
    TAILQ_REMOVE(&timer->api->timers, timer, link);
}

void api_every(Api *api, Arena *owner, Milliseconds interval, void (*tick)(void *context), void *context) {
    ApiTimer *timer = ARENA_NEW(owner, ApiTimer);
    *timer = (ApiTimer){
        .api = api, .interval = interval, .due = clock_steady() + interval, .tick = tick, .context = context};
    TAILQ_INSERT_TAIL(&api->timers, timer, link);
    arena_defer(owner, stop_timer, timer);
}

static ApiTimer *next_timer(const Api *api) {
    ApiTimer *earliest = TAILQ_FIRST(&api->timers);
    for (ApiTimer *timer = earliest; timer; timer = TAILQ_NEXT(timer, link)) {
        earliest = timer->due < earliest->due ? timer : earliest;
    }
    return earliest;
}

static void run_timers(Api *api) {
    Milliseconds now = clock_steady();
    for (ApiTimer *timer = next_timer(api); timer && timer->due <= now; timer = next_timer(api)) {
        timer->due = now + (timer->interval > 0 ? timer->interval : 1);
        timer->tick(timer->context);
    }
}

static void on_probe(const ApiResponse *response, void *context) {
    (void)response;
    Api *api = context;
    api->probing = false;
    api->heard_at = api->probed_at = clock_steady();
}

// Stands in for an HTTP/2 ping, which libcurl does not offer. A request that times out on a silent connection
// breaks it, and then the watches and requests on it start again on a new one.
// The first after any traffic comes early: libcurl 7.88 can hold an answer back until more bytes arrive.
static void probe_if_silent(Api *api) {
    Milliseconds patience = api->heard_at == api->probed_at ? SILENCE : FIRST_SILENCE;
    if (api->multiplexed && !api->probing && !TAILQ_EMPTY(&api->active) &&
        clock_steady() - api->heard_at > patience) {
        api->probing = true;
        api_send(api, &(ApiRequest){.path = TEXT("/version"),
                                    .urgent = true,
                                    .timeout = SILENCE - patience + PROBE_TIMEOUT,
                                    .done = on_probe,
                                    .context = api});
    }
}

static Milliseconds shorter(Milliseconds left, Milliseconds right) {
    return left < right ? left : right;
}

void api_poll(Api *api, Milliseconds timeout) {
    timeout = shorter(shorter(timeout, SECONDS(1)), api_queue_advance(api));
    const ApiTimer *timer = next_timer(api);
    http_poll(api->http, timer ? shorter(timeout, timer->due - clock_steady()) : timeout);
    run_timers(api);
    probe_if_silent(api);
}

void api_pause(Api *api, Milliseconds duration) {
    for (Milliseconds due = clock_steady() + duration; clock_steady() < due;) {
        api_poll(api, due - clock_steady());
    }
}

void api_finish(Api *api) {
    while (api->counted) {
        api_poll(api, SECONDS(1));
    }
}

typedef struct Call {
    ApiRequest request;
    ApiResponse response;
    bool answered;
} Call;

static bool ask_caller(void *context) {
    const Call *call = context;
    return call->request.may_send(call->request.context);
}

static void keep_response(const ApiResponse *response, void *context) {
    Call *call = context;
    call->response = *response;
    call->answered = true;
}

ApiResponse api_call(Api *api, Arena *arena, ApiRequest request) {
    Call call = {.request = request};
    request.arena = arena;
    request.may_send = request.may_send ? ask_caller : NULL;
    request.done = keep_response;
    request.context = &call;
    api_send(api, &request);
    while (!call.answered) {
        api_poll(api, SECONDS(1));
    }
    return call.response;
}

static void add_segment(Buffer *path, Text segment) {
    if (segment.length) {
        buffer_add_byte(path, '/');
        buffer_add(path, segment);
    }
}

Text api_path(Arena *arena, const ApiKind *kind, Text namespace, Text name) {
    SCRATCH(scratch);
    Buffer path = {.arena = scratch};
    add_segment(&path, kind->group.length ? TEXT("apis") : TEXT("api"));
    add_segment(&path, http_escape(scratch, kind->group));
    add_segment(&path, http_escape(scratch, kind->version));
    if (kind->namespaced && namespace.length) {
        add_segment(&path, TEXT("namespaces"));
        add_segment(&path, http_escape(scratch, namespace));
    }
    add_segment(&path, http_escape(scratch, kind->resource));
    add_segment(&path, http_escape(scratch, name));
    return text_copy(arena, buffer_text(&path));
}
