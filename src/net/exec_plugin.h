// A kubeconfig's `exec` entry: a program that prints credentials, as on EKS, GKE and AKS.
#pragma once

#include "net/http.h"
#include "value/value.h"

typedef struct ExecPlugin ExecPlugin;

typedef struct ExecCredential {
    Text token;
    Text certificate;
    Text key;
    Milliseconds expiry; // since the epoch; 0 is never
} ExecCredential;

// `cluster`, `server` and `transport` are what a plugin with provideClusterInfo is told.
const ExecPlugin *exec_plugin_read(Arena *arena, const Value *exec, const Value *cluster, Text server,
                                   const HttpTransport *transport, Error *error);

Text exec_plugin_command(const ExecPlugin *plugin);

// The error never quotes the plugin's standard output.
bool exec_plugin_run(Arena *arena, const ExecPlugin *plugin, ExecCredential *credential, Error *error);
