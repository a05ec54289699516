// Charts in OCI registries.
#pragma once

#include "source/helm/remote.h"

bool oci_is_reference(Text text);

// The chart's name may end in :TAG or @DIGEST.
bool oci_pull(Pull *pull, Error *error);

// For an entry of an HTTP repository's index whose URL is oci://.
bool oci_pull_listed(Pull *pull, Text url, Error *error);
