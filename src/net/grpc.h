// As much of gRPC and protocol buffers as it takes to read messages made of strings from a server without
// TLS.
#pragma once

#include "base/error.h"

// Calls "package.Service/Method" at HOST:PORT with one message, and gives all that come back.
bool grpc_call(Arena *arena, Text address, const char *method, Text request, Texts *answers, Error *error);

// Moves `rest` past the next string or message in the field `number`; false once there is none.
bool protobuf_next(Text *rest, uint64_t number, Text *content);

// The first of them, or the empty Text.
Text protobuf_text(Text message, uint64_t number);

// A message with one string field.
Text protobuf_encode(Arena *arena, uint64_t number, Text content);
