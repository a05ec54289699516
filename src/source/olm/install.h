// Turns a bundle into the objects that OLM would make of it.
#pragma once

#include "source/olm/bundle.h"

// The request gives the name, the namespace, the namespaces to watch and the previous release, whose
// certificates are kept. Changes the bundle's manifests. The release is not yet resolved.
Release *bundle_install(const OperatorBundle *bundle, const SourceRequest *request, Findings *findings,
                        Error *error);
