// What a bundle needs of other operators: the properties olm.gvk.required, olm.package.required and
// olm.constraint.
#pragma once

#include "source/olm/blobs.h"

// Whether a bundle with these properties meets it. An expression in CEL is taken to be met.
bool requirement_is_met_by(const Value *requirement, const Value *properties);

// Whether one of the catalog's bundles does.
bool requirement_is_met_in(const Value *requirement, Catalog *catalog);

// "the API storage.example/v1 Store".
Text requirement_describe(Arena *arena, const Value *requirement);
