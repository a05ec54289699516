// Sprig's keys and certificates.
#include "template/call.h"

#include "base/certificate.h"
#include "base/codec.h"

enum {
    AUTHORITY = 1,
    SIGNED = 2,
    WITH_KEY = 4
};

const TemplateType sprig_certificate_type = {"sprig.certificate",
                                             .fields = (const TemplateField[]){{"Cert"}, {"Key"}, {0}}};

static Value *new_certificate(Arena *arena, Certificate certificate) {
    Value *fields = value_new_map(arena);
    value_set_text(arena, fields, "Cert", certificate.certificate);
    value_set_text(arena, fields, "Key", certificate.key);
    return template_new_struct(arena, &sprig_certificate_type, fields);
}

static bool make_key(TemplateCall *call, KeyKind kind, Text *key) {
    Error error;
    template_mark_unrepeatable(call);
    return call_slow(call) &&
           (key_generate(call->arena, kind, key, &error) || template_fail(call, "%s", error.message));
}

static Value *run_private_key(TemplateCall *call) {
    static const char *const names[] = {
        [KEY_RSA_4096] = "rsa", [KEY_ECDSA] = "ecdsa", [KEY_ED25519] = "ed25519", [KEY_DSA] = "dsa"};
    Text name = text_or(call_text(call, 0), TEXT("rsa"));
    for (KeyKind kind = KEY_RSA_4096; kind <= KEY_DSA; kind++) {
        if (text_is(name, names[kind])) {
            Text key = {0};
            return make_key(call, kind, &key) ? call_string(call, key) : NULL;
        }
    }
    return call_string(call, text_format(call->arena, "Unknown type %.*s", TEXT_ARG(name)));
}

static Texts names_at(TemplateCall *call, size_t index) {
    const Value *list = call->arguments[index];
    for (size_t item = 0; item < list->count; item++) {
        if (!is_string(list->items[item])) {
            template_fail(call, "%s needs names and addresses that are strings, not %s", call->function->name,
                          describe_type(call->set, list->items[item]));
        }
    }
    return value_texts(call->arena, list);
}

static Certificate signer_at(TemplateCall *call, size_t index) {
    const Value *signer = call->arguments[index];
    if (signer->kind != VALUE_OPAQUE || signer->opaque.type != &sprig_certificate_type) {
        call_refuse(call, index, "sign a certificate with");
    }
    return (Certificate){value_text(struct_field(signer, TEXT("Cert"))),
                         value_text(struct_field(signer, TEXT("Key")))};
}

// NAME [ADDRESSES NAMES] DAYS [AUTHORITY] [KEY]
static Value *run_issue(TemplateCall *call) {
    int variant = call_variant(call);
    Certificate signer = variant & SIGNED ? signer_at(call, 4) : (Certificate){0};
    CertificateRequest request = {.common_name = call_text(call, 0),
                                  .addresses = variant & AUTHORITY ? (Texts){0} : names_at(call, 1),
                                  .names = variant & AUTHORITY ? (Texts){0} : names_at(call, 2),
                                  .days = call_integer(call, variant & AUTHORITY ? 1 : 3),
                                  .is_authority = variant & AUTHORITY,
                                  .key = variant & WITH_KEY ? call_text(call, call->count - 1) : (Text){0},
                                  .signer = variant & SIGNED ? &signer : NULL};
    template_mark_unrepeatable(call);
    if (call->set->failed ||
        !(variant & WITH_KEY ? call_slow(call) : make_key(call, KEY_RSA_2048, &request.key))) {
        return NULL;
    }
    Error error;
    Certificate issued;
    return certificate_issue(call->arena, &request, &issued, &error)
               ? new_certificate(call->arena, issued)
               : template_fail(call, "%s: %s", call->function->name, error.message);
}

static Value *run_custom(TemplateCall *call) {
    Error error;
    Certificate given;
    if (!base64_decode(call->arena, call_text(call, 0), &given.certificate) ||
        !base64_decode(call->arena, call_text(call, 1), &given.key)) {
        return template_fail(call, "buildCustomCert needs a certificate and a key in base64");
    }
    call->set->steps += 10000;
    return certificate_check(&given, &error) ? new_certificate(call->arena, given)
                                             : template_fail(call, "buildCustomCert: %s", error.message);
}

const TemplateFunction sprig_certificates[] = {
    {"genPrivateKey", "s", run_private_key},
    {"genCA", "si", run_issue, AUTHORITY},
    {"genCAWithKey", "sis", run_issue, AUTHORITY | WITH_KEY},
    {"genSelfSignedCert", "slli", run_issue},
    {"genSelfSignedCertWithKey", "sllis", run_issue, WITH_KEY},
    {"genSignedCert", "slliv", run_issue, SIGNED},
    {"genSignedCertWithKey", "sllivs", run_issue, SIGNED | WITH_KEY},
    {"buildCustomCert", "ss", run_custom},
    {0},
};
