// How much one line of a log says about a failure, taken alone.
#pragma once

#include "explain/log_lines.h"

// A weight below LOG_PLAIN, for a record whose level says that it is no error, whatever its words.
#define LOG_CALM (-1)

// A LogWeight or LOG_CALM. A JSON record is replaced by its message and its error.
int log_weigh(Arena *arena, Text *line);

// Whether the line is one of a stack trace's places.
bool log_is_frame(Text line);
