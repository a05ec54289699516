// Go's text/template over the value tree. docs/templates.md states the limits and the known differences.
// template/function.h is for adding functions and types, and template/tables.h has the stock functions.
// A set belongs to one thread, and everything that it makes lives in its arena.
#pragma once

#include "base/error.h"
#include "value/value.h"

typedef struct TemplateSet TemplateSet;
typedef struct TemplateFunction TemplateFunction;
typedef struct TemplateType TemplateType;
typedef struct TemplateTrace TemplateTrace;

typedef struct TemplateOptions {
    Text left_delimiter;  // "{{" if empty
    Text right_delimiter; // "}}" if empty
    // Function tables on top of Go's own, ending with NULL. A later table overrides an earlier one.
    const TemplateFunction *const *functions;
    // The caller's named map and slice types: a value of flavor FLAVOR_NAMED + n has the type `types[n]`.
    const TemplateType *const *types;
    // Go's missingkey=zero: `.a.b` fails where `.a` is missing. Either way, nil prints as "<no value>".
    bool missing_key_zero;
    bool record_reads; // for template_was_read
    void *context;     // for the caller's functions
} TemplateOptions;

TemplateSet *template_set_new(Arena *arena, const TemplateOptions *options);

// Adds a file as the template `name`, with all that it defines. A later definition replaces an earlier one
// unless it is blank. The set borrows the file.
bool template_parse(TemplateSet *set, Text name, const SourceFile *file, Error *error);

typedef struct TemplateSource {
    Text name;
    const SourceFile *file;
    const Error *error; // is set where it does not parse
} TemplateSource;

// The same for each in turn, but parsed on several processors.
void template_parse_all(TemplateSet *set, TemplateSource *sources, size_t count);

typedef struct TemplateOutput {
    Text text;
    const TemplateTrace *trace;
} TemplateOutput;

// Templates may change the maps that `dot` leads to, and fill them with nodes from the set's arena.
// The error has the file, line and column, and its message ends with the calls that led there.
bool template_render(TemplateSet *set, Text name, Value *dot, TemplateOutput *output, Error *error);

// The place in a template that wrote a line of output (counted from 1), through includes where their text
// was kept line for line.
Location template_origin(const TemplateTrace *trace, uint32_t line);

typedef struct TemplateFrame {
    Text name;       // the template that was called; empty for text run by template_run_text
    Location caller; // where it was called
} TemplateFrame;

typedef VECTOR(TemplateFrame) TemplateStack;

// The parts of the last error of template_render.
typedef struct TemplateFault {
    Text message;
    Location location;
    Text nil_path;       // such as ".Values.image", where a field of nil was read; else empty
    TemplateStack stack; // innermost first
    bool over_limit;     // it ran out of steps, memory or depth, so further renders are pointless
} TemplateFault;

const TemplateFault *template_fault(const TemplateSet *set);

// How many calls so far drew on randomness or the clock. If a render adds none, it is repeatable.
size_t template_unrepeatable_calls(const TemplateSet *set);

typedef enum TemplateRead {
    TEMPLATE_UNREAD,
    TEMPLATE_VISITED,    // looked up by key or index, or ranged over; says nothing of its children
    TEMPLATE_READ_WHOLE, // printed, or given to a function such as toYaml or merge; covers its children
} TemplateRead;

// By the identity of the node. Needs `record_reads`.
TemplateRead template_was_read(const TemplateSet *set, const Value *node);
