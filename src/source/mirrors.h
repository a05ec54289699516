// Points a release that has just been read at the site's mirrors.
#pragma once

#include "source/source.h"

// Uses those that the previous release remembers, under those of the request, and remembers the result.
// A release that has been through this is left as it is.
void source_apply_mirrors(const SourceRequest *request, Release *release);
