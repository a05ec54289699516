#include "base/certificate.h"

#include "base/codec.h"
#include "base/library.h"

#include <openssl/dsa.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

// clang-format off
#define FUNCTIONS(X) \
    X(BIO_new) X(BIO_s_mem) X(BIO_new_mem_buf) X(BIO_ctrl) X(BIO_free) X(EVP_PKEY_Q_keygen) X(EVP_PKEY_free) \
    X(EVP_PKEY_CTX_new_from_name) X(EVP_PKEY_CTX_new) X(EVP_PKEY_CTX_free) X(EVP_PKEY_paramgen_init) \
    X(EVP_PKEY_CTX_set_dsa_paramgen_q_bits) X(EVP_PKEY_keygen_init) X(EVP_PKEY_generate) X(EVP_PKEY_is_a) \
    X(PEM_write_bio_PrivateKey) X(PEM_write_bio_PrivateKey_traditional) X(PEM_read_bio_PrivateKey) \
    X(PEM_read_bio_X509) X(PEM_write_bio_X509) X(X509_new) X(X509_free) X(X509_set_version) X(X509_set_pubkey) \
    X(X509_get_serialNumber) X(ASN1_STRING_set) X(X509_getm_notBefore) X(X509_getm_notAfter) \
    X(X509_time_adj_ex) X(X509_get_subject_name) X(X509_NAME_add_entry_by_NID) X(X509_set_issuer_name) \
    X(X509V3_set_ctx) X(X509V3_EXT_nconf_nid) X(X509_add_ext) X(X509_EXTENSION_free) X(X509_add1_ext_i2d) \
    X(a2i_GENERAL_NAME) X(GENERAL_NAMES_new) X(GENERAL_NAMES_free) X(OPENSSL_sk_push) X(X509_sign) \
    X(X509_check_private_key) X(EVP_sha256) X(ERR_clear_error)
// clang-format on
LIBRARY(crypto, LIBCRYPTO_FILE, FUNCTIONS)

enum {
    SERIAL_BYTES = 16,
    MOST_DAYS = 1000000
};

static void free_stream(void *stream) {
    crypto()->BIO_free(stream);
}

static void free_key(void *key) {
    crypto()->EVP_PKEY_free(key);
}

static void free_certificate(void *certificate) {
    crypto()->X509_free(certificate);
}

static void *owned(Arena *arena, void (*release)(void *), void *resource) {
    arena_defer(arena, release, resource);
    return resource;
}

// Errors left in OpenSSL's queue would be blamed on the next TLS connection.
static bool fail(Error *error, const char *message) {
    crypto()->ERR_clear_error();
    return error_set(error, "%s", message);
}

static BIO *reader(Arena *scratch, Text text) {
    return owned(scratch, free_stream, crypto()->BIO_new_mem_buf(text_data(text), (int)text.length));
}

static BIO *writer(Arena *scratch) {
    return owned(scratch, free_stream, crypto()->BIO_new(crypto()->BIO_s_mem()));
}

static Text written(Arena *arena, BIO *stream) {
    char *data = NULL;
    long length = crypto()->BIO_ctrl(stream, BIO_CTRL_INFO, 0, &data);
    return text_copy(arena, (Text){data, (size_t)length});
}

// The empty password keeps OpenSSL from asking for one on the terminal.
static EVP_PKEY *read_key(Arena *scratch, Text text) {
    return owned(scratch, free_key,
                 crypto()->PEM_read_bio_PrivateKey(reader(scratch, text), NULL, NULL, (void *)""));
}

static X509 *read_certificate(Arena *scratch, Text text) {
    return owned(scratch, free_certificate,
                 crypto()->PEM_read_bio_X509(reader(scratch, text), NULL, NULL, (void *)""));
}

static Text write_key(Arena *arena, EVP_PKEY *key) {
    SCRATCH(scratch);
    BIO *stream = writer(scratch);
    bool modern = crypto()->EVP_PKEY_is_a(key, "ED25519");
    (modern ? crypto()->PEM_write_bio_PrivateKey
            : crypto()->PEM_write_bio_PrivateKey_traditional)(stream, key, NULL, NULL, 0, NULL, NULL);
    return written(arena, stream);
}

static EVP_PKEY *new_dsa_key(void) {
    EVP_PKEY *parameters = NULL;
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = crypto()->EVP_PKEY_CTX_new_from_name(NULL, "DSA", NULL);
    crypto()->EVP_PKEY_paramgen_init(context);
    crypto()->EVP_PKEY_CTX_set_dsa_paramgen_q_bits(context, 256);
    crypto()->EVP_PKEY_generate(context, &parameters);
    crypto()->EVP_PKEY_CTX_free(context);
    context = crypto()->EVP_PKEY_CTX_new(parameters, NULL);
    crypto()->EVP_PKEY_keygen_init(context);
    crypto()->EVP_PKEY_generate(context, &key);
    crypto()->EVP_PKEY_CTX_free(context);
    free_key(parameters);
    return key;
}

static EVP_PKEY *new_key(KeyKind kind) {
    switch (kind) {
    case KEY_ECDSA:
        return crypto()->EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    case KEY_ED25519:
        return crypto()->EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    case KEY_DSA:
        return new_dsa_key();
    default:
        return crypto()->EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)(kind == KEY_RSA_2048 ? 2048 : 4096));
    }
}

