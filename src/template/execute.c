// Statements: text, actions, branches, loops and calls of other templates.
#include "template/engine.h"

#include "template/format.h"
#include "template/types.h"

enum {
    // Most templates have fewer variables, and so need no memory from the arena.
    FEW_SLOTS = 32
};

typedef enum Flow {
    FLOW_ON,
    FLOW_BREAK,
    FLOW_CONTINUE,
    FLOW_FAILED,
} Flow;

// What a range walks, and the variables that it sets.
typedef struct Loop {
    const Node *node;
    const Node *key;
    const Node *element;
    const Value *over;
    const Member *members;
    uint64_t count;
} Loop;

static Flow run_list(TemplateSet *set, const Node *node, Value *dot);

static void add_span(TemplateSet *set, const Node *node, size_t offset) {
    bool verbatim = node->kind == NODE_TEXT;
    Span span = {node->start, verbatim ? NULL : set->last_included, (uint32_t)offset, verbatim};
    if (set->spans.count < set->spans.capacity) {
        set->spans.items[set->spans.count++] = span;
    } else {
        VECTOR_PUSH(set->arena, &set->spans, span);
    }
}

static bool run_print(TemplateSet *set, const Node *node, Value *dot) {
    size_t start = set->output.length;
    set->last_included = NULL;
    const Value *value = engine_pipeline(set, node->pipeline, dot, true);
    if (set->failed) {
        return false;
    }
    if (value != &engine_printed) {
        set->node = node;
        engine_note_read(set, value, TEMPLATE_READ_WHOLE);
        format_print_action(set, value);
    }
    // Only what starts a line is ever asked about.
    char last = (char)(start ? set->output.data[start - 1] : '\n');
    size_t length = set->output.length - start;
    if (length && (last == '\n' || last == ' ' || !set->spans.count || set->last_included ||
                   memchr(set->output.data + start, '\n', length))) {
        add_span(set, node, start);
    }
    return !set->failed;
}

static Flow run_branch(TemplateSet *set, const Node *node, Value *dot) {
    Value *value = engine_pipeline(set, node->pipeline, dot, false);
    if (set->failed) {
        return FLOW_FAILED;
    }
    if (!is_true(value)) {
        return run_list(set, node->otherwise, dot);
    }
    return run_list(set, node->body, node->kind == NODE_WITH ? value : dot);
}

static bool prepare_loop(TemplateSet *set, const Value *over, Loop *loop) {
    for (const Node *command = loop->node->pipeline; command; command = command->next) {
        if (command->kind == NODE_STORE) {
            loop->key = loop->element;
            loop->element = command;
        }
    }
    set->node = loop->node;
    loop->over = over;
    loop->count = child_count(over);
    if (value_is(over, VALUE_MAP)) {
        loop->members = sorted_members(set, over);
    } else if (value_is(over, VALUE_INTEGER) && !loop->key) {
        loop->count = over->integer > 0 ? (uint64_t)over->integer : 0;
    } else if (is_bytes(over)) {
        loop->count = over->text.length;
    } else if (over && over->kind != VALUE_LIST) {
        return engine_fail(set, "range can't iterate over %s", describe_type(set, over));
    }
    return true;
}

static Value *element_at(TemplateSet *set, const Loop *loop, size_t index) {
    switch (loop->over->kind) {
    case VALUE_MAP:
        return loop->members[index].value;
    case VALUE_LIST:
        return loop->over->items[index];
    case VALUE_INTEGER:
        return new_integer(set->arena, (int64_t)index, loop->over->flavor);
    default:
        return new_integer(set->arena, (unsigned char)loop->over->text.data[index], FLAVOR_UINT8);
    }
}

