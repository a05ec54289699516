// The parsed form of a template. Functions and variables are already resolved.
#pragma once

#include "base/table.h"
#include "template/function.h"

typedef enum NodeKind {
    // Statements.
    NODE_TEXT,
    NODE_PRINT,
    NODE_SILENT, // an action that sets a variable
    NODE_IF,
    NODE_WITH,
    NODE_RANGE,
    NODE_TEMPLATE,
    NODE_BREAK,
    NODE_CONTINUE,
    // Commands, and their arguments.
    NODE_CONSTANT,
    NODE_NIL,
    NODE_DOT,
    NODE_VARIABLE,
    NODE_FIELDS,
    NODE_CALL,
    NODE_GROUP,   // a pipeline in parentheses
    NODE_STORE,   // ends a pipeline: `$x := a | b` is a, b, store
    NODE_INVALID, // what Go refuses only when it is reached
} NodeKind;

typedef struct Node Node;

// Statements, the commands of a pipeline and arguments are each chained by `next`.
struct Node {
    NodeKind kind;
    uint32_t length;
    const char *start; // in the source: the text itself, the names of fields, or the first token
    Node *next;
    union {
        struct {
            Node *pipeline;
            union {
                struct {
                    Node *body;
                    Node *otherwise;
                };
                Text name; // of the template to call
            };
        };
        struct {
            Node *arguments;
            const TemplateFunction *function;
            Node *receiver; // of fields; NULL is the dot
        };
        struct {
            size_t slot;
            const Node *origin; // the pipeline that declared the variable, if the dot is still the same
        };
        Value *constant;
        const char *problem;
    };
};

static inline Text node_text(const Node *node) {
    return (Text){node->start, node->length};
}

typedef struct Definition {
    Text name;
    const Node *body;
    size_t slot_count;      // slot 0 is $
    const SourceFile *file; // has no path if a template made the text
} Definition;

typedef struct ParsedText {
    const Definition *main; // what stands outside of the definitions
    Table definitions;      // with `main`, if that has a name
} ParsedText;

// Changes nothing in the set, so several may run at once. The tree may take `room` bytes. NULL on an error.
ParsedText *syntax_parse(Arena *arena, const TemplateSet *set, Text name, const SourceFile *file, size_t room,
                         Error *error);

bool syntax_is_blank(const Definition *definition);

// The line and column of a position in a file.
Location syntax_location(const SourceFile *file, const char *position);
