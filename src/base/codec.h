// Base64, hexadecimal, hashes and random bytes.
#pragma once

#include "base/text.h"

#define LIBCRYPTO_FILE "libcrypto.so.3"

Text base64_encode(Arena *arena, Text bytes);

// The standard alphabet with padding. Line breaks are skipped, as Go skips them.
bool base64_decode(Arena *arena, Text encoded, Text *bytes);

Text hex_encode(Arena *arena, Text bytes);

// In lower-case hexadecimal.
Text sha1_hex(Arena *arena, Text bytes);
Text sha256_hex(Arena *arena, Text bytes);
Text sha512_hex(Arena *arena, Text bytes);

// From the kernel; fit for keys.
Text random_bytes(Arena *arena, size_t count);

// Hashes bytes as they come, into a digest such as "sha256:...".
typedef struct Digester Digester;

// By sha512 if the digest `like` is, and otherwise by sha256.
Digester *digester_new(Arena *arena, Text like);
void digester_add(Digester *digester, Text bytes);
Text digester_finish(Arena *arena, Digester *digester);
