// The Redactor documents of troubleshoot.sh: what a release's vendor wants hidden in a support bundle.
#pragma once

#include "base/error.h"
#include "value/value.h"

typedef struct VendorRedaction VendorRedaction;

// Passes over documents of other kinds. Fails on a pattern that is not valid, rather than hide too little.
VendorRedaction *vendor_redaction_new(Arena *arena, const Values *documents, Error *error);

// `path` is the file's place in the bundle. A file of indented JSON stays valid JSON.
Text vendor_redact(Arena *arena, const VendorRedaction *redaction, Text path, Text content);
