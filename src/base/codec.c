#include "base/codec.h"

#include "base/buffer.h"
#include "base/library.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

// Nettle, because loading OpenSSL would be a fifth of the time that a chart takes to render.
#include <nettle/base64.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

// clang-format off
#define FUNCTIONS(X) \
    X(nettle_base64_encode_raw) X(nettle_base64_decode_init) X(nettle_base64_decode_update) \
    X(nettle_sha1_init) X(nettle_sha1_update) X(nettle_sha1_digest) \
    X(nettle_sha256_init) X(nettle_sha256_update) X(nettle_sha256_digest) \
    X(nettle_sha512_init) X(nettle_sha512_update) X(nettle_sha512_digest)
// clang-format on
LIBRARY(nettle, "libnettle.so.8", FUNCTIONS)

Text base64_encode(Arena *arena, Text bytes) {
    size_t length = BASE64_ENCODE_RAW_LENGTH(bytes.length);
    char *encoded = arena_allocate(arena, length + 1, 1);
    nettle()->nettle_base64_encode_raw(encoded, bytes.length, (const uint8_t *)text_data(bytes));
    return (Text){encoded, length};
}

bool base64_decode(Arena *arena, Text encoded, Text *bytes) {
    SCRATCH(scratch);
    char *digits = arena_allocate(scratch, encoded.length + 1, 1);
    size_t count = 0;
    size_t padding = 0;
    // Nettle gets the digits alone: unlike Go, it overlooks spaces and refuses stray bits before the padding.
    for (size_t index = 0; index < encoded.length; index++) {
        char byte = encoded.data[index];
        if (byte == '=') {
            padding++;
        } else if (!padding && (isalnum((unsigned char)byte) || byte == '+' || byte == '/')) {
            digits[count++] = byte;
        } else if (byte != '\n' && byte != '\r') {
            return false;
        }
    }
    struct base64_decode_ctx decoder;
    uint8_t *decoded = arena_allocate(arena, BASE64_DECODE_LENGTH(count) + 1, 1);
    size_t length = 0;
    nettle()->nettle_base64_decode_init(&decoder);
    if ((count + padding) % 4 || padding > 2 ||
        !nettle()->nettle_base64_decode_update(&decoder, &length, decoded, count, digits)) {
        return false;
    }
    *bytes = (Text){(const char *)decoded, length};
    return true;
}

Text hex_encode(Arena *arena, Text bytes) {
    char *encoded = arena_allocate(arena, bytes.length * 2 + 1, 1);
    for (size_t index = 0; index < bytes.length; index++) {
        unsigned char byte = (unsigned char)bytes.data[index];
        encoded[index * 2] = "0123456789abcdef"[byte >> 4];
        encoded[index * 2 + 1] = "0123456789abcdef"[byte & 15];
    }
    return (Text){encoded, bytes.length * 2};
}

#define DEFINE_DIGEST(name, SIZE)                                                                            \
    Text name##_hex(Arena *arena, Text bytes) {                                                              \
        struct name##_ctx context;                                                                           \
        uint8_t digest[SIZE];                                                                                \
        nettle()->nettle_##name##_init(&context);                                                            \
        nettle()->nettle_##name##_update(&context, bytes.length, (const uint8_t *)text_data(bytes));         \
        nettle()->nettle_##name##_digest(&context, sizeof(digest), digest);                                  \
        return hex_encode(arena, (Text){(const char *)digest, sizeof(digest)});                              \
    }

DEFINE_DIGEST(sha1, SHA1_DIGEST_SIZE)
DEFINE_DIGEST(sha256, SHA256_DIGEST_SIZE)
DEFINE_DIGEST(sha512, SHA512_DIGEST_SIZE)

Text random_bytes(Arena *arena, size_t count) {
    char *bytes = arena_allocate(arena, count + 1, 1);
    for (size_t filled = 0; filled < count;) {
        ssize_t got = getrandom(bytes + filled, count - filled, 0);
        if (got < 0 && errno != EINTR) {
            // Going on would hand out predictable keys.
            abort();
        }
        filled += got < 0 ? 0 : (size_t)got;
    }
    return (Text){bytes, count};
}

struct Digester {
    bool is_long;
    struct sha256_ctx short_state;
    struct sha512_ctx long_state;
};

Digester *digester_new(Arena *arena, Text like) {
    Digester *digester = ARENA_NEW(arena, Digester);
    digester->is_long = text_starts_with(like, TEXT("sha512:"));
    nettle()->nettle_sha256_init(&digester->short_state);
    nettle()->nettle_sha512_init(&digester->long_state);
    return digester;
}

void digester_add(Digester *digester, Text bytes) {
    if (digester->is_long) {
        nettle()->nettle_sha512_update(&digester->long_state, bytes.length,
                                       (const uint8_t *)text_data(bytes));
    } else {
        nettle()->nettle_sha256_update(&digester->short_state, bytes.length,
                                       (const uint8_t *)text_data(bytes));
    }
}

Text digester_finish(Arena *arena, Digester *digester) {
    unsigned char hash[SHA512_DIGEST_SIZE];
    if (digester->is_long) {
        nettle()->nettle_sha512_digest(&digester->long_state, SHA512_DIGEST_SIZE, hash);
    } else {
        nettle()->nettle_sha256_digest(&digester->short_state, SHA256_DIGEST_SIZE, hash);
    }
    size_t size = digester->is_long ? SHA512_DIGEST_SIZE : SHA256_DIGEST_SIZE;
    return text_format(arena, "sha%zu:%s", size * 8,
                       hex_encode(arena, (Text){(const char *)hash, size}).data);
}
