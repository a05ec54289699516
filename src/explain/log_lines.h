// The lines of a log that say what went wrong, which are seldom its last.
#pragma once

#include "base/text.h"

typedef enum LogWeight {
    LOG_PLAIN, // nothing stands out: these are the last lines
    LOG_HINT,  // words such as "cannot" or "refused"
    LOG_ERROR, // a record of level error
    LOG_FATAL, // a fatal record, a panic or an uncaught exception
} LogWeight;

typedef struct LogGist {
    LogWeight weight;
    Text headline; // the one line, or a JSON record's message and error; empty for an empty log
    Texts lines;   // a few, in their order, with the headline among them
} LogGist;

// Knows Python's tracebacks, Go's and Rust's panics, Java's causes, and levels in JSON, logfmt, klog and
// plain text. Nothing is redacted.
LogGist log_gist(Arena *arena, Text log);

// The last line that has `needle`, among the last `count` lines; or empty.
Text log_last_with(Text log, Text needle, size_t count);
