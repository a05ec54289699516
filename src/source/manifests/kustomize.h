// Builds a kustomization with the installed kustomize or kubectl.
#pragma once

#include "base/error.h"
#include "kube/release.h"
#include "source/cargo.h"

bool kustomize_is_file(Text path);

// Adds the objects of the kustomization in this file. A build that fails is a finding.
bool kustomize_build(Release *release, Cargo *cargo, Text file, Findings *findings, Error *error);
