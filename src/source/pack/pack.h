// A pack as a source: whatever source it carries, read with no network.
#pragma once

#include "source/source.h"

extern const SourceKind pack_source;
