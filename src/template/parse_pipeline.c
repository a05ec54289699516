#include "template/engine.h"
#include "template/literal.h"
#include "template/parser.h"

static size_t slot_of(const Variable *variable) {
    return variable ? variable->slot : NO_SLOT;
}

// Until its pipeline has been read, the name keeps the meaning that it had.
static Variable *mention_variable(Parser *parser, Text name) {
    Variable *variable = ARENA_NEW(parser->scratch, Variable);
    Variable *hidden = table_get(&parser->variables, name);
    size_t position = parser->newest->position + 1;
    *variable = (Variable){name, slot_of(hidden), hidden, parser->newest, position};
    table_put(&parser->variables, name, variable);
    parser->newest = variable;
    return variable;
}

void parser_leave_scope(Parser *parser, const Variable *kept) {
    for (; parser->newest != kept; parser->newest = parser->newest->previous) {
        table_put(&parser->variables, parser->newest->name, parser->newest->hidden);
    }
}

static Node *invalidate(Node *node, const char *problem) {
    node->kind = NODE_INVALID;
    node->problem = problem;
    return node;
}

static Node *variable_node(Parser *parser, NodeKind kind, Text name, const Variable *variable) {
    Node *node = parser_node(parser, kind, name);
    node->slot = variable->slot;
    node->origin = variable->dot == parser->dot ? variable->origin : NULL;
    return variable->slot == NO_SLOT ? invalidate(node, "undefined variable") : node;
}

static Node *constant_node(Parser *parser, Value *constant) {
    Node *node = parser_node(parser, NODE_CONSTANT, parser->token.text);
    node->constant = constant;
    return node;
}

static bool has_fraction(Text number) {
    for (size_t index = 0; index < number.length; index++) {
        if (strchr(".eEpP", number.data[index])) {
            return true;
        }
    }
    return false;
}

static Node *parse_number(Parser *parser) {
    Text text = parser->token.text;
    int64_t integer = 0;
    uint64_t large = 0;
    double number = 0;
    if (literal_integer(text, 0, &integer)) {
        return constant_node(parser, template_new_int(parser->arena, integer));
    }
    if (literal_unsigned(text, 0, &large)) {
        return invalidate(constant_node(parser, NULL), "number overflows int");
    }
    if (has_fraction(text) && literal_float(text, &number)) {
        return constant_node(parser, value_new_float(parser->arena, number));
    }
    return parser_fail(parser, text.data, "bad number syntax: %.*s", TEXT_ARG(text));
}

static Node *parse_quoted(Parser *parser) {
    Text quoted = parser->token.text;
    Text string;
    Rune character = 0;
    if (parser->token.kind == TOKEN_STRING && literal_string(parser->arena, quoted, &string)) {
        return constant_node(parser, value_new_string(parser->arena, string));
    }
    if (parser->token.kind == TOKEN_CHARACTER && literal_character(quoted, &character)) {
        return constant_node(parser, template_new_int(parser->arena, character));
    }
    return parser_fail(parser, quoted.data, "bad escape or character in quotes");
}

static Node *parse_word(Parser *parser) {
    Text word = parser->token.text;
    const TemplateFunction *function = table_get(&parser->set->functions, word);
    if (function) {
        Node *node = parser_node(parser, NODE_CALL, word);
        node->function = function;
        return node;
    }
    if (text_is(word, "true") || text_is(word, "false")) {
        return constant_node(parser, template_boolean(text_is(word, "true")));
    }
    if (text_is(word, "nil")) {
        return parser_node(parser, NODE_NIL, word);
    }
    if (text_among(word, "block break continue define else end if range template with")) {
        return parser_unexpected(parser, "command");
    }
    return parser_fail(parser, word.data, "function \"%.*s\" not defined", TEXT_ARG(word));
}

static Node *parse_variable(Parser *parser) {
    Text name = parser->token.text;
    const Variable *variable = table_get(&parser->variables, name);
    if (!variable) {
        return parser_fail(parser, name.data, "undefined variable \"%.*s\"", TEXT_ARG(name));
    }
    return variable_node(parser, NODE_VARIABLE, name, variable);
}

static Node *parse_group(Parser *parser) {
    Node *node = parser_node(parser, NODE_GROUP, parser->token.text);
    if (!parser_enter(parser)) {
        return NULL;
    }
    parser_advance(parser);
    node->pipeline = parser_pipeline(parser, "parenthesized pipeline", TOKEN_RIGHT);
    parser->depth--;
    return node->pipeline ? node : NULL;
}