bool key_generate(Arena *arena, KeyKind kind, Text *key, Error *error) {
    SCRATCH(scratch);
    EVP_PKEY *made = owned(scratch, free_key, new_key(kind));
    if (!made) {
        return fail(error, "cannot generate a private key");
    }
    *key = write_key(arena, made);
    return true;
}

static bool add_names(GENERAL_NAMES *names, int type, const Texts *texts) {
    SCRATCH(scratch);
    for (size_t index = 0; index < texts->count; index++) {
        GENERAL_NAME *name =
            crypto()->a2i_GENERAL_NAME(NULL, NULL, NULL, type, text_string(scratch, texts->items[index]), 0);
        if (!name) {
            return false;
        }
        crypto()->OPENSSL_sk_push((OPENSSL_STACK *)names, name);
    }
    return true;
}

static bool add_alternative_names(X509 *certificate, const CertificateRequest *request) {
    GENERAL_NAMES *names = crypto()->GENERAL_NAMES_new();
    bool valid =
        add_names(names, GEN_DNS, &request->names) && add_names(names, GEN_IPADD, &request->addresses);
    if (request->names.count || request->addresses.count) {
        crypto()->X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, !request->common_name.length,
                                    0);
    }
    crypto()->GENERAL_NAMES_free(names);
    return valid;
}

static void add_extension(X509 *certificate, X509 *issuer, int identifier, const char *value) {
    X509V3_CTX context = {0};
    crypto()->X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = crypto()->X509V3_EXT_nconf_nid(NULL, &context, identifier, value);
    if (extension) {
        crypto()->X509_add_ext(certificate, extension, -1);
    }
    crypto()->X509_EXTENSION_free(extension);
}

static void add_purposes(X509 *certificate, X509 *issuer, bool is_authority) {
    add_extension(certificate, issuer, NID_key_usage,
                  is_authority ? "critical,digitalSignature,keyEncipherment,keyCertSign"
                               : "critical,digitalSignature,keyEncipherment");
    add_extension(certificate, issuer, NID_ext_key_usage, "serverAuth,clientAuth");
    add_extension(certificate, issuer, NID_basic_constraints,
                  is_authority ? "critical,CA:TRUE" : "critical,CA:FALSE");
    if (is_authority) {
        add_extension(certificate, issuer, NID_subject_key_identifier, "hash");
    }
    if (issuer != certificate) {
        add_extension(certificate, issuer, NID_authority_key_identifier, "keyid");
    }
}

static X509 *new_certificate(Arena *scratch, const CertificateRequest *request, EVP_PKEY *key) {
    X509 *certificate = owned(scratch, free_certificate, crypto()->X509_new());
    unsigned char serial[SERIAL_BYTES];
    memcpy(serial, random_bytes(scratch, SERIAL_BYTES).data, SERIAL_BYTES);
    serial[0] |= 1; // DER allows no leading zero
    crypto()->X509_set_version(certificate, X509_VERSION_3);
    crypto()->ASN1_STRING_set(crypto()->X509_get_serialNumber(certificate), serial, SERIAL_BYTES);
    crypto()->X509_time_adj_ex(crypto()->X509_getm_notBefore(certificate), 0, 0, NULL);
    crypto()->X509_time_adj_ex(crypto()->X509_getm_notAfter(certificate), (int)(request->days % MOST_DAYS), 0,
                               NULL);
    crypto()->X509_set_pubkey(certificate, key);
    if (request->common_name.length) {
        // Naming the string's type skips OpenSSL's limit of 64 characters, which service names often pass.
        crypto()->X509_NAME_add_entry_by_NID(
            crypto()->X509_get_subject_name(certificate), NID_commonName, V_ASN1_UTF8STRING,
            (const unsigned char *)request->common_name.data, (int)request->common_name.length, -1, 0);
    }
    return certificate;
}

bool certificate_issue(Arena *arena, const CertificateRequest *request, Certificate *issued, Error *error) {
    SCRATCH(scratch);
    EVP_PKEY *key = read_key(scratch, request->key);
    if (!key) {
        return fail(error, "the private key is not valid PEM");
    }
    X509 *certificate = new_certificate(scratch, request, key);
    X509 *issuer = request->signer ? read_certificate(scratch, request->signer->certificate) : certificate;
    EVP_PKEY *signing_key = request->signer ? read_key(scratch, request->signer->key) : key;
    if (!issuer || !signing_key || !crypto()->X509_check_private_key(issuer, signing_key)) {
        return fail(error, "the authority's certificate and key are not valid, or do not belong together");
    }
    crypto()->X509_set_issuer_name(certificate, crypto()->X509_get_subject_name(issuer));
    add_purposes(certificate, issuer, request->is_authority);
    if (!add_alternative_names(certificate, request)) {
        return fail(error, "an IP address of the certificate is not valid");
    }
    BIO *stream = writer(scratch);
    const EVP_MD *digest = crypto()->EVP_PKEY_is_a(signing_key, "ED25519") ? NULL : crypto()->EVP_sha256();
    if (!crypto()->X509_sign(certificate, signing_key, digest) ||
        !crypto()->PEM_write_bio_X509(stream, certificate)) {
        return fail(error, "cannot sign the certificate");
    }
    *issued = (Certificate){written(arena, stream), write_key(arena, key)};
    return true;
}

bool certificate_check(const Certificate *certificate, Error *error) {
    SCRATCH(scratch);
    if (!read_certificate(scratch, certificate->certificate)) {
        return fail(error, "the certificate is not valid PEM");
    }
    return read_key(scratch, certificate->key) || fail(error, "the private key is not valid PEM");
}
