// Percent signs in URLs, as Go's net/url writes and reads them.
#pragma once

#include "base/buffer.h"

// Each part of a URL leaves other signs as they are.
typedef enum UrlPart {
    URL_QUERY,
    URL_PATH,
    URL_HOST,
    URL_USER,
    URL_FRAGMENT,
} UrlPart;

bool escape_is_needed(char byte, UrlPart part);
void escape_url(Buffer *buffer, Text text, UrlPart part);

// False on a percent sign without two hexadecimal digits.
bool unescape_url(Arena *arena, Text text, Text *plain);
