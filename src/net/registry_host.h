// The inside of Registries, for src/net alone: how each host is reached, and the connections.
#pragma once

#include "base/table.h"
#include "net/registry.h"

#include <pthread.h>

typedef struct RegistryHost {
    Text name;
    pthread_mutex_t lock; // for all below
    Arena *arena;
    bool contacted;
    // These three do not change once it is contacted.
    bool answered;
    Text base; // "https://host"
    HttpTransport transport;
    Text failure; // why it is out of reach

    Text challenge; // its last WWW-Authenticate; empty while it has asked for no login
    bool logins_read;
    Logins logins;
    Text logins_failure;
    Table tokens;
} RegistryHost;

struct Registries {
    RegistryOptions options;
    HttpTransport transport;
    pthread_mutex_t lock; // for all below
    Arena *arena;
    Table hosts;
    VECTOR(Http *) idle;
};

// Contacts it on first use. NULL if it is out of reach.
RegistryHost *registry_host(Registries *registries, Text name, Error *error);

// So that other requests do not each wait for a host that has stopped answering.
void registry_host_give_up(RegistryHost *host, Text failure);

void registry_host_note_challenge(RegistryHost *host, const HttpResponse *response);

// One exchange, on connections that no other thread is using.
HttpResponse registry_exchange(Arena *arena, Registries *registries, const HttpRequest *request);
