#include "net/api_queue.h"

#include "net/api_answer.h"

#include <stdlib.h>

// Requests in flight. The server allows 100 streams on a connection, and watches need some of them.
// On HTTP/1.1 each is a connection.
#define MULTIPLEXED_WINDOW 48
#define PLAIN_WINDOW 16

#define USUAL_TIMEOUT SECONDS(75)
#define URGENT_TIMEOUT SECONDS(4)
#define USUAL_PATIENCE SECONDS(30)
#define THROTTLED_PATIENCE SECONDS(120)
#define DOUBTFUL_TRIES 3
#define LOGIN_TRIES 4
#define FIRST_BACKOFF 100
#define LONGEST_BACKOFF SECONDS(3)
#define HELD_PAUSE 50
// Failures further apart than this are not one outage.
#define OUTAGE_GAP SECONDS(20)

#define METADATA_ONLY "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

struct ApiJob {
    TAILQ_ENTRY(ApiJob) link;
    ApiJobs *list;
    Arena *arena;
    Api *api;
    ApiRequest request;
    ApiManner manner;
    HttpCall *call;
    Milliseconds due;
    Milliseconds sent_at;
    Milliseconds first_failure;
    unsigned failures;
    unsigned logins;
    unsigned generation; // of the credentials that were sent
    bool repeated;
    bool received;
};

static bool takes_slot(const ApiJob *job) {
    return !job->request.urgent && !job->manner.receive;
}

static bool is_counted(const ApiJob *job) {
    return takes_slot(job) && !job->manner.background;
}

// A job that pauses keeps its slot, so a server in trouble gets no more than a window of requests.
static void move_to(ApiJob *job, ApiJobs *list) {
    Api *api = job->api;
    if (job->list) {
        TAILQ_REMOVE(job->list, job, link);
        api->slots_taken -= job->list == &api->active && takes_slot(job);
        api->counted -= is_counted(job);
    }
    job->list = list;
    if (list) {
        TAILQ_INSERT_TAIL(list, job, link);
        api->slots_taken += list == &api->active && takes_slot(job);
        api->counted += is_counted(job);
    }
}

static const char *copy_string(Arena *arena, const char *string) {
    return string ? text_string(arena, text_of(string)) : NULL;
}

ApiJob *api_queue_add(Api *api, const ApiRequest *request, ApiManner manner) {
    Arena *arena = arena_new();
    ApiJob *job = ARENA_NEW(arena, ApiJob);
    *job = (ApiJob){.arena = arena, .api = api, .request = *request, .manner = manner};
    job->request.method = copy_string(arena, request->method);
    job->request.content_type = copy_string(arena, request->content_type);
    job->request.accept = copy_string(arena, request->accept);
    job->request.path = text_copy(arena, request->path);
    job->request.body = text_copy(arena, request->body);
    job->due = manner.delay ? clock_steady() + manner.delay : 0;
    move_to(job, takes_slot(job) && !manner.delay ? &api->queued : &api->active);
    return job;
}

static void detach(ApiJob *job) {
    if (job->call) {
        http_cancel(job->api->http, job->call);
    }
    move_to(job, NULL);
}

void api_queue_cancel(ApiJob *job) {
    detach(job);
    if (job->manner.cancelled) {
        job->manner.cancelled(job->request.context);
    }
    arena_free(job->arena);
}

void api_queue_clear(Api *api) {
    ApiJobs *lists[] = {&api->active, &api->held, &api->queued};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        while (!TAILQ_EMPTY(lists[index])) {
            api_queue_cancel(TAILQ_FIRST(lists[index]));
        }
    }
}

static void deliver(ApiJob *job, ApiResponse response) {
    detach(job);
    response.repeated = job->repeated;
    if (job->request.done) {
        job->request.done(&response, job->request.context);
    }
    arena_free(job->arena);
}

static Arena *response_arena(const ApiJob *job) {
    return job->request.arena ? job->request.arena : job->arena;
}

// Answers the chosen jobs with status 0. They are set aside first, since callbacks may add and cancel jobs.
static void fail_jobs(Api *api, bool (*chosen)(const ApiJob *job), Text message) {
    ApiJobs doomed = TAILQ_HEAD_INITIALIZER(doomed);
    ApiJobs *lists[] = {&api->active, &api->held, &api->queued};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        ApiJob *next = NULL;
        for (ApiJob *job = TAILQ_FIRST(lists[index]); job; job = next) {
            next = TAILQ_NEXT(job, link);
            if (chosen(job)) {
                move_to(job, &doomed);
            }
        }
    }
    while (!TAILQ_EMPTY(&doomed)) {
        ApiJob *job = TAILQ_FIRST(&doomed);
        job->repeated |= job->call && job->api->reached;
        deliver(job, (ApiResponse){.message = text_copy(response_arena(job), message)});
    }
}

