// Calling a function: its arguments must have exactly the Go types of its signature.
#include "template/call.h"

#include "template/format.h"
#include "template/time.h"

enum {
    FEW_ARGUMENTS = 16
};

static const char *wanted_name(char letter) {
    static const char letters[] = "sbiIuftmMlSd";
    static const char *const names[] = {"a string",          "a boolean", "an int", "an int64", "a uint32",
                                        "a float64",         "a time",    "a map",  "a map",    "a list",
                                        "a list of strings", "a duration"};
    return names[strchr(letters, letter) - letters];
}

static bool fits(const TemplateSet *set, const Value *value, char letter) {
    switch (letter) {
    case 's':
        return is_string(value);
    case 'b':
        return value->kind == VALUE_BOOLEAN;
    case 'i':
        return value->kind == VALUE_INTEGER && value->flavor == FLAVOR_INT;
    case 'I':
        return value->kind == VALUE_INTEGER && value->flavor == FLAVOR_PLAIN;
    case 'd':
        return value->kind == VALUE_INTEGER && value->flavor == FLAVOR_DURATION;
    case 'f':
        return value->kind == VALUE_FLOAT;
    case 't':
        return time_of(value) != NULL;
    case 'm':
    case 'M':
        return value->kind == VALUE_MAP && element_flavor(set, value) == FLAVOR_PLAIN;
    case 'l':
        return value->kind == VALUE_LIST && element_flavor(set, value) == FLAVOR_PLAIN;
    case 'S':
        return value->kind == VALUE_LIST && element_flavor(set, value) == FLAVOR_STRINGS;
    default:
        return false;
    }
}

// A number written in the template takes the type that is asked for.
static Value *convert_constant(Arena *arena, const Value *constant, char letter) {
    bool whole = constant->kind == VALUE_INTEGER ||
                 (constant->kind == VALUE_FLOAT && value_integer(constant, 0) == value_integer(constant, 1));
    int64_t integer = value_integer(constant, 0);
    if (whole && letter == 'f') {
        return value_new_float(arena, (double)integer);
    }
    if (whole && (letter == 'i' || letter == 'I' || letter == 'd' || (letter == 'u' && integer >= 0))) {
        return new_integer(arena, integer, letter == 'i' ? FLAVOR_INT : FLAVOR_PLAIN);
    }
    return NULL;
}

static Value *refuse_argument(TemplateCall *call, const Value *value, char letter) {
    Text path = template_argument_path(call, call->count);
    Text subject = path.length ? path : text_format(call->arena, "argument %zu", call->count + 1);
    bool missing = value_is(value, VALUE_NULL);
    template_fail(call, "%s needs %s, but %.*s is %s", call->function->name, wanted_name(letter),
                  TEXT_ARG(subject), missing ? "not set" : describe_type(call->set, value));
    call->set->fault.nil_path = missing ? path : (Text){0};
    return NULL;
}

static Value *accept_argument(TemplateCall *call, const Node *node, Value *value, char letter) {
    if (letter != 'p' && letter != 'M') {
        engine_note_read(call->set, value, TEMPLATE_READ_WHOLE);
        call->set->steps += value_text(value).length / TEMPLATE_STEP_BYTES;
    }
    if (letter == 'v' || letter == 'p') {
        return value ? value : template_nil();
    }
    if (value && fits(call->set, value, letter)) {
        return value;
    }
    if (!value && strchr("mMlS", letter)) {
        Value *empty =
            letter == 'm' || letter == 'M' ? value_new_map(call->arena) : value_new_list(call->arena);
        empty->flavor = FLAVOR_NIL | (letter == 'S' ? FLAVOR_STRINGS : FLAVOR_PLAIN);
        return empty;
    }
    bool constant = value && node && node->kind == NODE_CONSTANT;
    Value *converted = constant ? convert_constant(call->arena, value, letter) : NULL;
    return converted ? converted : refuse_argument(call, value, letter);
}

static bool check_count(TemplateCall *call, size_t count) {
    const char *signature = call->function->signature;
    size_t length = 0;
    while (signature[length] && signature[length] != '*') {
        length++;
    }
    bool variadic = signature[length] == '*';
    if (variadic ? count + 1 >= length : count == length) {
        return true;
    }
    return template_fail(call, "wrong number of arguments for %s: want %s%zu, got %zu", call->function->name,
                         variadic ? "at least " : "", length - variadic, count);
}

