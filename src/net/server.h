// A read-only HTTP server for the user's own browser. It listens on loopback, and answers only a GET that
// names loopback as its host and has the token of server_url: other users of the machine cannot read it, and
// neither can another site's page, by a name that it points at 127.0.0.1.
#pragma once

#include "base/clock.h"
#include "base/error.h"

typedef struct Server Server;

typedef struct ServerRequest {
    Arena *arena; // lives until the answer has been copied
    Text path;
    void *connection;
} ServerRequest;

// From the URL's query; empty where it is missing.
Text server_parameter(const ServerRequest *request, const char *name);

typedef struct ServerAnswer {
    unsigned status;
    const char *content_type;
    Text body;
} ServerAnswer;

typedef struct ServerOptions {
    uint16_t port; // 0 is any that is free
    Text policy;   // the Content-Security-Policy of every answer
    ServerAnswer (*answer)(const ServerRequest *request, void *context);
    void *context;
} ServerOptions;

// Stops when the arena is freed.
Server *server_start(Arena *arena, const ServerOptions *options, Error *error);

Text server_url(const Server *server);

// Serves whoever is waiting, or sleeps up to `timeout`. Answers are made in here, on this thread.
void server_poll(Server *server, Milliseconds timeout);

ServerAnswer server_refusal(unsigned status, Text reason);
