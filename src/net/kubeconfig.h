// Chooses a cluster and a user as kubectl does: from flags, kubeconfig files, or the pod's service account.
#pragma once

#include "net/api.h"
#include "net/exec_plugin.h"

typedef struct Kubeconfig {
    Text server; // a valid URL with no final slash; it may have a path
    Text namespace;
    HttpTransport transport;
    bool disable_compression;
    Texts impersonation; // headers

    Text token;
    Text token_file; // wins over `token` where it can be read
    Text basic;      // "user:password"
    bool oidc;       // the token is an auth-provider's, which kubectl renews in the file
    const ExecPlugin *plugin;
} Kubeconfig;

// Reads files, and runs and contacts nothing.
bool kubeconfig_load(Arena *arena, const ApiOptions *options, Kubeconfig *config, Error *error);