// `and` and `or` have no C function, because they stop at the first argument that settles the answer.
static Value *short_circuit(TemplateCall *call, Value *piped) {
    Value *value = NULL;
    for (const Node *node = call->command->arguments; node; node = node->next) {
        value = engine_argument(call->set, node, call->dot);
        if (call->set->failed || is_true(value) == call->function->variant) {
            return value;
        }
    }
    return call->piped ? piped : value;
}

static bool gather_arguments(TemplateCall *call, Value *piped, size_t count) {
    const char *letter = call->function->signature;
    const Node *node = call->command->arguments;
    for (; call->count < count; call->count++) {
        Value *value = node ? engine_argument(call->set, node, call->dot) : piped;
        call->arguments[call->count] = call->set->failed ? NULL : accept_argument(call, node, value, *letter);
        if (!call->arguments[call->count]) {
            return false;
        }
        node = node ? node->next : NULL;
        letter += letter[1] != '*';
    }
    return true;
}

Value *engine_call(TemplateCall *call, Value *piped) {
    TemplateSet *set = call->set;
    size_t count = call->piped != NULL;
    for (const Node *node = call->command->arguments; node; node = node->next) {
        count++;
    }
    if (!check_count(call, count)) {
        return NULL;
    }
    if (!call->function->run) {
        return short_circuit(call, piped);
    }
    Value *few[FEW_ARGUMENTS];
    call->arguments = count <= FEW_ARGUMENTS ? few : arena_allocate(call->arena, count, sizeof(Value *));
    Value *result = NULL;
    if (gather_arguments(call, piped, count)) {
        set->node = call->command;
        call->text_start = set->output.length;
        result = engine_spend(set, 1) ? call->function->run(call) : NULL;
    }
    call->arguments = NULL;
    bool too_long = result && value_text(result).length > TEMPLATE_LIMIT_TEXT_BYTES;
    return set->failed || (too_long && !template_afford(call, result->text.length, 1)) ? NULL : result;
}

Value *template_delegate(TemplateCall *call, const char *name, Value **arguments, size_t count) {
    for (const TemplateFunction *const *table = call->set->options.functions; *table; table++) {
        for (const TemplateFunction *function = *table; function->name; function++) {
            if (strcmp(function->name, name) == 0) {
                TemplateCall inner = *call;
                inner.function = function;
                inner.arguments = arguments;
                inner.count = count;
                inner.printed = false;
                Value *result = function->run(&inner);
                return call->set->failed ? NULL : result;
            }
        }
    }
    return template_fail(call, "function \"%s\" not defined", name);
}

Value *call_finish(TemplateCall *call) {
    Buffer *output = &call->set->output;
    if (call->set->failed || !engine_spend(call->set, 0)) {
        return NULL;
    }
    return call->printed && output->data ? &engine_printed : call_string(call, call_take(call));
}

Text call_written(TemplateCall *call) {
    return text_from(buffer_text(&call->set->output), call->text_start);
}

Text call_take(TemplateCall *call) {
    Text text = text_copy(call->arena, call_written(call));
    call->set->output.length = call->text_start;
    return text;
}

Text call_to_text(TemplateCall *call, const Value *value) {
    if (value->kind == VALUE_STRING) {
        return value->text;
    }
    Buffer *output = &call->set->output;
    size_t start = output->length;
    format_print(call->set, value);
    Text text = text_copy(call->arena, text_from(buffer_text(output), start));
    output->length = start;
    return text;
}

bool call_slow(TemplateCall *call) {
    return ++call->set->slow_calls <= TEMPLATE_LIMIT_SLOW_CALLS ||
           engine_exceed(call->set, "templates make more than %d keys and password hashes",
                         TEMPLATE_LIMIT_SLOW_CALLS);
}

Value *call_refuse(TemplateCall *call, size_t index, const char *doing) {
    Text path = template_argument_path(call, index);
    const Value *value = call->arguments[index];
    bool missing = value->kind == VALUE_NULL;
    template_fail(call, "cannot %s %.*s: it is %s", doing, TEXT_ARG(text_or(path, TEXT("this value"))),
                  missing ? "not set" : describe_type(call->set, value));
    call->set->fault.nil_path = missing ? path : (Text){0};
    return NULL;
}

Value *call_new_list(TemplateCall *call, size_t capacity, unsigned flavor) {
    return template_afford(call, capacity, sizeof(Value *)) ? new_list(call->arena, capacity, flavor) : NULL;
}

bool call_push_string(TemplateCall *call, Value *list, Text text) {
    value_push(call->arena, list, call_string(call, text));
    return engine_spend(call->set, 1);
}
