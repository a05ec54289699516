// For messages: where a running template is, who called it, and which value an expression names.
#include "template/engine.h"

#include "template/types.h"
#include "value/path.h"

Location engine_location(const Frame *frame, const Node *node) {
    for (; frame && !frame->definition->file->path.length && frame->parent; frame = frame->parent) {
        node = frame->caller;
    }
    if (!frame) {
        return (Location){0};
    }
    if (!node) {
        return (Location){frame->definition->file};
    }
    bool follows_variable = node->kind == NODE_FIELDS && node->receiver;
    return syntax_location(frame->definition->file, follows_variable ? node->receiver->start : node->start);
}

TemplateStack engine_stack(const TemplateSet *set) {
    TemplateStack stack = {0};
    Location location = {0};
    const Node *located = NULL;
    for (const Frame *frame = set->frame; frame && frame->parent; frame = frame->parent) {
        // Runaway recursion repeats one place, and finding a line is slow.
        if (frame->caller != located) {
            location = engine_location(frame->parent, frame->caller);
            located = frame->caller;
        }
        VECTOR_PUSH(set->arena, &stack, (TemplateFrame){frame->definition->name, location});
    }
    return stack;
}

Location template_call_location(const TemplateCall *call) {
    call->set->steps += call->set->frame->definition->file->content.length / 64;
    return engine_location(call->set->frame, call->command);
}

TemplateStack template_call_stack(const TemplateCall *call) {
    call->set->steps += call->set->frame->depth * 64;
    return engine_stack(call->set);
}

typedef struct Visit {
    const Value *value;
    const struct Visit *parent;
    size_t index; // in the parent
} Visit;

static void add_steps(Buffer *path, const Visit *visit) {
    SCRATCH(scratch);
    VECTOR(const Visit *) steps = {0};
    for (; visit->parent; visit = visit->parent) {
        VECTOR_PUSH(scratch, &steps, visit);
    }
    for (size_t left = steps.count; left > 0; left--) {
        const Visit *step = steps.items[left - 1];
        if (step->parent->value->kind == VALUE_LIST) {
            buffer_format(path, "[%zu]", step->index);
        } else {
            path_add_key(path, step->parent->value->members[step->index].key);
        }
    }
}

// Breadth first, since the shortest path is the one that people write, and values may be cyclic.
static bool find_path(TemplateSet *set, const Value *wanted, Buffer *path) {
    SCRATCH(scratch);
    Table seen = {.arena = scratch};
    VECTOR(const Visit *) queue = {0};
    Visit root = {set->root};
    VECTOR_PUSH(scratch, &queue, &root);
    for (size_t next = 0; next < queue.count && set->steps < TEMPLATE_LIMIT_STEPS; next++) {
        const Visit *visit = queue.items[next];
        if (visit->value == wanted) {
            add_steps(path, visit);
            return true;
        }
        bool fresh = child_count(visit->value) &&
                     table_add(&seen, (Text){(const char *)&visit->value, sizeof(visit->value)});
        for (size_t index = 0; fresh && index < child_count(visit->value); index++) {
            Visit *child = ARENA_NEW(scratch, Visit);
            *child = (Visit){child_at(visit->value, index), visit, index};
            VECTOR_PUSH(scratch, &queue, child);
            set->steps += 4;
        }
    }
    return false;
}

// Constants such as nil are shared, so where they stand says nothing.
static Text path_of_value(TemplateSet *set, const Value *value) {
    Buffer path = {.arena = set->arena};
    bool shared = !value || value == template_nil() || value->kind == VALUE_BOOLEAN;
    if (shared || !find_path(set, value, &path) || !path.length) {
        return (Text){0};
    }
    return text_format(set->arena, ".%s", buffer_text(&path).data);
}

static Text path_of(TemplateSet *set, const Node *node, const Value *dot, size_t depth);

static Text path_of_pipeline(TemplateSet *set, const Node *pipeline, const Value *dot, size_t depth) {
    bool single = pipeline && (!pipeline->next || pipeline->next->kind == NODE_STORE);
    return single ? path_of(set, pipeline, dot, depth + 1) : (Text){0};
}

static Text path_of_variable(TemplateSet *set, const Node *node, const Value *dot, size_t depth) {
    const Value *value = set->frame->slots[node->slot];
    if (value == set->root) {
        return (Text){0};
    }
    Text path = path_of_value(set, value);
    if (!path.length && !is_true(value)) {
        path = path_of_pipeline(set, node->origin, dot, depth);
    }
    return text_or(path, node_text(node));
}

// Charts pass parts of the root around in maps of their own, as in `.context.Values.a`: the path then starts
// at the first field that leads back into the root.
static Text path_of_fields(TemplateSet *set, const Node *node, const Value *dot, size_t depth) {
    Text start = path_of(set, node->receiver, dot, depth + 1);
    Text fields = node_text(node);
    bool from_variable = node->receiver && node->receiver->kind == NODE_VARIABLE;
    const Value *value =
        from_variable ? set->frame->slots[node->receiver->slot] : (node->receiver ? NULL : dot);
    bool rooted = value == set->root || text_starts_with(start, TEXT("."));
    for (Text rest = fields; !rooted && value && rest.length;) {
        Text name = text_slice(text_from(rest, 1), 0, text_find(text_from(rest, 1), TEXT(".")));
        rest = text_from(rest, name.length + 1);
        value = value_get(value, name);
        Text found = path_of_value(set, value);
        rooted = value == set->root || found.length;
        start = rooted ? found : start;
        fields = rooted ? rest : fields;
    }
    return text_format(set->arena, "%.*s%.*s", TEXT_ARG(start), TEXT_ARG(fields));
}

static Text path_of(TemplateSet *set, const Node *node, const Value *dot, size_t depth) {
    if (depth > LIMIT_NESTING) {
        return (Text){0};
    }
    switch (node ? node->kind : NODE_DOT) {
    case NODE_DOT:
        return path_of_value(set, dot);
    case NODE_VARIABLE:
        return path_of_variable(set, node, dot, depth);
    case NODE_GROUP:
        return path_of_pipeline(set, node->pipeline, dot, depth);
    case NODE_FIELDS:
        return path_of_fields(set, node, dot, depth);
    default:
        return (Text){0};
    }
}

Text engine_path(TemplateSet *set, const Node *node, const Value *dot) {
    return path_of(set, node, dot, 0);
}

Text template_argument_path(const TemplateCall *call, size_t index) {
    const Node *argument = call->command->arguments;
    for (; argument && index > 0; index--) {
        argument = argument->next;
    }
    argument = argument ? argument : call->piped;
    return argument ? engine_path(call->set, argument, call->dot) : (Text){0};
}
