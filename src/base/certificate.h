// Makes private keys and X.509 certificates, in PEM, as Go's libraries make them.
#pragma once

#include "base/error.h"

typedef enum KeyKind {
    KEY_RSA_2048,
    KEY_RSA_4096,
    KEY_ECDSA, // P-256
    KEY_ED25519,
    KEY_DSA,
} KeyKind;

bool key_generate(Arena *arena, KeyKind kind, Text *key, Error *error);

typedef struct Certificate {
    Text certificate;
    Text key;
} Certificate;

// For both servers and clients, valid from now.
typedef struct CertificateRequest {
    Text common_name;
    Texts addresses;
    Texts names;
    int64_t days;
    bool is_authority;
    Text key;
    const Certificate *signer; // NULL: it signs itself
} CertificateRequest;

bool certificate_issue(Arena *arena, const CertificateRequest *request, Certificate *issued, Error *error);

// Whether both parts can be read. They need not belong together.
bool certificate_check(const Certificate *certificate, Error *error);
