// Sprig's base64, base32 and checksums. A decoder that fails gives Go's complaint as its result.
#include "template/call.h"

#include "base/codec.h"
#include "base/gzip.h"

#include <ctype.h>

static const char BASE32[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

static Value *run_base64_encode(TemplateCall *call) {
    return call_string(call, base64_encode(call->arena, call_text(call, 0)));
}

static size_t skip_line_breaks(Text text, size_t position) {
    while (position < text.length && (text.data[position] == '\n' || text.data[position] == '\r')) {
        position++;
    }
    return position;
}

// The position that Go names for text that is not base64.
static size_t base64_fault(Text text) {
    size_t digits = 0;
    size_t position = skip_line_breaks(text, 0);
    for (; position < text.length; position = skip_line_breaks(text, position + 1), digits++) {
        char byte = text.data[position];
        if (!isalnum((unsigned char)byte) && byte != '+' && byte != '/') {
            break;
        }
    }
    if (position == text.length) {
        return position - digits % 4;
    }
    if (text.data[position] != '=' || digits % 4 < 2) {
        return position;
    }
    position = skip_line_breaks(text, position + 1);
    if (digits % 4 == 3 || position == text.length) {
        return position;
    }
    return text.data[position] == '=' ? skip_line_breaks(text, position + 1) : position - 1;
}

static Value *complaint(TemplateCall *call, int base, size_t position) {
    return call_string(call,
                       text_format(call->arena, "illegal base%d data at input byte %zu", base, position));
}

static Value *run_base64_decode(TemplateCall *call) {
    Text bytes;
    return base64_decode(call->arena, call_text(call, 0), &bytes)
               ? call_string(call, bytes)
               : complaint(call, 64, base64_fault(call_text(call, 0)));
}

static Value *run_base32_encode(TemplateCall *call) {
    Text bytes = call_text(call, 0);
    size_t digits = (bytes.length * 8 + 4) / 5;
    for (size_t digit = 0; digit < digits; digit++) {
        size_t index = digit * 5 / 8;
        unsigned next = index + 1 < bytes.length ? (unsigned char)bytes.data[index + 1] : 0;
        unsigned pair = (unsigned)(unsigned char)bytes.data[index] << 8 | next;
        buffer_add_byte(call_output(call), BASE32[pair >> (11 - digit * 5 % 8) & 31]);
    }
    buffer_add_repeated(call_output(call), '=', (8 - digits % 8) % 8);
    return call_finish(call);
}

static Value *run_base32_decode(TemplateCall *call) {
    Text text = text_replace(call->arena, call_text(call, 0), TEXT("\r"), TEXT(""));
    text = text_replace(call->arena, text, TEXT("\n"), TEXT(""));
    size_t digits = strspn(text.data, BASE32);
    unsigned bits = 0;
    for (size_t digit = 0; digit < digits; digit++) {
        bits = bits << 5 | (unsigned)(strchr(BASE32, text.data[digit]) - BASE32);
        size_t spare = (digit + 1) * 5 % 8;
        if (spare < 5) {
            buffer_add_byte(call_output(call), (char)(bits >> spare));
        }
    }
    Text bytes = call_take(call);
    size_t padding = strspn(text.data + digits, "=");
    bool whole_bytes = digits * 5 % 8 < 5;
    if (whole_bytes && padding == (8 - digits % 8) % 8 && digits + padding == text.length) {
        return call_string(call, bytes);
    }
    bool cut_short = padding && digits % 8 >= 2 && text.length < digits - digits % 8 + 8;
    return complaint(call, 32,
                     digits == text.length ? digits - digits % 8 : (cut_short ? text.length : digits));
}

// The variant is the number in the name.
static Value *run_sha(TemplateCall *call) {
    Text (*hash)(Arena *, Text) =
        call_variant(call) == 1 ? sha1_hex : (call_variant(call) == 256 ? sha256_hex : sha512_hex);
    return call_string(call, hash(call->arena, call_text(call, 0)));
}

static Value *run_adler(TemplateCall *call) {
    buffer_format(call_output(call), "%u", adler32_checksum(call_text(call, 0)));
    return call_finish(call);
}

const TemplateFunction sprig_encodings[] = {
    {"b64enc", "s", run_base64_encode},
    {"b64dec", "s", run_base64_decode},
    {"b32enc", "s", run_base32_encode},
    {"b32dec", "s", run_base32_decode},
    {"sha1sum", "s", run_sha, 1},
    {"sha256sum", "s", run_sha, 256},
    {"sha512sum", "s", run_sha, 512},
    {"adler32sum", "s", run_adler},
    {0},
};