static Flow run_range(TemplateSet *set, const Node *node, Value *dot) {
    const Value *over = engine_pipeline(set, node->pipeline, dot, false);
    Loop loop = {node};
    if (set->failed || !prepare_loop(set, over, &loop)) {
        return FLOW_FAILED;
    }
    Flow flow = FLOW_ON;
    for (size_t index = 0; index < loop.count && flow != FLOW_BREAK; index++) {
        Value *element = element_at(set, &loop, index);
        engine_note_read(set, element, TEMPLATE_VISITED);
        if (loop.key) {
            set->frame->slots[loop.key->slot] = loop.members
                                                    ? value_new_string(set->arena, loop.members[index].key)
                                                    : template_new_int(set->arena, (int64_t)index);
        }
        if (loop.element) {
            set->frame->slots[loop.element->slot] = element;
        }
        set->node = node;
        flow = engine_spend(set, 1) ? run_list(set, node->body, element) : FLOW_FAILED;
        if (flow == FLOW_FAILED) {
            return flow;
        }
    }
    // In Go a break in the `else` of a range ends that range, not the one around it.
    flow = loop.count ? FLOW_ON : run_list(set, node->otherwise, dot);
    return flow == FLOW_BREAK ? FLOW_ON : flow;
}

static bool run_template(TemplateSet *set, const Node *node, Value *dot) {
    const Definition *definition = engine_find(set, node->name);
    if (!definition) {
        return engine_fail(set, "template \"%.*s\" not defined", TEXT_ARG(node->name));
    }
    Value *argument = engine_pipeline(set, node->pipeline, dot, false);
    set->node = node;
    return !set->failed && engine_run(set, definition, argument);
}

static Flow run_statement(TemplateSet *set, const Node *node, Value *dot) {
    switch (node->kind) {
    case NODE_TEXT:
        add_span(set, node, set->output.length);
        buffer_add(&set->output, node_text(node));
        return FLOW_ON;
    case NODE_PRINT:
        return run_print(set, node, dot) ? FLOW_ON : FLOW_FAILED;
    case NODE_SILENT:
        engine_pipeline(set, node->pipeline, dot, false);
        return set->failed ? FLOW_FAILED : FLOW_ON;
    case NODE_RANGE:
        return run_range(set, node, dot);
    case NODE_TEMPLATE:
        return run_template(set, node, dot) ? FLOW_ON : FLOW_FAILED;
    case NODE_BREAK:
        return FLOW_BREAK;
    case NODE_CONTINUE:
        return FLOW_CONTINUE;
    default:
        return run_branch(set, node, dot);
    }
}

static Flow run_list(TemplateSet *set, const Node *node, Value *dot) {
    for (; node; node = node->next) {
        set->node = node;
        Flow flow = run_statement(set, node, dot);
        if (flow != FLOW_ON) {
            return flow;
        }
        // Calls and loops check all limits; this catches long runs of plain text.
        if (++set->steps > TEMPLATE_LIMIT_STEPS || set->output.length > TEMPLATE_LIMIT_TEXT_BYTES) {
            set->node = node;
            engine_spend(set, 0);
            return FLOW_FAILED;
        }
    }
    return FLOW_ON;
}

bool engine_run(TemplateSet *set, const Definition *definition, Value *dot) {
    Value *few[FEW_SLOTS];
    size_t count = definition->slot_count;
    Value **slots = count <= FEW_SLOTS ? memset(few, 0, count * sizeof(Value *))
                                       : arena_allocate(set->arena, count, sizeof(Value *));
    Frame frame = {definition, slots, set->frame, set->node, set->frame ? set->frame->depth + 1 : 0};
    if (frame.depth > TEMPLATE_LIMIT_CALLS ||
        set->stack_start - (uintptr_t)__builtin_frame_address(0) > TEMPLATE_LIMIT_STACK_BYTES) {
        return engine_exceed(set, "templates call one another too deeply");
    }
    slots[0] = dot;
    set->frame = &frame;
    set->node = definition->body;
    bool done = engine_spend(set, 1) && run_list(set, definition->body, dot) != FLOW_FAILED;
    set->frame = frame.parent;
    set->node = frame.caller;
    return done;
}
