// The one error convention: a function that can fail returns false or NULL and fills in an Error.
// A fault in a release is not an Error but a finding (kube/finding.h).
#pragma once

#include "base/location.h"

typedef struct Error {
    char message[2048]; // lower case, no full stop; longer text is cut
    Location location;  // where the input is at fault, if known
} Error;

// All three return false, so that a caller can write `return error_set(...)`.
PRINTF_LIKE(2) bool error_set(Error *error, const char *format, ...);
PRINTF_LIKE(3) bool error_set_at(Error *error, Location location, const char *format, ...);

// Puts "context: " before the message.
PRINTF_LIKE(2) bool error_wrap(Error *error, const char *format, ...);
