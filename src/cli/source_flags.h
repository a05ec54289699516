// Turns the command line into a request for a source.
#pragma once

#include "cli/command.h"

extern const FlagGroup offline_flags;  // -n, --name, --kube-version
extern const FlagGroup bundle_flags;   // --watch-namespace
extern const FlagGroup kots_flags;     // --config-values, --license and the site
extern const FlagGroup platform_flags; // --with, --without

// For cli_source_request.
const KotsOptions *cli_kots_options(const Invocation *invocation);
PlatformOptions *cli_platform_options(const Invocation *invocation);

// Fills in all that flags decide; the caller adds the cluster and the previous release.
bool cli_source_request(const Invocation *invocation, Text path, SourceRequest *request, Error *error);

// From --kube-version; 0 where it was not given.
bool cli_kube_minor(const Invocation *invocation, int *minor, Error *error);
