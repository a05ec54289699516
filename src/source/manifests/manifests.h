// Plain YAML and JSON: a file, a folder, standard input, or a kustomization.
#pragma once

#include "source/source.h"

extern const SourceKind manifests_source;
