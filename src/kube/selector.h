// Label selectors.
#pragma once

#include "value/value.h"

// A LabelSelector, with matchLabels and matchExpressions. An empty or absent one matches everything.
bool selector_matches(const Value *selector, const Value *labels);

// A plain map, as in a Service or a nodeSelector. An empty one matches everything.
bool selector_map_matches(const Value *wanted, const Value *labels);

// One {key, operator, values}, also with the Gt and Lt of node selectors.
bool selector_expression_matches(const Value *expression, const Value *labels);

// A LabelSelector in the syntax of `kubectl -l`.
Text selector_format(Arena *arena, const Value *selector);
