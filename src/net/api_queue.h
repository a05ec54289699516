// The inside of an Api, for src/net alone: the queue of requests and their retries.
#pragma once

#include "net/credentials.h"

#include <sys/queue.h>

// One request, from when it is queued until it is answered.
typedef struct ApiJob ApiJob;
typedef TAILQ_HEAD(ApiJobs, ApiJob) ApiJobs;

typedef struct ApiTimer ApiTimer;

struct Api {
    Kubeconfig config;
    Credentials credentials;
    Http *http;
    bool compress;

    ApiJobs queued;
    ApiJobs held;       // their `may_send` said no
    ApiJobs active;     // in flight, or pausing before another try
    size_t counted;     // jobs that api_finish waits for
    size_t slots_taken; // active jobs that count against the window
    bool multiplexed;
    Milliseconds held_at;
    TAILQ_HEAD(, ApiTimer) timers;

    // Times are on the steady clock.
    bool reached;
    bool probing;
    Milliseconds probed_at; // when the last probe ended
    Milliseconds heard_at;
    Milliseconds failing_since; // 0 once anything gets through
    Milliseconds failed_at;
    Milliseconds clock_offset; // the server's time less the steady clock's
};

// What lists and watches need beyond an ApiRequest.
typedef struct ApiManner {
    bool background; // api_finish does not wait for it
    Milliseconds delay;
    // Makes it a stream: it takes no place in the window, has no timeout unless the request gives one,
    // and is not retried once any of the body has come.
    void (*receive)(Text chunk, void *context);
    void (*cancelled)(void *context); // to free what `done` would have
} ApiManner;

// The handle is valid until `done` is called or it is cancelled.
ApiJob *api_queue_add(Api *api, const ApiRequest *request, ApiManner manner);

// `done` is not called.
void api_queue_cancel(ApiJob *job);

// Sends what is due. Gives the time until more will be: 0 if a callback ran.
Milliseconds api_queue_advance(Api *api);

// Cancels everything.
void api_queue_clear(Api *api);

// Doubles from a tenth of a second to a few seconds, with jitter.
Milliseconds api_backoff(unsigned failures);
