#include "source/helm/functions.h"

#include "base/buffer.h"
#include "base/codec.h"

Text functions_without_no_value(Arena *arena, Text text) {
    Text mark = TEXT("<no value>");
    return text_contains(text, mark) ? text_replace(arena, text, mark, TEXT("")) : text;
}

Text functions_setting_name(Arena *arena, const RenderState *state, Text path) {
    Text before;
    Text setting;
    if (!text_cut(path, TEXT(".Values."), &before, &setting)) {
        return (Text){0};
    }
    Text prefix = text_starts_with(setting, TEXT("global.")) ? TEXT("") : state->prefix;
    return text_format(arena, "%.*s%.*s", TEXT_ARG(prefix), TEXT_ARG(setting));
}

static Value *include(TemplateCall *call) {
    return template_include(call, call->arguments[0]->text, call->arguments[1]);
}

static Value *tpl(TemplateCall *call) {
    Value *result = template_run_text(call, call->arguments[0]->text, call->arguments[1]);
    if (!result) {
        return NULL;
    }
    Text text = functions_without_no_value(call->arena, result->text);
    return text.length == result->text.length ? result : value_new_string(call->arena, text);
}

static void complain(TemplateCall *call, ComplaintKind kind, Text setting) {
    const RenderState *state = call->context;
    Complaint complaint = {kind, call->arguments[0]->text, setting, template_call_location(call),
                           template_call_stack(call)};
    VECTOR_PUSH(call->arena, &state->rendering->complaints, complaint);
}

// Goes on where Helm stops, so that one run lists every missing value.
static Value *required(TemplateCall *call) {
    Value *value = call->arguments[1];
    if (value_is(value, VALUE_NULL) ||
        (value_is(value, VALUE_STRING) && !value->flavor && !value->text.length)) {
        complain(call, COMPLAINT_MISSING,
                 functions_setting_name(call->arena, call->context, template_argument_path(call, 1)));
        return value_new_string(call->arena, TEXT(""));
    }
    return value;
}

static Value *fail(TemplateCall *call) {
    complain(call, COMPLAINT_REFUSED, (Text){0});
    return template_fail(call, "the chart called fail");
}

static Value *lookup(TemplateCall *call) {
    const RenderState *state = call->context;
    Value **given = call->arguments;
    Error error;
    const Value *answer = lookup_find(state->renderer->lookups, given[0]->text, given[1]->text,
                                      given[2]->text, given[3]->text, &error);
    if (!answer) {
        return template_fail(call, "cannot look up a %.*s: %s", TEXT_ARG(given[1]->text), error.message);
    }
    return value_copy(call->arena, answer);
}

const TemplateFunction helm_functions[] = {
    {"include", "sp", include}, {"tpl", "sp", tpl},         {"required", "sp", required},
    {"fail", "s", fail},        {"lookup", "ssss", lookup}, {0},
};

static char stand_in(const TemplateCall *call) {
    return ((const RenderState *)call->context)->renderer->stand_in;
}

// The variant is the length, where no argument gives one.
static Value *stand_in_text(TemplateCall *call) {
    int64_t length = call->function->variant ? call->function->variant : call->arguments[0]->integer;
    if (!template_afford(call, length < 0 ? 0 : (size_t)length, 1)) {
        return NULL;
    }
    Buffer text = {.arena = call->arena};
    buffer_add_repeated(&text, stand_in(call), length < 0 ? 0 : (size_t)length);
    return value_new_string(call->arena, buffer_text(&text));
}

static Value *stand_in_bytes(TemplateCall *call) {
    const Value *bytes = stand_in_text(call);
    return bytes ? value_new_string(call->arena, base64_encode(call->arena, bytes->text)) : NULL;
}

static Value *stand_in_integer(TemplateCall *call) {
    return template_new_int(call->arena, call->arguments[0]->integer + (stand_in(call) & 1));
}

// A salted hash changes with every render, but means the same.
static Value *stand_in_hash(TemplateCall *call) {
    return value_new_string(call->arena, sha1_hex(call->arena, call->arguments[call->count - 1]->text));
}

static Value *stand_in_key(TemplateCall *call) {
    return value_new_string(call->arena, text_format(call->arena, STAND_IN_PEM "%c-----\n", stand_in(call)));
}

// Also spares the time that real keys take.
static Value *stand_in_certificate(TemplateCall *call) {
    Value *certificate = value_new_map(call->arena);
    value_set(call->arena, certificate, "Cert", stand_in_key(call));
    value_set(call->arena, certificate, "Key", stand_in_key(call));
    return certificate;
}

static Value *stand_in_time(TemplateCall *call) {
    return time_new(call->arena, ((const RenderState *)call->context)->renderer->time);
}

const TemplateFunction helm_stand_ins[] = {
    {"now", "", stand_in_time},
    {"randAlphaNum", "i", stand_in_text},
    {"randAlpha", "i", stand_in_text},
    {"randNumeric", "i", stand_in_text},
    {"randAscii", "i", stand_in_text},
    {"randBytes", "i", stand_in_bytes},
    {"randInt", "ii", stand_in_integer},
    {"uuidv4", "", stand_in_text, 36},
    {"shuffle", "s", stand_in_hash},
    {"bcrypt", "s", stand_in_hash},
    {"htpasswd", "ss", stand_in_hash},
    {"encryptAES", "ss", stand_in_hash},
    {"genPrivateKey", "s", stand_in_key},
    {"genCA", "v*", stand_in_certificate},
    {"genCAWithKey", "v*", stand_in_certificate},
    {"genSelfSignedCert", "v*", stand_in_certificate},
    {"genSelfSignedCertWithKey", "v*", stand_in_certificate},
    {"genSignedCert", "v*", stand_in_certificate},
    {"genSignedCertWithKey", "v*", stand_in_certificate},
    {0},
};
