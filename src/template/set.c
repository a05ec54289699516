#include "template/engine.h"

#include "template/types.h"

typedef struct Read {
    const Value *node;
    TemplateRead read;
} Read;

enum {
    // Of the calls that led to a failure, in its message.
    SHOWN_CALLERS = 8,
    // Less is not worth a record of where its lines came from.
    SHORTEST_TRACED_INCLUDE = 128
};

Value engine_printed;

static void add_functions(TemplateSet *set, const TemplateFunction *function) {
    for (; function->name; function++) {
        table_put(&set->functions, text_of(function->name), (void *)function);
    }
}

TemplateSet *template_set_new(Arena *arena, const TemplateOptions *options) {
    TemplateSet *set = ARENA_NEW(arena, TemplateSet);
    Table empty = {.arena = arena};
    *set = (TemplateSet){arena, *options, empty, empty, empty, empty, empty, empty};
    set->options.left_delimiter = text_or(options->left_delimiter, TEXT("{{"));
    set->options.right_delimiter = text_or(options->right_delimiter, TEXT("}}"));
    set->output.arena = arena;
    set->memory_start = arena_size(arena);
    add_functions(set, go_builtins);
    for (const TemplateFunction *const *table = options->functions; table && *table; table++) {
        add_functions(set, *table);
    }
    return set;
}

const Definition *engine_find(const TemplateSet *set, Text name) {
    for (const Scope *scope = set->scope; scope; scope = scope->parent) {
        const Definition *definition = table_get(scope->definitions, name);
        if (definition) {
            return definition;
        }
    }
    return table_get(&set->definitions, name);
}

__attribute__((format(printf, 2, 0))) static void record_fault(TemplateSet *set, const char *format,
                                                               va_list arguments) {
    if (!set->failed) {
        set->failed = true;
        set->fault = (TemplateFault){.message = text_format_list(set->arena, format, arguments),
                                     .location = engine_location(set->frame, set->node),
                                     .stack = engine_stack(set)};
    }
}

bool engine_fail(TemplateSet *set, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record_fault(set, format, arguments);
    va_end(arguments);
    return false;
}

bool engine_exceed(TemplateSet *set, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record_fault(set, format, arguments);
    va_end(arguments);
    set->fault.over_limit = true;
    return false;
}

Value *template_fail(TemplateCall *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    call->set->node = call->command;
    record_fault(call->set, format, arguments);
    va_end(arguments);
    return NULL;
}

size_t engine_memory(const TemplateSet *set) {
    return arena_size(set->arena) - set->memory_start + set->memory_elsewhere;
}

static bool too_much_memory(TemplateSet *set) {
    return engine_exceed(set, "templates need more than %zu MiB of memory",
                         TEMPLATE_LIMIT_MEMORY_BYTES / MEBIBYTE);
}

bool engine_too_much_text(TemplateSet *set) {
    return engine_exceed(set, "template makes more than %zu MiB of text",
                         TEMPLATE_LIMIT_TEXT_BYTES / MEBIBYTE);
}

bool engine_spend(TemplateSet *set, size_t steps) {
    set->steps += steps;
    if (set->steps > TEMPLATE_LIMIT_STEPS) {
        return engine_exceed(set, "templates take more than %zu steps", TEMPLATE_LIMIT_STEPS);
    }
    if (set->output.length > TEMPLATE_LIMIT_TEXT_BYTES) {
        return engine_too_much_text(set);
    }
    return engine_memory(set) <= TEMPLATE_LIMIT_MEMORY_BYTES || too_much_memory(set);
}

bool engine_descend(TemplateSet *set, size_t depth) {
    if (depth > LIMIT_NESTING) {
        return engine_exceed(set, "value holds itself, or is nested more than %d deep", LIMIT_NESTING);
    }
    return engine_spend(set, 1);
}

bool template_afford(TemplateCall *call, size_t count, size_t size) {
    size_t bytes = 0;
    bool overflows = __builtin_mul_overflow(count, size, &bytes);
    if (size == 1 && bytes > TEMPLATE_LIMIT_TEXT_BYTES) {
        return engine_too_much_text(call->set);
    }
    if (overflows || bytes > TEMPLATE_LIMIT_MEMORY_BYTES ||
        engine_memory(call->set) + bytes > TEMPLATE_LIMIT_MEMORY_BYTES) {
        return too_much_memory(call->set);
    }
    return engine_spend(call->set, bytes / 64);
}

// Runs a template and moves its output off the stack.
static bool capture(TemplateSet *set, const Definition *definition, Value *dot, size_t shortest_traced,
                    TemplateOutput *output) {
    size_t start = set->output.length;
    size_t first_span = set->spans.count;
    buffer_reserve(&set->output, 0);
    bool done = engine_run(set, definition, value_is(dot, VALUE_NULL) ? NULL : dot) &&
                engine_spend(set, (set->output.length - start) / 64);
    if (done) {
        Text text = text_copy(set->arena, (Text){set->output.data + start, set->output.length - start});
        bool traced = text.length >= shortest_traced;
        *output = (TemplateOutput){text, traced ? engine_take_trace(set, first_span, start, text) : NULL};
    }
    set->output.length = start;
    set->spans.count = first_span;
    return done;
}

