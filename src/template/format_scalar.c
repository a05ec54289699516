#include "template/format_scalar.h"

#include "template/literal.h"
#include "value/scalar.h"
#include "value/yaml_write.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

// Pads what was added from `start` on. Filling goes after the first `kept` bytes.
static void pad_from(Buffer *buffer, const Verb *verb, size_t start, char fill, size_t kept) {
    size_t length = verb->width ? rune_count(text_from(buffer_text(buffer), start)) : 0;
    if (length >= verb->width) {
        return;
    }
    size_t missing = verb->width - length;
    buffer_add_repeated(buffer, ' ', missing);
    if (!verb->minus) {
        char *moved = buffer->data + start + kept;
        memmove(moved + missing, moved, buffer->length - missing - start - kept);
        memset(moved, fill, missing);
    }
}

static void pad_text_from(Buffer *buffer, const Verb *verb, size_t start) {
    pad_from(buffer, verb, start, verb->zero ? '0' : ' ', 0);
}

void format_padded(Buffer *buffer, const Verb *verb, Text text) {
    size_t start = buffer->length;
    buffer_add(buffer, text);
    pad_text_from(buffer, verb, start);
}

static const char *sign_of(const Verb *verb, bool negative) {
    return negative ? "-" : (verb->plus ? "+" : (verb->space ? " " : ""));
}

static const char *base_prefix(const Verb *verb, bool starts_with_zero) {
    switch (verb->letter) {
    case 'O':
        return verb->sharp && !starts_with_zero ? "0o0" : "0o";
    case 'o':
        return verb->sharp && !starts_with_zero ? "0" : "";
    case 'b':
        return verb->sharp ? "0b" : "";
    case 'x':
        return verb->sharp ? "0x" : "";
    case 'X':
        return verb->sharp ? "0X" : "";
    default:
        return "";
    }
}

