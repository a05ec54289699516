// Builds a Text piece by piece: Buffer buffer = {.arena = arena};
#pragma once

#include "base/text.h"

typedef struct Buffer {
    Arena *arena;
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

// Makes room for `extra` more bytes and returns where they go; the caller then adds to `length`.
char *buffer_reserve(Buffer *buffer, size_t extra);

// `text` must not point into the buffer itself.
void buffer_add(Buffer *buffer, Text text);
void buffer_add_string(Buffer *buffer, const char *string);
void buffer_add_byte(Buffer *buffer, char byte);
void buffer_add_repeated(Buffer *buffer, char byte, size_t count);
PRINTF_LIKE(2) void buffer_format(Buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_format_list(Buffer *buffer, const char *format,
                                                              va_list arguments);

// The terminated content, valid until the next addition.
Text buffer_text(Buffer *buffer);
