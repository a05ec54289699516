// Sprig's defaults, choices and questions about types.
#include "template/call.h"

static Value *run_default(TemplateCall *call) {
    return call->arguments[call->count > 1 && is_true(call->arguments[1])];
}

static Value *run_empty(TemplateCall *call) {
    return template_boolean(!is_true(call->arguments[0]));
}

static Value *first_with_truth(const TemplateCall *call, bool truth) {
    for (size_t index = 0; index < call->count; index++) {
        if (is_true(call->arguments[index]) == truth) {
            return call->arguments[index];
        }
    }
    return NULL;
}

static Value *run_coalesce(TemplateCall *call) {
    Value *found = first_with_truth(call, true);
    return found ? found : template_nil();
}

static Value *run_all(TemplateCall *call) {
    return template_boolean(!first_with_truth(call, false));
}

static Value *run_any(TemplateCall *call) {
    return template_boolean(first_with_truth(call, true) != NULL);
}

static Value *run_ternary(TemplateCall *call) {
    return call->arguments[!call->arguments[2]->boolean];
}

static Value *run_fail(TemplateCall *call) {
    return template_fail(call, "%.*s", TEXT_ARG(call_text(call, 0)));
}

static Value *run_type_of(TemplateCall *call) {
    return call_string(call, text_of(type_name(call->set, call->arguments[0])));
}

// The variant lets a pointer to the type pass too.
static Value *run_type_is(TemplateCall *call) {
    const char *name = type_name(call->set, call->arguments[1]);
    Text wanted = call_text(call, 0);
    return template_boolean(text_is(wanted, name) ||
                            (call_variant(call) && *name == '*' && text_is(wanted, name + 1)));
}

static Value *run_kind_of(TemplateCall *call) {
    return call_string(call, text_of(kind_name(call->arguments[0])));
}

static Value *run_kind_is(TemplateCall *call) {
    return template_boolean(text_is(call_text(call, 0), kind_name(call->arguments[1])));
}

static Value *run_deep_equal(TemplateCall *call) {
    return template_boolean(deep_equal(call->set, call->arguments[0], call->arguments[1]));
}

const TemplateFunction sprig_logic[] = {
    {"default", "pp*", run_default},
    {"empty", "p", run_empty},
    {"coalesce", "p*", run_coalesce},
    {"all", "p*", run_all},
    {"any", "p*", run_any},
    {"ternary", "ppb", run_ternary},
    {"fail", "s", run_fail},
    {"typeOf", "p", run_type_of},
    {"typeIs", "sp", run_type_is, false},
    {"typeIsLike", "sp", run_type_is, true},
    {"kindOf", "p", run_kind_of},
    {"kindIs", "sp", run_kind_is},
    {"deepEqual", "vv", run_deep_equal},
    {0},
};
