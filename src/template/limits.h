// Bounds on templates, far above what real charts need. docs/templates.md states them for users.
#pragma once

#include "base/limits.h"

// Blocks, `else if` branches and parentheses inside one another.
#define TEMPLATE_LIMIT_NESTING 1000

// Templates that call templates; Helm stops one that includes itself at 1000.
#define TEMPLATE_LIMIT_CALLS 2000
#define TEMPLATE_LIMIT_STACK_BYTES (3 * MEBIBYTE)

// The output of one file, and any one string.
#define TEMPLATE_LIMIT_TEXT_BYTES (32 * MEBIBYTE)

// These three are for a whole set. A step is about the work of one function call.
#define TEMPLATE_LIMIT_MEMORY_BYTES (384 * MEBIBYTE)
#define TEMPLATE_LIMIT_STEPS ((size_t)30000000)
#define TEMPLATE_LIMIT_SLOW_CALLS 256

// Text that a function may read in one step.
#define TEMPLATE_STEP_BYTES 8
