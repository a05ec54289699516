// Resource quantities such as 500m and 1Gi.
#pragma once

#include "value/value.h"

// From a string or a number. A long double holds every quantity that a cluster really has.
bool quantity_parse(const Value *value, long double *amount);

// Whether both are quantities, and the same one: 1Gi and 1024Mi.
bool quantity_equal(const Value *left, const Value *right);

// For people; `binary` picks Ki, Mi and Gi, for memory and storage.
Text quantity_format(Arena *arena, long double amount, bool binary);
