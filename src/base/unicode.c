#include "base/unicode.h"

#include <utf8proc.h>

enum {
    SHARP_S = 0xDF
};

Rune rune_next(Text *rest) {
    Rune rune = (unsigned char)rest->data[0];
    utf8proc_ssize_t length = 1;
    if (rune >= 0x80) {
        length =
            utf8proc_iterate((const utf8proc_uint8_t *)rest->data, (utf8proc_ssize_t)rest->length, &rune);
    }
    size_t taken = length < 1 ? 1 : (size_t)length;
    *rest = (Text){rest->data + taken, rest->length - taken};
    return length < 1 ? RUNE_INVALID : rune;
}

Rune rune_next_back(Text *rest) {
    size_t start = rest->length - 1;
    while (start > 0 && rest->length - start < 4 && (rest->data[start] & 0xC0) == 0x80) {
        start--;
    }
    Text tail = text_from(*rest, start);
    Rune rune = rune_next(&tail);
    rest->length = tail.length ? rest->length - 1 : start;
    return tail.length ? RUNE_INVALID : rune;
}

size_t rune_count(Text text) {
    size_t count = 0;
    for (; text.length; count++) {
        rune_next(&text);
    }
    return count;
}

bool rune_is_valid(int64_t number) {
    return number >= 0 && number <= 0x10FFFF && (number < 0xD800 || number > 0xDFFF);
}

void buffer_add_rune(Buffer *buffer, Rune rune) {
    utf8proc_uint8_t *place = (utf8proc_uint8_t *)buffer_reserve(buffer, 4);
    buffer->length += (size_t)utf8proc_encode_char(rune_is_valid(rune) ? rune : RUNE_INVALID, place);
}

static bool in_categories(Rune rune, utf8proc_category_t first, utf8proc_category_t last) {
    utf8proc_category_t category = utf8proc_category(rune);
    return category >= first && category <= last;
}

bool rune_is_upper(Rune rune) {
    return rune < 0x80 ? rune >= 'A' && rune <= 'Z' : utf8proc_category(rune) == UTF8PROC_CATEGORY_LU;
}

bool rune_is_lower(Rune rune) {
    return rune < 0x80 ? rune >= 'a' && rune <= 'z' : utf8proc_category(rune) == UTF8PROC_CATEGORY_LL;
}

bool rune_is_letter(Rune rune) {
    if (rune < 0x80) {
        return rune_is_lower(rune) || rune_is_upper(rune);
    }
    return in_categories(rune, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool rune_is_digit(Rune rune) {
    return rune < 0x80 ? rune >= '0' && rune <= '9' : utf8proc_category(rune) == UTF8PROC_CATEGORY_ND;
}

bool rune_is_number(Rune rune) {
    return in_categories(rune, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool rune_is_punctuation(Rune rune) {
    return in_categories(rune, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool rune_is_space(Rune rune) {
    if (rune <= 0x85) {
        return rune == ' ' || (rune >= '\t' && rune <= '\r') || rune == 0x85;
    }
    return in_categories(rune, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool rune_is_printable(Rune rune) {
    return rune < 0x80 ? rune >= ' ' && rune < 0x7F
                       : in_categories(rune, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

// Unicode gives the sharp s no simple capital; utf8proc adds one.
Rune rune_upper(Rune rune) {
    if (rune < 0x80 || rune == SHARP_S) {
        return rune >= 'a' && rune <= 'z' ? rune - ('a' - 'A') : rune;
    }
    return utf8proc_toupper(rune);
}

Rune rune_lower(Rune rune) {
    if (rune < 0x80) {
        return rune_is_upper(rune) ? rune + ('a' - 'A') : rune;
    }
    return utf8proc_tolower(rune);
}

Rune rune_title(Rune rune) {
    return rune < 0x80 || rune == SHARP_S ? rune_upper(rune) : utf8proc_totitle(rune);
}

Text unicode_trim(Text text) {
    Text rest = text;
    while (rest.length && rune_is_space(rune_next(&rest))) {
        text = rest;
    }
    rest = text;
    while (rest.length && rune_is_space(rune_next_back(&rest))) {
        text = rest;
    }
    return text;
}
