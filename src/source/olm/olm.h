// An operator's registry+v1 bundle: a folder, or an image.
#pragma once

#include "source/source.h"

extern const SourceKind olm_source;
