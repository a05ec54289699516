// KOTS's template functions that depend on their arguments alone.
#include "source/kots/application.h"

#include "base/codec.h"
#include "template/functions/cast.h"
#include "template/functions/escape.h"
#include "template/literal.h"
#include "template/time.h"
#include "value/yaml_write.h"

typedef enum Synonym {
    LOWER,
    UPPER,
    TRIM,
    ENCODE,
    SPLIT,
} Synonym;

enum {
    YAML_ESCAPE_INDENT = 20
};

// Sprig has these, with the subject last where KOTS has it first.
static Value *run_synonym(TemplateCall *call) {
    static const char *const names[] = {"lower", "upper", "trim", "b64enc", "splitList"};
    if (call->count == 1) {
        return template_delegate(call, names[call->function->variant], call->arguments, 1);
    }
    return template_delegate(call, call->function->variant == TRIM ? "trimAll" : names[SPLIT],
                             (Value *[]){call->arguments[1], call->arguments[0]}, 2);
}

static Value *run_now(TemplateCall *call) {
    Text layout =
        text_or(call->count ? call->arguments[0]->text : TEXT(""), TEXT("2006-01-02T15:04:05Z07:00"));
    Time now = time_in_zone(time_now(), TEXT("UTC"));
    Buffer text = {.arena = call->arena};
    time_write(&text, &now, layout);
    return value_new_string(call->arena, buffer_text(&text));
}

static Value *run_url_encode(TemplateCall *call) {
    Buffer text = {.arena = call->arena};
    escape_url(&text, call->arguments[0]->text, URL_QUERY);
    return value_new_string(call->arena, buffer_text(&text));
}

static Value *run_decode(TemplateCall *call) {
    Text bytes = {0};
    base64_decode(call->arena, call->arguments[0]->text, &bytes);
    return value_new_string(call->arena, bytes);
}

// Unlike in Sprig, a string is no number.
static double number_of(const Value *value) {
    return value->kind == VALUE_INTEGER || value->kind == VALUE_FLOAT ? cast_to_float(value) : 0;
}

static Value *run_arithmetic(TemplateCall *call) {
    static const char *const names[] = {"add", "sub", "mul", "div"};
    Value *left = call->arguments[0];
    Value *right = call->arguments[1];
    if (left->kind == VALUE_FLOAT || right->kind == VALUE_FLOAT) {
        double first = number_of(left);
        double second = number_of(right);
        return value_new_float(call->arena, (double[]){first + second, first - second, first * second,
                                                       first / second}[call->function->variant]);
    }
    if (left->kind != VALUE_INTEGER) {
        return template_new_int(call->arena, 0);
    }
    return template_delegate(call, names[call->function->variant],
                             (Value *[]){left, right->kind == VALUE_INTEGER ? right : template_nil()}, 2);
}

static Value *run_parse_boolean(TemplateCall *call) {
    bool truth = false;
    kots_boolean(call->arguments[0], &truth);
    return template_boolean(truth);
}

static Value *run_parse_float(TemplateCall *call) {
    return value_new_float(call->arena, cast_to_float(call->arguments[0]));
}

// The variant is the flavor.
static Value *run_parse_integer(TemplateCall *call) {
    int64_t base = call->count > 1 ? call->arguments[1]->integer : 10;
    int64_t integer = 0;
    if (base >= 0 && base <= 36) {
        literal_integer(call->arguments[0]->text, (unsigned)base, &integer);
    }
    Value *value =
        value_new_integer(call->arena, integer < 0 && call->function->variant == FLAVOR_UINT64 ? 0 : integer);
    value->flavor = (uint8_t)call->function->variant;
    return value;
}

static Value *run_human_size(TemplateCall *call) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"};
    double size = number_of(call->arguments[0]);
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < COUNT_OF(units); unit++) {
        size /= 1000;
    }
    return value_new_string(call->arena, text_format(call->arena, "%.4g%s", size, units[unit]));
}

static Value *run_yaml_escape(TemplateCall *call) {
    Buffer yaml = {.arena = call->arena};
    yaml_write(&yaml, call->arguments[0]);
    Value *arguments[] = {template_new_int(call->arena, YAML_ESCAPE_INDENT),
                          value_new_string(call->arena, buffer_text(&yaml))};
    return template_delegate(call, "indent", arguments, 2);
}

static Value *run_same(TemplateCall *call) {
    return call->arguments[0];
}

// For what only the admin console, kURL or the identity service would have. The variant is the kind.
static Value *run_nothing(TemplateCall *call) {
    Value *value = value_new_null(call->arena);
    value->kind = (uint8_t)call->function->variant;
    value->flavor = value->kind == VALUE_INTEGER ? FLAVOR_INT : FLAVOR_PLAIN;
    return value;
}

static Value *run_unsupported(TemplateCall *call) {
    return template_fail(call, "the function %s is not supported", call->function->name);
}

const TemplateFunction kots_static_functions[] = {
    {"ToLower", "s", run_synonym, LOWER},
    {"ToUpper", "s", run_synonym, UPPER},
    {"TrimSpace", "s", run_synonym, TRIM},
    {"Trim", "ss*", run_synonym, TRIM},
    {"Base64Encode", "s", run_synonym, ENCODE},
    {"Split", "ss", run_synonym, SPLIT},
    {"Base64Decode", "s", run_decode},
    {"UrlEncode", "s", run_url_encode},
    {"Now", "", run_now},
    {"NowFmt", "s", run_now},
    {"Add", "vv", run_arithmetic, 0},
    {"Sub", "vv", run_arithmetic, 1},
    {"Mult", "vv", run_arithmetic, 2},
    {"Div", "vv", run_arithmetic, 3},
    {"ParseBool", "s", run_parse_boolean},
    {"ParseFloat", "s", run_parse_float},
    {"ParseInt", "si*", run_parse_integer, FLAVOR_PLAIN},
    {"ParseUint", "si*", run_parse_integer, FLAVOR_UINT64},
    {"HumanSize", "v", run_human_size},
    {"YamlEscape", "s", run_yaml_escape},
    {"ConfigOptionName", "s", run_same},
    {"ConfigOptionIndex", "s", run_nothing, VALUE_STRING},
    {"env", "s", run_nothing, VALUE_STRING},
    {"PrivateCACert", "", run_nothing, VALUE_STRING},
    {"KurlString", "s", run_nothing, VALUE_STRING},
    {"KurlOption", "s", run_nothing, VALUE_STRING},
    {"KurlAll", "", run_nothing, VALUE_STRING},
    {"KurlInt", "s", run_nothing, VALUE_INTEGER},
    {"KurlBool", "s", run_nothing, VALUE_BOOLEAN},
    {"IdentityServiceEnabled", "", run_nothing, VALUE_BOOLEAN},
    {"IdentityServiceClientID", "", run_nothing, VALUE_STRING},
    {"IdentityServiceClientSecret", "", run_nothing, VALUE_STRING},
    {"IdentityServiceName", "", run_nothing, VALUE_STRING},
    {"IdentityServicePort", "", run_nothing, VALUE_STRING},
    {"IdentityServiceRoles", "", run_nothing, VALUE_MAP},
    {"KubeSeal", "ssss", run_unsupported},
    {"expandenv", "s", run_unsupported},
    {0},
};
