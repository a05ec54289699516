#include "base/codec.h"

#include "base/buffer.h"
#include "base/library.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

// The one-call digests load OpenSSL's providers, which costs milliseconds; these older calls do not.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/evp.h>
#include <openssl/sha.h>

// clang-format off
#define FUNCTIONS(X) \
    X(EVP_EncodeBlock) X(EVP_DecodeBlock) \
    X(SHA1_Init) X(SHA1_Update) X(SHA1_Final) \
    X(SHA256_Init) X(SHA256_Update) X(SHA256_Final) \
    X(SHA512_Init) X(SHA512_Update) X(SHA512_Final)
// clang-format on
LIBRARY(crypto, LIBCRYPTO_FILE, FUNCTIONS)

Text base64_encode(Arena *arena, Text bytes) {
    unsigned char *encoded = arena_allocate(arena, (bytes.length + 2) / 3 * 4 + 1, 1);
    int length =
        crypto()->EVP_EncodeBlock(encoded, (const unsigned char *)text_data(bytes), (int)bytes.length);
    return (Text){(const char *)encoded, (size_t)length};
}

bool base64_decode(Arena *arena, Text encoded, Text *bytes) {
    SCRATCH(scratch);
    unsigned char *joined = arena_allocate(scratch, encoded.length + 1, 1);
    size_t length = 0;
    size_t padding = 0;
    // OpenSSL's block decoder takes no line breaks, and overlooks spaces and misplaced padding.
    for (size_t index = 0; index < encoded.length; index++) {
        unsigned char byte = (unsigned char)encoded.data[index];
        if (byte == '\n' || byte == '\r') {
            continue;
        }
        if (byte != '=' && (padding || !(isalnum(byte) || byte == '+' || byte == '/'))) {
            return false;
        }
        padding += byte == '=';
        joined[length++] = byte;
    }
    unsigned char *decoded = arena_allocate(arena, length / 4 * 3 + 1, 1);
    if (length % 4 || padding > 2 || crypto()->EVP_DecodeBlock(decoded, joined, (int)length) < 0) {
        return false;
    }
    *bytes = (Text){(const char *)decoded, length / 4 * 3 - padding};
    decoded[bytes->length] = '\0';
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

#define DEFINE_DIGEST(name, Context, ALGORITHM)                                                              \
    Text name(Arena *arena, Text bytes) {                                                                    \
        Context context;                                                                                     \
        unsigned char digest[ALGORITHM##_DIGEST_SIZE];                                                       \
        crypto()->ALGORITHM##_Init(&context);                                                                \
        crypto()->ALGORITHM##_Update(&context, text_data(bytes), bytes.length);                              \
        crypto()->ALGORITHM##_Final(digest, &context);                                                       \
        return hex_encode(arena, (Text){(const char *)digest, sizeof(digest)});                              \
    }

enum {
    SHA1_DIGEST_SIZE = 20,
    SHA256_DIGEST_SIZE = 32,
    SHA512_DIGEST_SIZE = 64
};

DEFINE_DIGEST(sha1_hex, SHA_CTX, SHA1)
DEFINE_DIGEST(sha256_hex, SHA256_CTX, SHA256)
DEFINE_DIGEST(sha512_hex, SHA512_CTX, SHA512)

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
    SHA256_CTX short_state;
    SHA512_CTX long_state;
};

Digester *digester_new(Arena *arena, Text like) {
    Digester *digester = ARENA_NEW(arena, Digester);
    digester->is_long = text_starts_with(like, TEXT("sha512:"));
    crypto()->SHA256_Init(&digester->short_state);
    crypto()->SHA512_Init(&digester->long_state);
    return digester;
}

void digester_add(Digester *digester, Text bytes) {
    if (digester->is_long) {
        crypto()->SHA512_Update(&digester->long_state, text_data(bytes), bytes.length);
    } else {
        crypto()->SHA256_Update(&digester->short_state, text_data(bytes), bytes.length);
    }
}

Text digester_finish(Arena *arena, Digester *digester) {
    unsigned char hash[SHA512_DIGEST_SIZE];
    if (digester->is_long) {
        crypto()->SHA512_Final(hash, &digester->long_state);
    } else {
        crypto()->SHA256_Final(hash, &digester->short_state);
    }
    size_t size = digester->is_long ? SHA512_DIGEST_SIZE : SHA256_DIGEST_SIZE;
    return text_format(arena, "sha%zu:%s", size * 8,
                       hex_encode(arena, (Text){(const char *)hash, size}).data);
}
