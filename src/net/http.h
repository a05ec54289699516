// Many HTTP requests at once, on one thread. Callbacks run inside http_poll and may start more requests.
#pragma once

#include "base/clock.h"
#include "base/error.h"

typedef struct Http Http;
typedef struct HttpCall HttpCall;

// How to reach a server. It must outlive its requests.
typedef struct HttpTransport {
    Text authorities; // PEM; empty means the system's
    Text certificate; // PEM
    Text key;         // PEM
    Text server_name; // to verify and send in place of the URL's host
    Text proxy;       // empty means the proxy variables
    bool insecure;
    bool trust_system; // as well as `authorities`
} HttpTransport;

typedef struct HttpResponse {
    int status;   // 0 where no answer came
    Text failure; // why none came, or why the body is cut short
    Text headers;
    Text body;
    unsigned sends;   // times it went out: 0 with no connection, more than 1 where a kept one was dead
    bool multiplexed; // HTTP/2
    bool untrusted;   // the server's certificate did not verify
    bool not_tls;     // something answered, but the TLS handshake failed
    bool elsewhere;   // a redirect led to another origin
} HttpResponse;

// A body too large for memory, in either direction. These run inside libcurl: they must not use the Http.
typedef struct HttpStream {
    // Takes the body of a 2xx answer. False fails the request.
    bool (*write)(int status, Text chunk, void *context);
    // Gives the request's body, of `size` bytes, any part of which may be asked for again.
    bool (*read)(uint64_t offset, char *bytes, size_t count, void *context);
    uint64_t size;
    void *context;
} HttpStream;

typedef struct HttpRequest {
    const char *method; // NULL is GET
    Text url;
    Texts headers; // "Name: value"
    Text body;
    const HttpTransport *transport; // NULL is the default
    Milliseconds timeout;           // 0 is none
    Milliseconds connect_timeout;   // to look the host up, connect and shake hands; 0 is 10 seconds
    size_t body_limit;              // 0 is LIMIT_FILE_BYTES
    bool plain_http2;               // HTTP/2 from the first byte, with no TLS, as gRPC has it
    bool follow_redirects;          // credentials stay with the first host
    bool compress;                  // accept gzip, and undo it
    HttpStream stream;
    // If set, gets the body of a 2xx answer as it arrives.
    void (*receive)(Text chunk, void *context);
    // The response lives until this returns.
    void (*done)(const HttpResponse *response, void *context);
    void *context;
} HttpRequest;

// Closed when the arena is freed.
Http *http_new(Arena *arena);

// Copies the request. The handle is valid until `done` is called or it is cancelled.
HttpCall *http_start(Http *http, const HttpRequest *request);

// No callback follows. May be called from a callback.
void http_cancel(Http *http, HttpCall *call);

// Makes progress, sleeping up to `timeout` if there is none to make. A signal ends the sleep.
void http_poll(Http *http, Milliseconds timeout);

// One request, to its end; `done` is not used. Fails only where no whole answer came.
bool http_fetch(Arena *arena, Http *http, const HttpRequest *request, HttpResponse *response, Error *error);

// The first header of this name, or the empty Text.
Text http_header(const HttpResponse *response, const char *name);

// Moves the next header of this name out of `headers`; false once there is none.
bool http_next_header(Text *headers, const char *name, Text *value);

// Leaves out what is for one server alone: the client's certificate, and the name to verify.
HttpTransport http_transport_for_others(const HttpTransport *transport);

// Whether the text has no control character, with which it could end a header and start another.
bool http_header_is_safe(Text text);

// Percent-encodes a path segment or a query value.
Text http_escape(Arena *arena, Text text);