static bool describe_fault(const TemplateSet *set, Error *error) {
    SCRATCH(scratch);
    Buffer message = {.arena = scratch};
    const TemplateStack *stack = &set->fault.stack;
    buffer_add(&message, set->fault.message);
    for (size_t index = 0; index < stack->count && index < SHOWN_CALLERS; index++) {
        const TemplateFrame *frame = &stack->items[index];
        const char *quote = frame->name.length ? "\"" : "";
        buffer_format(&message, "%sin %s%.*s%s from %.*s:%u", index ? ", " : " (", quote,
                      TEXT_ARG(text_or(frame->name, TEXT("a string run as a template"))), quote,
                      TEXT_ARG(frame->caller.file->path), frame->caller.line);
    }
    if (stack->count > SHOWN_CALLERS) {
        buffer_format(&message, ", and %zu more", stack->count - SHOWN_CALLERS);
    }
    buffer_add_string(&message, stack->count ? ")" : "");
    return error_set_at(error, set->fault.location, "%s", buffer_text(&message).data);
}

bool template_render(TemplateSet *set, Text name, Value *dot, TemplateOutput *output, Error *error) {
    const Definition *definition = engine_find(set, name);
    set->failed = false;
    set->node = NULL;
    set->root = dot;
    // A function may render with another set, on the same stack.
    static _Thread_local const TemplateSet *running;
    const TemplateSet *outer = running;
    set->stack_start = outer ? outer->stack_start : (uintptr_t)__builtin_frame_address(0);
    running = set;
    bool done = definition ? capture(set, definition, dot, 0, output)
                           : engine_fail(set, "template \"%.*s\" not defined", TEXT_ARG(name));
    running = outer;
    return done || describe_fault(set, error);
}

static Value *run_nested(TemplateCall *call, const Definition *definition, Value *dot) {
    TemplateOutput output;
    call->set->node = call->command;
    size_t shortest_traced = definition->file->path.length ? SHORTEST_TRACED_INCLUDE : SIZE_MAX;
    if (!capture(call->set, definition, dot, shortest_traced, &output)) {
        return NULL;
    }
    call->set->last_included = output.trace;
    return value_new_string(call->arena, output.text);
}

Value *template_include(TemplateCall *call, Text name, Value *dot) {
    const Definition *definition = engine_find(call->set, name);
    if (!definition) {
        return template_fail(call, "template \"%.*s\" not defined", TEXT_ARG(name));
    }
    return run_nested(call, definition, dot);
}

static const ParsedText *parse_text(TemplateCall *call, Text text) {
    TemplateSet *set = call->set;
    ParsedText *parsed = table_get(&set->texts, text);
    if (parsed) {
        return parsed;
    }
    Error error;
    const SourceFile *file = source_file_new(set->arena, TEXT(""), text);
    parsed = engine_parse_text(set, file, &error);
    if (!parsed) {
        template_fail(call, "%s, in line %u of a string run as a template", error.message,
                      error.location.line);
        return NULL;
    }
    table_put(&set->texts, text, parsed);
    return parsed;
}

Value *template_run_text(TemplateCall *call, Text text, Value *dot) {
    TemplateSet *set = call->set;
    if (!text_contains(text, set->options.left_delimiter)) {
        return value_new_string(call->arena, text);
    }
    const ParsedText *parsed = parse_text(call, text);
    if (!parsed) {
        return NULL;
    }
    Scope scope = {&parsed->definitions, set->scope};
    set->scope = parsed->definitions.count ? &scope : set->scope;
    Value *result = run_nested(call, parsed->main, dot);
    set->scope = scope.parent;
    return result;
}

const TemplateFault *template_fault(const TemplateSet *set) {
    return &set->fault;
}

void template_mark_unrepeatable(TemplateCall *call) {
    call->set->unrepeatable_calls++;
}

size_t template_unrepeatable_calls(const TemplateSet *set) {
    return set->unrepeatable_calls;
}

static Text identity_of(const Value *const *node) {
    return (Text){(const char *)node, sizeof(*node)};
}

static void record_read(TemplateSet *set, const Value *value, TemplateRead read, size_t depth) {
    Read *entry = table_get(&set->reads, identity_of(&value));
    if (!value || depth > LIMIT_NESTING || (entry && entry->read >= read)) {
        return;
    }
    if (!entry) {
        entry = ARENA_NEW(set->arena, Read);
        entry->node = value;
        table_put(&set->reads, identity_of(&entry->node), entry);
    }
    entry->read = read;
    // A template may have put nodes of the values into a map of its own.
    for (size_t index = 0; read == TEMPLATE_READ_WHOLE && index < child_count(value); index++) {
        record_read(set, child_at(value, index), read, depth + 1);
    }
}

void engine_record_read(TemplateSet *set, const Value *value, TemplateRead read) {
    record_read(set, value, read, 0);
}

TemplateRead template_was_read(const TemplateSet *set, const Value *node) {
    const Read *entry = table_get(&set->reads, identity_of(&node));
    return entry ? entry->read : TEMPLATE_UNREAD;
}
