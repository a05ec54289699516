// What a chart learns of the cluster through .Capabilities.
#pragma once

#include "source/helm/options.h"

typedef struct Capabilities {
    Text version;    // "v1.33.4-gke.1245000"
    Text comparable; // what Chart.yaml's kubeVersion is held to
    Text major;
    Text minor;
    bool assumed; // neither a cluster nor --kube-version gave the version
    Texts api_versions;
} Capabilities;

// From the cluster, or else from --kube-version or Helm's defaults. `definitions` are the objects of crds/,
// which are installed before anything else.
bool capabilities_gather(Arena *arena, const SourceRequest *request, const Objects *definitions,
                         Capabilities *capabilities, Error *error);

Value *capabilities_for_templates(Arena *arena, const Capabilities *capabilities);
