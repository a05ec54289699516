// Go's fmt package. Everything is added to the set's output; on failure `set->failed` is set.
#pragma once

#include "base/buffer.h"
#include "template/function.h"

// As %v.
void format_print(TemplateSet *set, const Value *value);

// As an action prints its result.
void format_print_action(TemplateSet *set, const Value *value);

// fmt.Sprint: a space stands between two values only if neither is a string.
void format_print_all(TemplateSet *set, Value *const *values, size_t count);

void format_printf(TemplateSet *set, Text format, Value *const *values, size_t count);
