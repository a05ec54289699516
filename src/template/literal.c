#include "template/literal.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

static const char ESCAPE_LETTERS[] = "abfnrtv\\";
static const char ESCAPE_MEANINGS[] = "\a\b\f\n\r\t\v\\";

unsigned literal_digit(char byte) {
    if (byte >= '0' && byte <= '9') {
        return (unsigned)(byte - '0');
    }
    return isalpha((unsigned char)byte) ? (unsigned)(tolower((unsigned char)byte) - 'a' + 10) : UINT8_MAX;
}

static unsigned take_base(Text *digits) {
    if (digits->length < 2 || digits->data[0] != '0') {
        return 10;
    }
    int marker = digits->length > 2 ? tolower((unsigned char)digits->data[1]) : 0;
    unsigned base = marker == 'x' ? 16 : (marker == 'b' ? 2 : 8);
    *digits = text_from(*digits, base != 8 || marker == 'o' ? 2 : 1);
    return base;
}

bool literal_unsigned(Text text, unsigned base, uint64_t *number) {
    bool underscores = base == 0 && text.length && text.data[0] != '_';
    base = base ? base : take_base(&text);
    uint64_t total = 0;
    for (size_t index = 0; index < text.length; index++) {
        if (underscores && text.data[index] == '_' && index + 1 < text.length) {
            index++;
        }
        unsigned digit = literal_digit(text.data[index]);
        if (digit >= base || __builtin_mul_overflow(total, base, &total) ||
            __builtin_add_overflow(total, digit, &total)) {
            return false;
        }
    }
    *number = total;
    return text.length > 0;
}

bool literal_integer(Text text, unsigned base, int64_t *number) {
    bool negative = text.length && text.data[0] == '-';
    uint64_t size = 0;
    text = text_from(text, negative || (text.length && text.data[0] == '+'));
    if (!literal_unsigned(text, base, &size) || size > (uint64_t)INT64_MAX + negative) {
        return false;
    }
    *number = (int64_t)(negative ? 0 - size : size);
    return true;
}

bool literal_float(Text text, double *number) {
    SCRATCH(scratch);
    char *plain = arena_allocate(scratch, text.length + 1, 1);
    size_t length = 0;
    for (size_t index = 0; index < text.length; index++) {
        bool between_digits = index > 0 && index + 1 < text.length &&
                              literal_digit(text.data[index - 1]) < 10 &&
                              literal_digit(text.data[index + 1]) < 10;
        if (text.data[index] != '_' || !between_digits) {
            plain[length++] = text.data[index];
        }
    }
    // strtod is laxer than Go about spaces, "nan(...)" and hexadecimal with no exponent.
    if (!length || isspace((unsigned char)*plain) || strchr(plain, '(') ||
        (strpbrk(plain, "xX") && !strpbrk(plain, "pP"))) {
        return false;
    }
    char *end = NULL;
    errno = 0;
    double result = strtod(plain, &end);
    if (end != plain + length || (errno && isinf(result))) {
        return false;
    }
    *number = result;
    return true;
}

// Reads what follows a backslash. Octal and \x escapes are bytes, not characters.
static bool take_escape(Text *rest, char quote, Rune *rune, bool *is_byte) {
    char letter = (char)(rest->length ? rest->data[0] : '\0');
    const char *simple = letter ? strchr(ESCAPE_LETTERS, letter) : NULL;
    if (simple || letter == quote) {
        *rune = (unsigned char)(simple ? ESCAPE_MEANINGS[simple - ESCAPE_LETTERS] : quote);
        *rest = text_from(*rest, 1);
        return true;
    }
    bool octal = letter != 'x' && letter != 'u' && letter != 'U';
    size_t end = letter == 'U' ? 9 : (letter == 'u' ? 5 : 3);
    uint64_t number = 0;
    *is_byte = end == 3;
    if (rest->length < end || !literal_unsigned(text_slice(*rest, !octal, end), octal ? 8 : 16, &number)) {
        return false;
    }
    *rest = text_from(*rest, end);
    *rune = (Rune)number;
    return *is_byte ? number <= UINT8_MAX : rune_is_valid((int64_t)number);
}

static bool take_character(Text *rest, char quote, Rune *rune, bool *is_byte) {
    *rune = rune_next(rest);
    *is_byte = false;
    return *rune != '\\' || take_escape(rest, quote, rune, is_byte);
}

bool literal_string(Arena *arena, Text quoted, Text *string) {
    Text rest = {quoted.data + 1, quoted.length - 2};
    bool raw = quoted.data[0] == '`';
    *string = rest;
    if (!memchr(rest.data, raw ? '\r' : '\\', rest.length)) {
        return true;
    }
    if (raw) {
        *string = text_replace(arena, rest, TEXT("\r"), TEXT(""));
        return true;
    }
    Buffer buffer = {.arena = arena};
    while (rest.length) {
        Rune rune = 0;
        bool is_byte = false;
        if (!take_character(&rest, '"', &rune, &is_byte)) {
            return false;
        }
        if (is_byte) {
            buffer_add_byte(&buffer, (char)rune);
        } else {
            buffer_add_rune(&buffer, rune);
        }
    }
    *string = buffer_text(&buffer);
    return true;
}

bool literal_character(Text quoted, Rune *character) {
    Text rest = {quoted.data + 1, quoted.length - 2};
    bool is_byte = false;
    return rest.length && take_character(&rest, '\'', character, &is_byte) && !rest.length;
}

static void quote_character(Buffer *buffer, Text *rest, char quote, bool ascii_only) {
    Text before = *rest;
    Rune rune = rune_next(rest);
    const char *simple = rune > 0 && rune < 0x80 ? strchr(ESCAPE_MEANINGS, rune) : NULL;
    if (simple || rune == quote) {
        buffer_add_byte(buffer, '\\');
        buffer_add_byte(buffer, (char)(simple ? ESCAPE_LETTERS[simple - ESCAPE_MEANINGS] : quote));
    } else if (before.length - rest->length == 1) {
        buffer_format(buffer, "\\x%02x", (unsigned char)before.data[0]);
    } else if (!ascii_only && rune_is_printable(rune)) {
        buffer_add_rune(buffer, rune);
    } else {
        buffer_format(buffer, rune <= 0xFFFF ? "\\u%04x" : "\\U%08x", (unsigned)rune);
    }
}

void literal_quote(Buffer *buffer, Text text, char quote, bool ascii_only) {
    buffer_add_byte(buffer, quote);
    while (text.length) {
        size_t plain = 0;
        while (plain < text.length && text.data[plain] >= ' ' && text.data[plain] < 0x7F &&
               text.data[plain] != quote && text.data[plain] != '\\') {
            plain++;
        }
        buffer_add(buffer, (Text){text.data, plain});
        text = text_from(text, plain);
        if (text.length) {
            quote_character(buffer, &text, quote, ascii_only);
        }
    }
    buffer_add_byte(buffer, quote);
}
