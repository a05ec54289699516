// HTTP chart repositories, and the user's list of them.
#pragma once

#include "source/helm/remote.h"

// Turns a repository's name into its URL, and takes what the flags left open from its entry in the list.
bool repository_complete(Arena *arena, const ChartOptions *options, RemoteChart *wanted, Error *error);

// The access for a chart's URL: with the login of a listed repository that the URL is in.
RepositoryAccess repository_access_for_url(Arena *arena, const ChartOptions *options, Text url);

bool repository_pull(Pull *pull, Error *error);