static bool is_guarded_and_waiting(const ApiJob *job) {
    return job->request.may_send && !job->call;
}

void api_drop_guarded(Api *api) {
    fail_jobs(api, is_guarded_and_waiting, TEXT("not sent, because the run was stopped"));
}

Milliseconds api_backoff(unsigned failures) {
    Milliseconds pause = FIRST_BACKOFF;
    for (unsigned count = 1; count < failures && pause < LONGEST_BACKOFF; count++) {
        pause *= 2;
    }
    return pause + random() % (pause / 4);
}

// The server stamped the answer between our sending and now, in whole seconds. We keep to our own clock
// for as long as that is possible.
static void follow_clock(Api *api, const ApiJob *job, Milliseconds date) {
    Milliseconds least = date - clock_steady();
    Milliseconds most = date + SECONDS(1) - job->sent_at;
    if (date && api->clock_offset < least) {
        api->clock_offset = least;
    } else if (date && api->clock_offset > most) {
        api->clock_offset = most;
    }
}

static void note_answer(ApiJob *job, const HttpResponse *answer, Prospect prospect) {
    Api *api = job->api;
    Milliseconds now = clock_steady();
    if (answer->status) {
        api->reached = true;
        api->multiplexed = answer->multiplexed;
        api->heard_at = answer->failure.length ? api->heard_at : now;
        follow_clock(api, job, api_answer_date(answer));
    }
    if (answer->status && answer->status != 401 && !job->received) {
        credentials_accepted(&api->credentials, job->generation);
    }
    if (prospect != PROSPECT_PASSING) {
        api->failing_since = 0;
        return;
    }
    if (!api->failing_since || now - api->failed_at > OUTAGE_GAP + (now - job->sent_at)) {
        api->failing_since = now;
    }
    api->failed_at = now;
}

static bool is_hopeless(const Api *api) {
    return !api->reached || api_outage(api) >= USUAL_PATIENCE;
}

static bool is_worth_retrying(const ApiJob *job, Prospect prospect, Milliseconds pause) {
    Milliseconds waited = clock_steady() - job->first_failure;
    Milliseconds patience = job->request.patience ? job->request.patience : USUAL_PATIENCE;
    switch (prospect) {
    case PROSPECT_THROTTLED:
        return waited + pause < THROTTLED_PATIENCE;
    case PROSPECT_DOUBTFUL:
        return job->failures < DOUBTFUL_TRIES && waited + pause < patience;
    case PROSPECT_PASSING:
        // A server that has never answered is most likely not there, but its first connection may have been
        // cut.
        return job->api->reached
                   ? !is_hopeless(job->api) && waited < patience
                   : job->failures < DOUBTFUL_TRIES && clock_steady() - job->sent_at < URGENT_TIMEOUT;
    default:
        return false;
    }
}

static bool plan_retry(ApiJob *job, const HttpResponse *answer, Prospect prospect) {
    if (answer->status == 401) {
        job->due = 0;
        return ++job->logins < LOGIN_TRIES && credentials_refused(&job->api->credentials, job->generation);
    }
    if (prospect == PROSPECT_FINAL || job->request.urgent || job->received) {
        return false;
    }
    job->first_failure = job->failures++ ? job->first_failure : clock_steady();
    Milliseconds asked = api_answer_pause(answer);
    Milliseconds pause = asked ? asked + api_backoff(1) : api_backoff(job->failures);
    job->due = clock_steady() + pause;
    return is_worth_retrying(job, prospect, pause);
}

// A gateway may quote the request's headers in its error.
static Text without_credentials(Arena *arena, const Api *api, Text message) {
    Text scheme;
    Text secret;
    text_cut(api->credentials.authorization, TEXT(" "), &scheme, &secret);
    const size_t shortest_secret = 8;
    return secret.length >= shortest_secret && text_contains(message, secret)
               ? text_replace(arena, message, secret, TEXT("[redacted]"))
               : message;
}

static void on_answer(const HttpResponse *answer, void *context) {
    ApiJob *job = context;
    Api *api = job->api;
    job->call = NULL;
    job->repeated |= answer->sends > 1;
    ApiResponse response = api_answer_read(response_arena(job), answer);
    response.message = without_credentials(response_arena(job), api, response.message);
    Prospect prospect = api_answer_prospect(&response);
    note_answer(job, answer, prospect);
    bool may_have_run = answer->sends && (prospect == PROSPECT_PASSING || prospect == PROSPECT_DOUBTFUL);
    if (plan_retry(job, answer, prospect)) {
        job->repeated |= may_have_run;
        return;
    }
    job->repeated |= may_have_run && !response.status;
    // Each of thousands of queued requests must not find out by itself that the server is gone.
    bool gone = !response.status && takes_slot(job) && is_hopeless(api);
    deliver(job, response);
    if (gone) {
        fail_jobs(api, takes_slot, answer->failure);
    }
}

