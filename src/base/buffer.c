#include "base/buffer.h"

#include <stdio.h>

char *buffer_reserve(Buffer *buffer, size_t extra) {
    size_t needed = buffer->length + extra + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = buffer->capacity ? buffer->capacity * 2 : 32;
        capacity = capacity < needed ? needed : capacity;
        buffer->data = arena_grow(buffer->arena, buffer->data, buffer->capacity, capacity);
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->length;
}

void buffer_add(Buffer *buffer, Text text) {
    memcpy(buffer_reserve(buffer, text.length), text_data(text), text.length);
    buffer->length += text.length;
}

void buffer_add_string(Buffer *buffer, const char *string) {
    buffer_add(buffer, text_of(string));
}

void buffer_add_byte(Buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

void buffer_add_repeated(Buffer *buffer, char byte, size_t count) {
    memset(buffer_reserve(buffer, count), byte, count);
    buffer->length += count;
}

void buffer_format_list(Buffer *buffer, const char *format, va_list arguments) {
    // Most text fits here, and is then formatted once and takes no more of the arena than it needs.
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int result = vsnprintf(small, sizeof(small), format, arguments);
    size_t length = result < 0 ? 0 : (size_t)result;
    if (length < sizeof(small)) {
        buffer_add(buffer, (Text){small, length});
    } else {
        (void)vsnprintf(buffer_reserve(buffer, length), length + 1, format, again);
        buffer->length += length;
    }
    va_end(again);
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(buffer, format, arguments);
    va_end(arguments);
}

Text buffer_text(Buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return (Text){buffer->data, buffer->length};
}
