// The content of ConfigMaps and Secrets.
#pragma once

#include "kube/object.h"

// A map from each key to the bytes that a pod would see, whichever of data, binaryData and stringData holds
// them. Each value keeps the place where it was written.
Value *config_data(Arena *arena, const Value *object);
