// Sprig's password hashes, derived passwords and AES.
#include "template/call.h"

#include "base/codec.h"
#include "base/library.h"

#include <arpa/inet.h>
#include <crypt.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

// clang-format off
#define CRYPTO_FUNCTIONS(X) \
    X(EVP_CIPHER_CTX_new) X(EVP_CIPHER_CTX_free) X(EVP_CipherInit_ex) X(EVP_CipherUpdate) \
    X(EVP_CipherFinal_ex) X(EVP_CIPHER_CTX_set_padding) X(EVP_aes_256_cbc) X(EVP_PBE_scrypt) X(EVP_sha256) X(HMAC)
#define CRYPT_FUNCTIONS(X) X(crypt_gensalt_rn) X(crypt_rn)
// clang-format on
LIBRARY(crypto, LIBCRYPTO_FILE, CRYPTO_FUNCTIONS)
LIBRARY(xcrypt, "libcrypt.so.1", CRYPT_FUNCTIONS)

enum {
    BCRYPT_COST = 10,
    BCRYPT_LONGEST = 72,
    AES_BLOCK = 16,
    AES_KEY = 32
};

// Of the last argument.
static Value *run_bcrypt(TemplateCall *call) {
    Text password = call_text(call, call->count - 1);
    if (password.length > BCRYPT_LONGEST) {
        return call_string(
            call, TEXT("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes"));
    }
    if (text_contains(password, TEXT("\0"))) {
        return template_fail(call, "%s cannot hash a password that holds a NUL byte", call->function->name);
    }
    if (!call_slow(call)) {
        return NULL;
    }
    SCRATCH(scratch);
    char salt[CRYPT_GENSALT_OUTPUT_SIZE];
    template_mark_unrepeatable(call);
    xcrypt()->crypt_gensalt_rn("$2a$", BCRYPT_COST, NULL, 0, salt, sizeof(salt));
    const char *hash = xcrypt()->crypt_rn(text_string(scratch, password), salt,
                                          ARENA_NEW(scratch, struct crypt_data), sizeof(struct crypt_data));
    return hash ? call_string(call, text_copy(call->arena, text_of(hash)))
                : template_fail(call, "this system's libcrypt has no bcrypt");
}

static Value *run_htpasswd(TemplateCall *call) {
    Text user = call_text(call, 0);
    if (text_contains(user, TEXT(":"))) {
        return call_string(call, text_format(call->arena, "invalid username: %.*s", TEXT_ARG(user)));
    }
    const Value *hash = run_bcrypt(call);
    buffer_format(call_output(call), "%.*s:%.*s", TEXT_ARG(user), TEXT_ARG(value_text(hash)));
    return call_finish(call);
}

// The tables of the Master Password algorithm (masterpassword.app): shapes of passwords, and what each
// letter of a shape stands for.
static const struct {
    const char *name;
    const char *shapes;
} PASSWORD_KINDS[] = {
    {"maximum", "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno "},
    {"long", "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno "
             "CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno "
             "CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno "
             "CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno "},
    {"medium", "CvcnoCvc CvcCvcno "},
    {"short", "Cvcn "},
    {"basic", "aaanaaan aannaaan aaannaaa "},
    {"pin", "nnnn "},
};

static const char *const CHARACTERS[] = {
    ['C'] = "BCDFGHJKLMNPQRSTVWXYZ",
    ['v'] = "aeiou",
    ['c'] = "bcdfghjklmnpqrstvwxyz",
    ['a'] = "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
    ['n'] = "0123456789",
    ['o'] = "@&%?,=[]_:-+*$#!'^~;()/.",
    ['x'] = "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
};

static void add_number(Buffer *buffer, uint64_t number) {
    uint32_t swapped = htonl((uint32_t)number);
    buffer_add(buffer, (Text){(const char *)&swapped, sizeof(swapped)});
}

static Buffer salted(Arena *arena, Text text) {
    Buffer buffer = {.arena = arena};
    buffer_add(&buffer, TEXT("com.lyndir.masterpassword"));
    add_number(&buffer, text.length);
    buffer_add(&buffer, text);
    return buffer;
}

