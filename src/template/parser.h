// What the two halves of the parser share: parse_blocks.c reads statements, parse_pipeline.c expressions.
#pragma once

#include "template/lexer.h"
#include "template/syntax.h"

// Go's parser accepts some variables that are not there when the template runs.
#define NO_SLOT SIZE_MAX

typedef struct Variable {
    Text name;
    size_t slot;
    struct Variable *hidden; // the earlier one of the same name
    struct Variable *previous;
    size_t position;
    const Node *origin;
    size_t dot; // which dot its origin saw
} Variable;

typedef struct Parser {
    const TemplateSet *set;
    Arena *arena;
    Arena *scratch;
    const SourceFile *file;
    Table *definitions;
    Error *error;
    Lexer lexer;
    Token token; // the next one
    Table variables;
    Variable *newest;
    size_t slot_count;
    size_t dot; // counts the `with` and `range` blocks around
    size_t depth;
    bool in_range;
    size_t node_count;
    size_t most_memory; // of both arenas together
    bool out_of_room;   // the text was cut short because its tree grew too large
} Parser;

static inline void parser_advance(Parser *parser) {
    parser->token = lexer_token(&parser->lexer);
}

// These return NULL on failure.
PRINTF_LIKE(3) void *parser_fail(Parser *parser, const char *position, const char *format, ...);
void *parser_unexpected(Parser *parser, const char *context);

// Reads commands up to a token of kind `end`, and stops before it. `context` is for messages.
Node *parser_pipeline(Parser *parser, const char *context, TokenKind end);

// Goes one level deeper, unless that is too deep.
bool parser_enter(Parser *parser);

Node *parser_node(Parser *parser, NodeKind kind, Text text);

// Forgets the variables declared after `kept`.
void parser_leave_scope(Parser *parser, const Variable *kept);
