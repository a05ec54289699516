// One exchange with one server, on libcurl. net/http.c adds deadlines, redirects and callbacks.
#pragma once

#include "base/buffer.h"
#include "net/http.h"

// The connections, and the transfers that share them. libcurl is loaded by the first transfer.
typedef struct Transfers Transfers;

typedef struct Transfer {
    Arena *arena; // holds the transfer, which stops when it is freed
    Buffer body;  // what has arrived; the owner may take it and set the length to 0
    bool finished;
    // The status and `sends` are kept current; the rest, but for the body, is set when it finishes.
    HttpResponse response;
    Text redirect; // the absolute URL that a 3xx answer points to
} Transfer;

// Must outlive its transfers.
Transfers *transfers_new(Arena *arena);

// The request must outlive the transfer. One that cannot be sent is finished at once, with its failure.
Transfer *transfer_start(Transfers *transfers, Arena *arena, const HttpRequest *request);

// Finishes it with a failure, and drops its connection if that has been silent since the request went out.
void transfer_time_out(Transfer *transfer, Milliseconds waited);

// Reads and writes what can be without waiting. No code of the owner's runs.
void transfers_advance(Transfers *transfers);

// Until there may be something to do, or a signal comes.
void transfers_sleep(Transfers *transfers, Milliseconds timeout);
