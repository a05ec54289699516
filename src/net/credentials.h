// The user's current credentials for the API server: fetched when first needed, and again when they expire
// or are refused.
#pragma once

#include "net/kubeconfig.h"

typedef struct Credentials {
    Arena *arena;
    const Kubeconfig *config;

    Text authorization;             // the header's value; may be empty
    const HttpTransport *transport; // with the client certificate; an old one stays valid
    unsigned generation;            // goes up whenever either changes

    Milliseconds stale_at;   // on the steady clock
    Milliseconds renewed_at; // for the last refusal; 0 once the server has accepted them since
    Text failure;            // of the last attempt to fetch them
} Credentials;

// Makes them current, which may run a plugin. Otherwise `failure` says why not.
bool credentials_prepare(Credentials *credentials);

// After a 401 for those of `generation`. Says whether there are others to try.
bool credentials_refused(Credentials *credentials, unsigned generation);
void credentials_accepted(Credentials *credentials, unsigned generation);

// What the user can do about a 401.
Text credentials_advice(const Credentials *credentials);
