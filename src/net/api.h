// The Kubernetes API server. Requests are queued, many are in flight, and each is retried through 429,
// expired credentials and broken connections. Callbacks run inside api_poll and may send more.
#pragma once

#include "kube/discovery.h"
#include "net/http.h"

typedef struct Api Api;

// The connection flags, as in kubectl. All may be empty.
typedef struct ApiOptions {
    Text kubeconfig;
    // A kubeconfig's content, in place of any file. It comes from a cluster and not from the user, so it may
    // neither read files nor run programs.
    Text foreign_kubeconfig;
    Text context;
    Text namespace;
    Text server;
    Text token;
    Text as_user;
    Texts as_groups;
    Text as_uid;
    Text authority_file;
    Text server_name;
    bool insecure;
} ApiOptions;

// Reads the kubeconfig, or else the pod's service account; sends nothing. Closed when the arena is freed.
Api *api_open(Arena *arena, const ApiOptions *options, Error *error);

// -n, or else the context's, or else "default".
Text api_namespace(const Api *api);
Text api_server(const Api *api);

// The time by the server's clock, from the Date of its answers; ours until one has come.
Milliseconds api_time(const Api *api);

// For how long no request has got through; 0 while all is well. Watches go on trying in silence.
Milliseconds api_outage(const Api *api);

// What to do about a 401, for this user's kind of credentials.
Text api_login_advice(const Api *api);

typedef struct ApiResponse {
    int status;   // 0 where the server could not be reached, retries included
    Value *value; // the parsed body; NULL if it is not JSON or was discarded
    Text body;
    Text message;   // for a failure: the server's words, or the connection's fault
    Texts warnings; // from Warning headers
    bool repeated;  // an earlier try may have been carried out, though its answer was lost
} ApiResponse;

typedef void ApiDone(const ApiResponse *response, void *context);

#define API_APPLY_PATCH "application/apply-patch+yaml"
#define API_MERGE_PATCH "application/merge-patch+json"
#define API_JSON_PATCH "application/json-patch+json"

typedef struct ApiRequest {
    const char *method;       // NULL is GET
    Text path;                // with its query
    const char *content_type; // NULL is JSON
    Text body;
    Arena *arena;          // keeps the response; NULL means that it lives only until `done` returns
    bool metadata_only;    // asks for PartialObjectMetadata
    bool urgent;           // a heartbeat: skips the queue, has a short timeout and is not retried
    const char *accept;    // NULL is JSON
    Milliseconds timeout;  // of one try; 0 is a little over the server's own minute
    Milliseconds patience; // how long faults that may pass are retried; 0 is 30 seconds
    // If set, it is asked before every try, and the request stays queued while it says no.
    bool (*may_send)(void *context);
    ApiDone *done;
    void *context;
} ApiRequest;

static inline bool api_succeeded(const ApiResponse *response) {
    return response->status >= 200 && response->status < 300;
}

// Copies the request.
void api_send(Api *api, const ApiRequest *request);

// One turn of the loop, sleeping up to `timeout`.
void api_poll(Api *api, Milliseconds timeout);

// Polls for the whole of `duration`, whatever arrives.
void api_pause(Api *api, Milliseconds duration);

// Polls until every request and list is answered. Watches, streams and urgent requests do not count.
void api_finish(Api *api);

// Sends one request and polls until it is answered. Not for use inside a callback.
ApiResponse api_call(Api *api, Arena *arena, ApiRequest request);

// Calls `tick` from the loop every `interval`, until the arena `owner` is freed, which must happen first.
void api_every(Api *api, Arena *owner, Milliseconds interval, void (*tick)(void *context), void *context);

// Answers with status 0 every queued request that has a `may_send`: those that a stopped run must not send.
void api_drop_guarded(Api *api);

// The URL path of an object, or of a collection where `name` is empty. Both are escaped.
Text api_path(Arena *arena, const ApiKind *kind, Text namespace, Text name);
