// The tree as YAML, byte for byte as sigs.k8s.io/yaml writes it: its key order, quoting and folding.
#pragma once

#include "base/buffer.h"
#include "value/value.h"

// One document, ending in a line break, with no "---".
void yaml_write(Buffer *buffer, const Value *value);

// As gopkg.in/yaml.v3 writes it, for Helm's toYamlPretty: lists are indented and long lines are not folded.
void yaml_write_pretty(Buffer *buffer, const Value *value);

// Like Go's strconv.FormatFloat(number, 'g', -1, 64) for a finite number: a million is 1e+06.
void yaml_write_float(Buffer *buffer, double number);
