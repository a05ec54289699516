#include "template/functions/escape.h"

#include "template/literal.h"

#include <ctype.h>

bool escape_is_needed(char byte, UrlPart part) {
    static const char *const kept[] = {[URL_QUERY] = "-_.~",
                                       [URL_PATH] = "-_.~$&+,/:;=@",
                                       [URL_HOST] = "-_.~!$&'()*+,;=:[]<>\"",
                                       [URL_USER] = "-_.~$&+,;=",
                                       [URL_FRAGMENT] = "-_.~$&+,/:;=?@!()*"};
    return !isalnum((unsigned char)byte) && !(byte && strchr(kept[part], byte));
}

void escape_url(Buffer *buffer, Text text, UrlPart part) {
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        if (byte == ' ' && part == URL_QUERY) {
            buffer_add_byte(buffer, '+');
        } else if (escape_is_needed(byte, part)) {
            buffer_format(buffer, "%%%02X", (unsigned char)byte);
        } else {
            buffer_add_byte(buffer, byte);
        }
    }
}

bool unescape_url(Arena *arena, Text text, Text *plain) {
    Buffer buffer = {.arena = arena};
    Text before;
    for (; text_cut(text, TEXT("%"), &before, &text); text = text_from(text, 2)) {
        uint64_t byte = 0;
        if (text.length < 2 || !literal_unsigned(text_slice(text, 0, 2), 16, &byte)) {
            return false;
        }
        buffer_add(&buffer, before);
        buffer_add_byte(&buffer, (char)byte);
    }
    buffer_add(&buffer, before);
    *plain = buffer_text(&buffer);
    return true;
}
