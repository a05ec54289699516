// The functions that Go's text/template has itself, but for `slice`, which Sprig replaces.
#include "template/call.h"

#include "base/unicode.h"
#include "template/format.h"
#include "template/functions/escape.h"

#include <inttypes.h>

typedef enum Comparison {
    LESS,
    LESS_OR_EQUAL,
    GREATER,
    GREATER_OR_EQUAL,
} Comparison;

typedef enum Escaping {
    FOR_HTML,
    FOR_JAVASCRIPT,
    FOR_QUERY,
} Escaping;

static Value *run_not(TemplateCall *call) {
    return template_boolean(!is_true(call->arguments[0]));
}

static bool has_length(const Value *value) {
    return value->kind == VALUE_STRING || value->kind == VALUE_LIST || value->kind == VALUE_MAP;
}

static size_t length_of(const Value *value) {
    return value->kind == VALUE_STRING ? value->text.length : value->count;
}

static Value *run_len(TemplateCall *call) {
    const Value *value = call->arguments[0];
    return has_length(value) ? template_new_int(call->arena, (int64_t)length_of(value))
                             : call_refuse(call, 0, "take the length of");
}

static bool read_position(TemplateCall *call, const Value *position, size_t end, size_t *result) {
    if (position->kind != VALUE_INTEGER) {
        return template_fail(call, "cannot index a list or string with %s",
                             describe_type(call->set, position));
    }
    if (position->integer < 0 || (uint64_t)position->integer >= end) {
        return template_fail(call, "index out of range: %" PRId64, position->integer);
    }
    *result = (size_t)position->integer;
    return true;
}

static Value *index_once(TemplateCall *call, Value *container, const Value *key) {
    if (container->kind == VALUE_MAP) {
        if (!is_string(key)) {
            return template_fail(call, "cannot index a map with %s", describe_type(call->set, key));
        }
        call->set->steps += key->text.length / TEMPLATE_STEP_BYTES;
        Value *found = value_get(container, key->text);
        return found ? found : missing_element(call->set, container);
    }
    size_t position = 0;
    if (!has_length(container)) {
        return template_fail(call, "cannot index %s", describe_type(call->set, container));
    }
    if (!read_position(call, key, length_of(container), &position)) {
        return NULL;
    }
    return container->kind == VALUE_LIST
               ? container->items[position]
               : new_integer(call->arena, (unsigned char)container->text.data[position], FLAVOR_UINT8);
}

static Value *run_index(TemplateCall *call) {
    Value *value = call->arguments[0];
    if (value->kind == VALUE_NULL || (call->count > 1 && !has_length(value))) {
        return call_refuse(call, 0, "index");
    }
    for (size_t index = 1; value && index < call->count; index++) {
        value = index_once(call, value, call->arguments[index]);
        engine_note_read(call->set, value, TEMPLATE_VISITED);
    }
    return value;
}

static bool is_basic(const Value *value) {
    return value->kind == VALUE_BOOLEAN || value->kind == VALUE_INTEGER || value->kind == VALUE_FLOAT ||
           is_string(value);
}

static bool is_negative(const Value *integer) {
    return integer->integer < 0 && integer->flavor != FLAVOR_UINT64;
}

static bool refuse_comparison(TemplateCall *call, const Value *left, const Value *right) {
    return template_fail(call, "%s cannot compare %s with %s", call->function->name,
                         describe_type(call->set, left), describe_type(call->set, right));
}

// Both kinds of integer compare, but an integer and a float do not. False on failure.
static bool are_equal(TemplateCall *call, const Value *left, const Value *right) {
    if (left->kind == VALUE_NULL || right->kind == VALUE_NULL) {
        return (left->kind == VALUE_NULL || is_typed_nil(left)) &&
               (right->kind == VALUE_NULL || is_typed_nil(right));
    }
    if (left->kind != right->kind || is_basic(left) != is_basic(right)) {
        return refuse_comparison(call, left, right);
    }
    if (left->kind == VALUE_INTEGER) {
        return left->integer == right->integer && is_negative(left) == is_negative(right);
    }
    if (is_basic(left) || strcmp(kind_name(left), "struct") == 0) {
        return deep_equal(call->set, left, right);
    }
    if (is_typed_nil(left) || is_typed_nil(right)) {
        return is_typed_nil(left) && is_typed_nil(right);
    }
    return left->kind == VALUE_OPAQUE ? left->opaque.data == right->opaque.data
                                      : refuse_comparison(call, left, right);
}

static Value *run_equal(TemplateCall *call) {
    bool equal = false;
    for (size_t index = 1; index < call->count && !equal && !call->set->failed; index++) {
        equal = are_equal(call, call->arguments[0], call->arguments[index]);
    }
    return template_boolean(equal == call_variant(call));
}