// COUNTER KIND PASSWORD USER SITE
static Value *derive_password(TemplateCall *call, const char *shapes) {
    Text password = call_text(call, 2);
    Buffer user = salted(call->arena, call_text(call, 3));
    Buffer site = salted(call->arena, call_text(call, 4));
    add_number(&site, (uint64_t)call_integer(call, 0));
    unsigned char key[64];
    unsigned char seed[EVP_MAX_MD_SIZE];
    if (!call_slow(call) ||
        !crypto()->EVP_PBE_scrypt(text_data(password), password.length, (unsigned char *)user.data,
                                  user.length, 32768, 8, 2, 64 * MEBIBYTE, key, sizeof(key)) ||
        !crypto()->HMAC(crypto()->EVP_sha256(), key, sizeof(key), (unsigned char *)site.data, site.length,
                        seed, NULL)) {
        return template_fail(call, "cannot derive a password");
    }
    size_t length = strcspn(shapes, " ");
    const char *shape = shapes + seed[0] % (strlen(shapes) / (length + 1)) * (length + 1);
    for (size_t index = 0; index < length; index++) {
        const char *choices = CHARACTERS[(unsigned char)shape[index]];
        buffer_add_byte(call_output(call), choices[seed[index + 1] % strlen(choices)]);
    }
    return call_finish(call);
}

static Value *run_derive_password(TemplateCall *call) {
    for (size_t index = 0; index < COUNT_OF(PASSWORD_KINDS); index++) {
        if (text_is(call_text(call, 1), PASSWORD_KINDS[index].name)) {
            return derive_password(call, PASSWORD_KINDS[index].shapes);
        }
    }
    return call_string(
        call, text_format(call->arena, "cannot find password template %.*s", TEXT_ARG(call_text(call, 1))));
}

// The password is the key as it stands, cut or filled with zeros. Decrypting leaves the padding in place.
static bool run_cipher(Buffer *result, Text password, const char *vector, Text input, bool encrypt) {
    unsigned char key[AES_KEY] = {0};
    memcpy(key, text_data(password), password.length < AES_KEY ? password.length : AES_KEY);
    unsigned char *output = (unsigned char *)buffer_reserve(result, input.length + AES_BLOCK);
    int length = 0;
    int last_length = 0;
    EVP_CIPHER_CTX *context = crypto()->EVP_CIPHER_CTX_new();
    bool done = crypto()->EVP_CipherInit_ex(context, crypto()->EVP_aes_256_cbc(), NULL, key,
                                            (const unsigned char *)vector, encrypt) &&
                crypto()->EVP_CIPHER_CTX_set_padding(context, encrypt) &&
                crypto()->EVP_CipherUpdate(context, output, &length, (const unsigned char *)input.data,
                                           (int)input.length) &&
                crypto()->EVP_CipherFinal_ex(context, output + length, &last_length);
    crypto()->EVP_CIPHER_CTX_free(context);
    result->length += (size_t)length + (size_t)last_length;
    return done;
}

static Value *run_encrypt(TemplateCall *call) {
    if (!call_text(call, 1).length) {
        return call->arguments[1];
    }
    template_mark_unrepeatable(call);
    Text vector = random_bytes(call->arena, AES_BLOCK);
    Buffer sealed = {.arena = call->arena};
    buffer_add(&sealed, vector);
    return run_cipher(&sealed, call_text(call, 0), vector.data, call_text(call, 1), true)
               ? call_string(call, base64_encode(call->arena, buffer_text(&sealed)))
               : template_fail(call, "cannot encrypt");
}

static Value *run_decrypt(TemplateCall *call) {
    if (!call_text(call, 1).length) {
        return call->arguments[1];
    }
    Text sealed;
    Buffer plain = {.arena = call->arena};
    if (!base64_decode(call->arena, call_text(call, 1), &sealed) || sealed.length <= AES_BLOCK ||
        !run_cipher(&plain, call_text(call, 0), sealed.data, text_from(sealed, AES_BLOCK), false) ||
        (unsigned char)plain.data[plain.length - 1] > plain.length) {
        return template_fail(call, "decryptAES was not given what encryptAES made with this password");
    }
    return call_string(call, (Text){plain.data, plain.length - (unsigned char)plain.data[plain.length - 1]});
}

const TemplateFunction sprig_secrets[] = {
    {"bcrypt", "s", run_bcrypt},
    {"htpasswd", "ss", run_htpasswd},
    {"derivePassword", "ussss", run_derive_password},
    {"encryptAES", "ss", run_encrypt},
    {"decryptAES", "ss", run_decrypt},
    {0},
};
