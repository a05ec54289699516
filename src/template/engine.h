// The state of a set, and what the parts of the engine offer one another.
//
// Go has two kinds of nothing. While a template runs, a NULL Value is "no value": a field of it is no value
// again. VALUE_NULL is a nil that is stored in a map or list: a field of it is an error. A pipeline turns
// the second into the first, which is why `(.a).b` is safe where `.a.b` is not.
#pragma once

#include "base/buffer.h"
#include "template/limits.h"
#include "template/syntax.h"

typedef struct Frame {
    const Definition *definition;
    Value **slots;
    const struct Frame *parent;
    const Node *caller; // in the parent
    size_t depth;
} Frame;

// What a text that is being run has defined.
typedef struct Scope {
    const Table *definitions;
    const struct Scope *parent;
} Scope;

// A stretch of output, up to the next span's offset.
typedef struct Span {
    const char *source;
    const TemplateTrace *included; // the last template that an action included
    uint32_t offset;
    bool verbatim;
} Span;

struct TemplateSet {
    Arena *arena;
    TemplateOptions options;
    Table functions;
    Table definitions;
    Table texts;       // parsed by template_run_text
    Table patterns;    // regular expressions
    Table constraints; // on versions
    Table reads;
    VECTOR(const SourceFile *) files;

    // Templates and functions write on top of one stack of text, and what is finished is moved to the arena.
    Buffer output;
    VECTOR(Span) spans;
    const TemplateTrace *last_included;

    const Frame *frame;
    const Scope *scope;
    const Node *node; // where a failure is reported
    Value *root;
    bool failed;
    TemplateFault fault;

    size_t steps;
    size_t slow_calls;
    size_t unrepeatable_calls;
    size_t memory_start;
    size_t memory_elsewhere; // held by libraries, or in the arenas of other threads
    uintptr_t stack_start;
};

// Stands for the result of a function that has written it straight to the output.
extern Value engine_printed;

extern const TemplateFunction go_builtins[];

// load.c. What the text defines stays with it.
ParsedText *engine_parse_text(TemplateSet *set, const SourceFile *file, Error *error);

// set.c. Whatever returns false has failed at `set->node`.
const Definition *engine_find(const TemplateSet *set, Text name);
PRINTF_LIKE(2) bool engine_fail(TemplateSet *set, const char *format, ...);
PRINTF_LIKE(2) bool engine_exceed(TemplateSet *set, const char *format, ...);
bool engine_too_much_text(TemplateSet *set);
size_t engine_memory(const TemplateSet *set);

// Counts steps, and checks them, the memory and the output against their limits.
bool engine_spend(TemplateSet *set, size_t steps);

// For each node of a walk over a value, which may be cyclic or share nodes many times over.
bool engine_descend(TemplateSet *set, size_t depth);

void engine_record_read(TemplateSet *set, const Value *value, TemplateRead read);

static inline void engine_note_read(TemplateSet *set, const Value *value, TemplateRead read) {
    if (set->options.record_reads) {
        engine_record_read(set, value, read);
    }
}

// execute.c. Adds the template's output to `set->output`.
bool engine_run(TemplateSet *set, const Definition *definition, Value *dot);

// evaluate.c. On failure these set `set->failed`. With `printed`, the result may be &engine_printed.
Value *engine_pipeline(TemplateSet *set, const Node *pipeline, Value *dot, bool printed);
Value *engine_argument(TemplateSet *set, const Node *node, Value *dot);

// call.c. Evaluates the arguments of `call->command`, checks them and runs `call->function`.
Value *engine_call(TemplateCall *call, Value *piped);

// trace.c. Takes the spans from `first_span` off the stack; `text` was written from offset `start`.
const TemplateTrace *engine_take_trace(TemplateSet *set, size_t first_span, size_t start, Text text);

// whereabouts.c.
Location engine_location(const Frame *frame, const Node *node);
TemplateStack engine_stack(const TemplateSet *set);

// An expression as a path from the root, or the empty Text.
Text engine_path(TemplateSet *set, const Node *node, const Value *dot);