static bool is_less(const Value *left, const Value *right) {
    if (left->kind == VALUE_INTEGER) {
        return is_negative(left) != is_negative(right) ? is_negative(left)
                                                       : (uint64_t)left->integer < (uint64_t)right->integer;
    }
    return left->kind == VALUE_FLOAT ? left->number < right->number
                                     : text_compare(left->text, right->text) < 0;
}

static Value *run_order(TemplateCall *call) {
    const Value *left = call->arguments[0];
    const Value *right = call->arguments[1];
    if (!is_basic(left) || !is_basic(right) || left->kind != right->kind || left->kind == VALUE_BOOLEAN) {
        refuse_comparison(call, left, right);
        return NULL;
    }
    Comparison comparison = (Comparison)call_variant(call);
    bool counts_equal = comparison == LESS_OR_EQUAL || comparison == GREATER;
    bool below = is_less(left, right) || (counts_equal && are_equal(call, left, right));
    return template_boolean(below == (comparison == LESS || comparison == LESS_OR_EQUAL));
}

static Value *run_print(TemplateCall *call) {
    format_print_all(call->set, call->arguments, call->count);
    return call_finish(call);
}

static Value *run_println(TemplateCall *call) {
    for (size_t index = 0; index < call->count && !call->set->failed; index++) {
        buffer_add_string(call_output(call), index ? " " : "");
        format_print(call->set, call->arguments[index]);
    }
    buffer_add_byte(call_output(call), '\n');
    return call_finish(call);
}

static Value *run_printf(TemplateCall *call) {
    format_printf(call->set, call_text(call, 0), call->arguments + 1, call->count - 1);
    return call_finish(call);
}

static void escape_html(Buffer *output, Text text) {
    static const char special[] = "\"'&<>";
    static const char *const entities[] = {"&#34;", "&#39;", "&amp;", "&lt;", "&gt;", "\xEF\xBF\xBD"};
    for (size_t index = 0; index < text.length; index++) {
        const char *found = strchr(special, text.data[index]);
        buffer_add(output, found ? text_of(entities[found - special]) : (Text){text.data + index, 1});
    }
}

static void escape_javascript(Buffer *output, Text text) {
    while (text.length) {
        const char *start = text.data;
        Rune rune = rune_next(&text);
        if (rune == '\\' || rune == '\'' || rune == '"') {
            buffer_add(output, (Text){(char[]){'\\', (char)rune}, 2});
        } else if (rune == '<' || rune == '>' || rune == '&' || rune == '=' ||
                   (rune != 0x7F && !rune_is_printable(rune))) {
            buffer_format(output, "\\u%04X", (unsigned)rune);
        } else {
            buffer_add(output, (Text){start, (size_t)(text.data - start)});
        }
    }
}

static Value *run_escape(TemplateCall *call) {
    for (size_t index = 0; index < call->count; index++) {
        if (call->arguments[index]->kind == VALUE_NULL) {
            call->arguments[index] = call_string(call, TEXT("<no value>"));
        }
    }
    format_print_all(call->set, call->arguments, call->count);
    Text text = call_take(call);
    if (!engine_spend(call->set, text.length)) {
        return NULL;
    }
    if (call_variant(call) == FOR_HTML) {
        escape_html(call_output(call), text);
    } else if (call_variant(call) == FOR_JAVASCRIPT) {
        escape_javascript(call_output(call), text);
    } else {
        escape_url(call_output(call), text, URL_QUERY);
    }
    return call_finish(call);
}

// No value here is ever a function.
static Value *run_call(TemplateCall *call) {
    return call_refuse(call, 0, "call");
}

const TemplateFunction go_builtins[] = {
    {"and", "pp*", NULL, false},
    {"or", "pp*", NULL, true},
    {"not", "p", run_not},
    {"len", "p", run_len},
    {"index", "pp*", run_index},
    {"eq", "ppp*", run_equal, true},
    {"ne", "pp", run_equal, false},
    {"lt", "vv", run_order, LESS},
    {"le", "vv", run_order, LESS_OR_EQUAL},
    {"gt", "vv", run_order, GREATER},
    {"ge", "vv", run_order, GREATER_OR_EQUAL},
    {"print", "v*", run_print},
    {"println", "v*", run_println},
    {"printf", "sv*", run_printf},
    {"html", "v*", run_escape, FOR_HTML},
    {"js", "v*", run_escape, FOR_JAVASCRIPT},
    {"urlquery", "v*", run_escape, FOR_QUERY},
    {"call", "pp*", run_call},
    {0},
};