static void add_digits(Buffer *buffer, const Verb *verb, uint64_t size, bool negative, unsigned base) {
    size_t start = buffer->length;
    const char *sign = sign_of(verb, negative);
    char digits[64];
    size_t count = 0;
    for (; size; size /= base) {
        digits[sizeof(digits) - ++count] =
            (verb->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[size % base];
    }
    size_t least = verb->has_precision ? verb->precision : 1;
    if (!verb->has_precision && verb->zero && !verb->minus && verb->width > 1) {
        least = verb->width - strlen(sign);
    }
    if (count || least) {
        buffer_add_string(buffer, sign);
        buffer_add_string(buffer, base_prefix(verb, least > count));
        buffer_add_repeated(buffer, '0', least > count ? least - count : 0);
        buffer_add(buffer, (Text){digits + sizeof(digits) - count, count});
    }
    pad_from(buffer, verb, start, ' ', 0);
}

static void add_character(Buffer *buffer, const Verb *verb, int64_t integer) {
    SCRATCH(scratch);
    Buffer character = {.arena = scratch};
    size_t start = buffer->length;
    buffer_add_rune(&character, rune_is_valid(integer) ? (Rune)integer : RUNE_INVALID);
    if (verb->letter == 'c') {
        buffer_add(buffer, buffer_text(&character));
    } else if (verb->letter == 'q') {
        literal_quote(buffer, buffer_text(&character), '\'', verb->plus);
    } else {
        buffer_format(buffer, "U+%0*" PRIX64, verb->precision > 4 ? (int)verb->precision : 4,
                      (uint64_t)integer);
        if (verb->sharp && rune_is_valid(integer) && rune_is_printable((Rune)integer)) {
            buffer_format(buffer, " '%s'", buffer_text(&character).data);
        }
    }
    pad_from(buffer, verb, start, verb->zero && verb->letter != 'U' ? '0' : ' ', 0);
}

bool format_integer(Buffer *buffer, const Verb *verb, int64_t integer, bool is_signed) {
    bool negative = is_signed && integer < 0;
    uint64_t size = negative ? 0 - (uint64_t)integer : (uint64_t)integer;
    switch (verb->letter) {
    case 'v':
        if (verb->go_syntax && !is_signed) {
            add_digits(buffer, &(Verb){.letter = 'x', .sharp = true}, size, false, 16);
            return true;
        }
        __attribute__((fallthrough));
    case 'd':
        add_digits(buffer, verb, size, negative, 10);
        return true;
    case 'b':
        add_digits(buffer, verb, size, negative, 2);
        return true;
    case 'o':
    case 'O':
        add_digits(buffer, verb, size, negative, 8);
        return true;
    case 'x':
    case 'X':
        add_digits(buffer, verb, size, negative, 16);
        return true;
    case 'c':
    case 'q':
    case 'U':
        add_character(buffer, verb, integer);
        return true;
    default:
        return false;
    }
}

static void add_hexadecimal_float(Buffer *buffer, const Verb *verb, double size) {
    buffer_format(buffer, "%.*a", verb->has_precision ? (int)verb->precision : -1, size);
    // Go gives the exponent at least two digits.
    char last = buffer->data[buffer->length - 1];
    if (!isdigit((unsigned char)buffer->data[buffer->length - 2])) {
        buffer->data[buffer->length - 1] = '0';
        buffer_add_byte(buffer, last);
    }
}

static void add_binary_float(Buffer *buffer, double size) {
    int exponent = 0;
    frexp(size, &exponent);
    exponent = isnormal(size) ? exponent - 53 : -1074;
    buffer_format(buffer, "%.0fp%+d", ldexp(size, -exponent), exponent);
}

static void add_finite(Buffer *buffer, const Verb *verb, double size) {
    int precision = verb->has_precision ? (int)verb->precision : 6;
    switch (tolower(verb->letter)) {
    case 'e':
        buffer_format(buffer, verb->sharp ? "%#.*e" : "%.*e", precision, size);
        break;
    case 'f':
        buffer_format(buffer, verb->sharp ? "%#.*f" : "%.*f", precision, size);
        break;
    case 'x':
        add_hexadecimal_float(buffer, verb, size);
        break;
    case 'b':
        add_binary_float(buffer, size);
        break;
    default:
        if (verb->has_precision || (verb->sharp && scalar_shortest_digits(size).count <= precision)) {
            buffer_format(buffer, verb->sharp ? "%#.*g" : "%.*g", precision, size);
        } else {
            yaml_write_float(buffer, size);
        }
    }
}

bool format_float(Buffer *buffer, const Verb *verb, double number) {
    if (verb->letter <= 0 || verb->letter > 'z' || !strchr("vbeEfFgGxX", verb->letter)) {
        return false;
    }
    size_t start = buffer->length;
    const char *sign = sign_of(verb, !isnan(number) && signbit(number));
    buffer_add_string(buffer, isinf(number) && !*sign ? "+" : sign);
    if (!isfinite(number)) {
        buffer_add_string(buffer, isnan(number) ? "NaN" : "Inf");
        pad_from(buffer, verb, start, ' ', 0);
        return true;
    }
    add_finite(buffer, verb, fabs(number));
    for (size_t index = start; isupper(verb->letter) && index < buffer->length; index++) {
        buffer->data[index] = (char)toupper((unsigned char)buffer->data[index]);
    }
    pad_from(buffer, verb, start, verb->zero ? '0' : ' ', verb->zero ? strlen(sign) : 0);
    return true;
}

static void add_hexadecimal_bytes(Buffer *buffer, const Verb *verb, Text bytes) {
    const char *digits = verb->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    for (size_t index = 0; index < bytes.length; index++) {
        unsigned char byte = (unsigned char)bytes.data[index];
        buffer_add_string(buffer, verb->space && index ? " " : "");
        buffer_add_string(buffer, verb->space || !index ? base_prefix(verb, false) : "");
        buffer_add(buffer, (Text){(char[]){digits[byte >> 4], digits[byte & 15]}, 2});
    }
}

static bool can_backquote(Text text) {
    while (text.length) {
        Rune rune = rune_next(&text);
        if ((rune < ' ' && rune != '\t') || rune == '`' || rune == 0x7F || rune == 0xFEFF ||
            rune == RUNE_INVALID) {
            return false;
        }
    }
    return true;
}

static Text first_characters(Text text, size_t count) {
    Text rest = text;
    for (; count > 0 && rest.length; count--) {
        rune_next(&rest);
    }
    return text_slice(text, 0, text.length - rest.length);
}

bool format_string(Buffer *buffer, const Verb *verb, Text text) {
    size_t start = buffer->length;
    Text shown = verb->has_precision ? first_characters(text, verb->precision) : text;
    if (verb->letter == 's' || (verb->letter == 'v' && !verb->go_syntax)) {
        buffer_add(buffer, shown);
    } else if (verb->letter == 'q' && verb->sharp && can_backquote(shown)) {
        buffer_format(buffer, "`%.*s`", TEXT_ARG(shown));
    } else if (verb->letter == 'q' || verb->letter == 'v') {
        literal_quote(buffer, shown, '"', verb->plus);
    } else if (verb->letter == 'x' || verb->letter == 'X') {
        add_hexadecimal_bytes(buffer, verb,
                              verb->has_precision ? text_slice(text, 0, verb->precision) : text);
    } else {
        return false;
    }
    pad_text_from(buffer, verb, start);
    return true;
}
