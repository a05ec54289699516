// Any value as a number, as Sprig converts it: what is no number is 0.
#pragma once

#include "value/value.h"

int64_t cast_to_integer(const Value *value);
double cast_to_float(const Value *value);

// Drops the fraction. Out of range it gives the least integer, as Go does on amd64.
int64_t cast_truncate(double number);
