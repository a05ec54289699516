// Files from HTTP servers: indexes, charts and values.
#pragma once

#include "source/helm/options.h"

typedef struct Download {
    Text url;
    const RepositoryAccess *access;
    Text content;
    bool unreachable; // it failed with no answer at all
} Download;

bool download_is_url(Text text);

// A path as it is, and a URL without its secret parts.
Text download_describe(Arena *arena, Text path);

bool download_run(Arena *arena, Download *download, Error *error);

// The access for a file that a repository names: its login stays with its own server.
RepositoryAccess download_access_for(const RepositoryAccess *access, Text repository, Text url);
