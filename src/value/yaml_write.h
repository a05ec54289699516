// The tree as YAML, byte for byte as sigs.k8s.io/yaml writes it: its key order, quoting and folding.
#pragma once

#include "base/buffer.h"
#include "value/value.h"

// One document, ending in a line break, with no "---".
void yaml_write(Buffer *buffer, const Value *value);