static void on_chunk(Text chunk, void *context) {
    ApiJob *job = context;
    job->received = true;
    job->api->reached = true;
    job->api->heard_at = clock_steady();
    job->api->failing_since = 0;
    job->manner.receive(chunk, job->request.context);
}

static Texts make_headers(Arena *arena, const ApiJob *job) {
    const ApiRequest *request = &job->request;
    const Api *api = job->api;
    Texts headers = {0};
    const char *usual = request->metadata_only ? METADATA_ONLY : "application/json, */*";
    VECTOR_PUSH(arena, &headers, text_format(arena, "Accept: %s", request->accept ? request->accept : usual));
    if (request->body.length) {
        const char *type = request->content_type ? request->content_type : "application/json";
        VECTOR_PUSH(arena, &headers, text_format(arena, "Content-Type: %s", type));
    }
    Text authorization = api->credentials.authorization;
    if (authorization.length) {
        VECTOR_PUSH(arena, &headers, text_format(arena, "Authorization: %.*s", TEXT_ARG(authorization)));
    }
    for (size_t index = 0; index < api->config.impersonation.count; index++) {
        VECTOR_PUSH(arena, &headers, api->config.impersonation.items[index]);
    }
    return headers;
}

static Milliseconds timeout_of(const ApiJob *job) {
    if (job->request.timeout || job->manner.receive) {
        return job->request.timeout;
    }
    return job->request.urgent ? URGENT_TIMEOUT : USUAL_TIMEOUT;
}

// Says whether the job went out; otherwise a callback may have run.
static bool send_job(ApiJob *job) {
    Api *api = job->api;
    bool prepared = credentials_prepare(&api->credentials);
    if (job->request.may_send && !job->request.may_send(job->request.context)) {
        move_to(job, &api->held);
        return true;
    }
    job->sent_at = clock_steady();
    if (!prepared) {
        on_answer(&(HttpResponse){.failure = api->credentials.failure}, job);
        return false;
    }
    SCRATCH(scratch);
    job->generation = api->credentials.generation;
    HttpRequest request = {
        .method = job->request.method,
        .url = text_format(scratch, "%.*s%.*s", TEXT_ARG(api->config.server), TEXT_ARG(job->request.path)),
        .headers = make_headers(scratch, job),
        .body = job->request.body,
        .transport = api->credentials.transport,
        .timeout = timeout_of(job),
        .compress = api->compress && !job->manner.receive,
        .receive = job->manner.receive ? on_chunk : NULL,
        .done = on_answer,
        .context = job,
    };
    job->call = http_start(api->http, &request);
    return true;
}

// Puts held jobs back at the front of the queue, in their order, to be asked again.
static void release_held(Api *api) {
    while (!TAILQ_EMPTY(&api->held)) {
        ApiJob *job = TAILQ_LAST(&api->held, ApiJobs);
        move_to(job, takes_slot(job) ? &api->queued : &api->active);
        TAILQ_REMOVE(job->list, job, link);
        TAILQ_INSERT_HEAD(job->list, job, link);
    }
}

Milliseconds api_queue_advance(Api *api) {
    Milliseconds now = clock_steady();
    if (TAILQ_EMPTY(&api->held) || now >= api->held_at + HELD_PAUSE) {
        release_held(api);
        api->held_at = now;
    }
    if (TAILQ_EMPTY(&api->active)) {
        api->heard_at = now;
    }
    Milliseconds wait = INT64_MAX;
    ApiJob *next = NULL;
    for (ApiJob *job = TAILQ_FIRST(&api->active); job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (!job->call && job->due > now) {
            wait = job->due - now < wait ? job->due - now : wait;
        } else if (!job->call && !send_job(job)) {
            return 0;
        }
    }
    size_t window = api->multiplexed ? MULTIPLEXED_WINDOW : PLAIN_WINDOW;
    while (!TAILQ_EMPTY(&api->queued) && api->slots_taken < window) {
        ApiJob *job = TAILQ_FIRST(&api->queued);
        move_to(job, &api->active);
        if (!send_job(job)) {
            return 0;
        }
    }
    return TAILQ_EMPTY(&api->held) || wait < HELD_PAUSE ? wait : HELD_PAUSE;
}
