// One request to a repository, with its login and its retries. For src/net alone.
#pragma once

#include "net/registry.h"

typedef struct RegistryRequest {
    // Its URL is below the repository ("tags/list"), or as a Location or Link header gave it.
    HttpRequest http;
    bool pushes;
    Text twin; // another repository that it must be allowed to read
    bool once; // the caller tries again itself
} RegistryRequest;

// True for a whole 2xx answer. Otherwise it sets the repository's fault, and `response` is the last answer.
bool registry_send(Arena *arena, Repository *repository, const RegistryRequest *request,
                   HttpResponse *response, Error *error);

// Waits and says yes if another try may end better than that with this answer. It counts in `failures`.
bool registry_try_again(const Repository *repository, const HttpResponse *response, unsigned *failures);

// A parameter of a WWW-Authenticate header, such as its realm; or empty.
Text registry_challenge_parameter(Text challenge, const char *name);