// Stops on the term's last token.
static Node *parse_term(Parser *parser) {
    switch (parser->token.kind) {
    case TOKEN_FIELDS:
        return parser_node(parser, NODE_FIELDS, parser->token.text);
    case TOKEN_DOT:
        return parser_node(parser, NODE_DOT, parser->token.text);
    case TOKEN_WORD:
        return parse_word(parser);
    case TOKEN_VARIABLE:
        return parse_variable(parser);
    case TOKEN_STRING:
    case TOKEN_CHARACTER:
        return parse_quoted(parser);
    case TOKEN_NUMBER:
        return parse_number(parser);
    case TOKEN_LEFT:
        return parse_group(parser);
    default:
        return parser_unexpected(parser, "command");
    }
}

static bool is_literal(const Node *node) {
    return node->kind == NODE_CONSTANT || node->kind == NODE_NIL || node->kind == NODE_DOT;
}

static Node *parse_operand(Parser *parser) {
    Node *term = parse_term(parser);
    if (!term) {
        return NULL;
    }
    parser_advance(parser);
    if (parser->token.kind != TOKEN_FIELDS || parser->token.spaced || is_literal(term)) {
        return term;
    }
    Node *fields = parser_node(parser, NODE_FIELDS, parser->token.text);
    fields->receiver = term;
    parser_advance(parser);
    return fields;
}

static bool ends_command(TokenKind kind) {
    return kind == TOKEN_CLOSE || kind == TOKEN_RIGHT || kind == TOKEN_PIPE;
}

static Node *parse_command(Parser *parser, bool piped) {
    Node *command = parse_operand(parser);
    Node *arguments = NULL;
    for (Node **tail = &arguments; command && !ends_command(parser->token.kind); tail = &(*tail)->next) {
        *tail = parser->token.spaced ? parse_operand(parser) : parser_unexpected(parser, "operand");
        if (!*tail) {
            return NULL;
        }
    }
    if (!command) {
        return NULL;
    }
    if (command->kind == NODE_CALL || command->kind == NODE_FIELDS) {
        command->arguments = arguments;
    } else if (piped && is_literal(command)) {
        return parser_fail(parser, command->start, "non executable command in pipeline");
    } else if (arguments || piped) {
        invalidate(command, "can't give argument to non-function");
    } else if (command->kind == NODE_NIL) {
        invalidate(command, "nil is not a command");
    }
    return command;
}

typedef struct Targets {
    Variable *variables[2];
    size_t count;
    bool declares;
} Targets;

// Reads `$x :=`, `$x =` or, for a range, `$x, $y :=`, if that is what comes next.
static bool parse_targets(Parser *parser, const char *context, Targets *targets) {
    while (parser->token.kind == TOKEN_VARIABLE) {
        Lexer ahead = parser->lexer;
        TokenKind after = lexer_token(&ahead).kind;
        if (after != TOKEN_DECLARE && after != TOKEN_ASSIGN && after != TOKEN_COMMA) {
            break;
        }
        if (after == TOKEN_COMMA && (targets->count || strcmp(context, "range") != 0)) {
            return parser_fail(parser, parser->token.text.data, "too many declarations in %s", context);
        }
        targets->variables[targets->count++] = mention_variable(parser, parser->token.text);
        targets->declares = after != TOKEN_ASSIGN;
        parser->lexer = ahead;
        parser_advance(parser);
        if (after != TOKEN_COMMA) {
            return true;
        }
    }
    return !targets->count ||
           parser_fail(parser, parser->token.text.data, "range can only initialize variables");
}

static void add_stores(Parser *parser, const Targets *targets, const Node *pipeline, Node **tail) {
    for (size_t index = 0; index < targets->count; index++, tail = &(*tail)->next) {
        Variable *variable = targets->variables[index];
        if (targets->declares) {
            variable->slot = variable->position;
            variable->origin = pipeline;
            variable->dot = parser->dot;
            parser->slot_count =
                variable->slot < parser->slot_count ? parser->slot_count : variable->slot + 1;
        }
        *tail = variable_node(parser, NODE_STORE, variable->name, variable);
    }
}

Node *parser_pipeline(Parser *parser, const char *context, TokenKind end) {
    Targets targets = {0};
    if (!parse_targets(parser, context, &targets)) {
        return NULL;
    }
    Node *pipeline = NULL;
    Node **tail = &pipeline;
    while (parser->token.kind != end) {
        if (parser->token.kind == TOKEN_CLOSE) {
            return parser_fail(parser, parser->token.text.data, "unclosed left paren");
        }
        *tail = parse_command(parser, pipeline != NULL);
        if (!*tail) {
            return NULL;
        }
        tail = &(*tail)->next;
        if (parser->token.kind == TOKEN_PIPE) {
            parser_advance(parser);
        }
    }
    if (!pipeline) {
        return parser_fail(parser, parser->token.text.data, "missing value for %s", context);
    }
    add_stores(parser, &targets, pipeline, tail);
    return pipeline;
}
