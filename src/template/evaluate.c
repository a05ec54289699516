// Expressions: pipelines, variables, and chains of fields and methods.
#include "template/engine.h"

#include "template/types.h"

// One command of a pipeline, with what the command before it gave.
typedef struct Stage {
    const Node *command;
    Value *dot;
    const Node *piped_from; // NULL for the first
    Value *piped;
    bool printed;
} Stage;

static Value *call_function(TemplateSet *set, const Stage *stage, const TemplateFunction *function,
                            Value *receiver) {
    TemplateCall call = {.set = set,
                         .arena = set->arena,
                         .context = set->options.context,
                         .receiver = receiver,
                         .function = function,
                         .command = stage->command,
                         .piped = stage->piped_from,
                         .dot = stage->dot,
                         .printed = stage->printed};
    return engine_call(&call, stage->piped);
}

// `name` points into the text of the stage's command.
static Value *fail_on_field(TemplateSet *set, const Stage *stage, const Value *receiver, Text name) {
    Node before = *stage->command;
    before.length = (uint32_t)(name.data - 1 - before.start);
    Text path = text_or(engine_path(set, &before, stage->dot), TEXT("."));
    set->node = stage->command;
    if (receiver->kind == VALUE_NULL) {
        engine_fail(set, "cannot read .%.*s: %.*s is not set", TEXT_ARG(name), TEXT_ARG(path));
        set->fault.nil_path = path;
    } else if (receiver->kind == VALUE_OPAQUE) {
        engine_fail(set, "%s has no field %.*s", type_name(set, receiver), TEXT_ARG(name));
    } else {
        engine_fail(set, "cannot read .%.*s: %.*s is %s", TEXT_ARG(name), TEXT_ARG(path),
                    describe_type(set, receiver));
    }
    return NULL;
}

static Value *read_field(TemplateSet *set, const Stage *stage, Value *receiver, Text name, bool last) {
    const TemplateFunction *method =
        receiver->flavor || receiver->kind == VALUE_OPAQUE ? find_method(set, receiver, name) : NULL;
    if (method) {
        // Only the last name of a chain gets the arguments.
        Node bare = *stage->command;
        bare.arguments = NULL;
        Value *result = call_function(set, last ? stage : &(Stage){&bare, stage->dot}, method, receiver);
        set->node = stage->command;
        return result;
    }
    bool is_map = receiver->kind == VALUE_MAP;
    Value *found = is_map ? value_get(receiver, name) : struct_field(receiver, name);
    if (!found && !is_map) {
        return fail_on_field(set, stage, receiver, name);
    }
    if (last && (stage->command->arguments || stage->piped_from)) {
        set->node = stage->command;
        engine_fail(set, "%.*s is not a method but has arguments", TEXT_ARG(name));
        return NULL;
    }
    if (!found) {
        return set->options.missing_key_zero ? missing_element(set, receiver) : NULL;
    }
    engine_note_read(set, found, TEMPLATE_VISITED);
    return found;
}

static Value *read_fields(TemplateSet *set, const Stage *stage) {
    const Node *node = stage->command;
    Value *value = node->receiver ? engine_argument(set, node->receiver, stage->dot) : stage->dot;
    const char *end = node->start + node->length;
    for (const char *cursor = node->start; value && cursor < end; set->steps++) {
        const char *name = ++cursor;
        while (cursor < end && *cursor != '.') {
            cursor++;
        }
        value = read_field(set, stage, value, (Text){name, (size_t)(cursor - name)}, cursor == end);
    }
    return value;
}

static Value *evaluate(TemplateSet *set, const Stage *stage) {
    const Node *node = stage->command;
    switch (node->kind) {
    case NODE_FIELDS:
        return read_fields(set, stage);
    case NODE_CALL:
        return call_function(set, stage, node->function, NULL);
    case NODE_CONSTANT:
        return node->constant;
    case NODE_DOT:
        return stage->dot;
    case NODE_VARIABLE:
        return set->frame->slots[node->slot];
    case NODE_GROUP:
        return engine_pipeline(set, node->pipeline, stage->dot, false);
    case NODE_STORE:
        set->frame->slots[node->slot] = stage->piped;
        return stage->piped;
    case NODE_INVALID:
        set->node = node;
        engine_fail(set, "%s", node->problem);
        return NULL;
    default:
        return NULL;
    }
}

Value *engine_argument(TemplateSet *set, const Node *node, Value *dot) {
    set->steps++;
    return evaluate(set, &(Stage){node, dot});
}

Value *engine_pipeline(TemplateSet *set, const Node *pipeline, Value *dot, bool printed) {
    Stage stage = {.dot = dot};
    for (const Node *command = pipeline; command && !set->failed; command = command->next) {
        stage.command = command;
        stage.printed = printed && !command->next;
        Value *value = evaluate(set, &stage);
        stage.piped = value == &engine_printed || !value_is(value, VALUE_NULL) ? value : NULL;
        stage.piped_from = command;
    }
    return stage.piped;
}
