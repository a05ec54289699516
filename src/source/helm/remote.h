// Charts on servers: in an HTTP repository, at a URL, or in an OCI registry.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/options.h"

typedef struct RemoteChart {
    Text repository; // a URL, oci://HOST/PATH, or the name of an entry in Helm's repository list
    Text name;
    Text version; // a constraint; empty means the newest release
    RepositoryAccess access;
    bool locked; // by a lock file, so a copy that was fetched before is as good as the server's
    Text digest; // as in ChartOptions
} RemoteChart;

// One attempt, which repository.h or oci.h carries out.
typedef struct Pull {
    Arena *arena;
    const ChartOptions *options;
    RemoteChart wanted;
    Text archive;
    Text version; // that was chosen
    bool unreachable;
} Pull;

Chart *remote_load(Arena *arena, const ChartOptions *options, RemoteChart wanted, size_t *budget,
                   Error *error);

// The item that is written just as the wanted version is, or else the highest that meets the constraint.
const Text *remote_choose_version(const RemoteChart *wanted, const Texts *versions, Error *error);
