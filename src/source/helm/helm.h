// Helm charts as a source: a folder, an archive, REPO/CHART, a URL or oci://. docs/helm.md has the rules.
#pragma once

#include "source/helm/options.h"

extern const SourceKind helm_source;
