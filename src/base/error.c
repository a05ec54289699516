#include "base/error.h"

#include "base/buffer.h"

static void store(Error *error, Text message) {
    Text kept = text_slice(message, 0, sizeof(error->message) - 1);
    memcpy(error->message, kept.data, kept.length);
    error->message[kept.length] = '\0';
}

// Formats aside first, since an argument may be the old message.
__attribute__((format(printf, 3, 0))) static void set(Error *error, Location location, const char *format,
                                                      va_list arguments) {
    SCRATCH(scratch);
    store(error, text_format_list(scratch, format, arguments));
    error->location = location;
}

bool error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set(error, (Location){0}, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_at(Error *error, Location location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set(error, location, format, arguments);
    va_end(arguments);
    return false;
}

bool error_wrap(Error *error, const char *format, ...) {
    SCRATCH(scratch);
    Buffer message = {.arena = scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    buffer_format(&message, ": %s", error->message);
    store(error, buffer_text(&message));
    return false;
}
