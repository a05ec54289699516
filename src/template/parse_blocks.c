#include "template/engine.h"
#include "template/literal.h"
#include "template/parser.h"

// What a list of statements stopped at.
typedef enum Ending {
    ENDING_NONE,
    ENDING_FAILED,
    ENDING_FILE,
    ENDING_END,
    ENDING_ELSE,
} Ending;

static Ending parse_list(Parser *parser, Node **list);

Location syntax_location(const SourceFile *file, const char *position) {
    Text before = {file->content.data, (size_t)(position - text_data(file->content))};
    uint32_t line = 1;
    Text skipped;
    Text after;
    for (; text_cut(before, TEXT("\n"), &skipped, &after); before = after) {
        line++;
    }
    return (Location){file, line, (uint32_t)rune_count(before) + 1};
}

void *parser_fail(Parser *parser, const char *position, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Text message = text_format_list(parser->scratch, format, arguments);
    va_end(arguments);
    error_set_at(parser->error, syntax_location(parser->file, position), "%s", message.data);
    return NULL;
}

void *parser_unexpected(Parser *parser, const char *context) {
    Text text = parser->token.text;
    if (parser->token.kind == TOKEN_ERROR) {
        return parser_fail(parser, text.data, "%s", parser->lexer.problem);
    }
    // A string may be a secret from the values, run through tpl.
    text = parser->token.kind == TOKEN_STRING ? TEXT("string") : text;
    return parser_fail(parser, parser->token.text.data, "unexpected %.*s in %s", TEXT_ARG(text), context);
}

bool parser_enter(Parser *parser) {
    return ++parser->depth <= TEMPLATE_LIMIT_NESTING ||
           parser_fail(parser, parser->token.text.data, "nested more than %d deep", TEMPLATE_LIMIT_NESTING);
}

// Checked often, since a small text can make a large tree.
static bool has_room(Parser *parser) {
    return arena_size(parser->arena) + arena_size(parser->scratch) <= parser->most_memory;
}

Node *parser_node(Parser *parser, NodeKind kind, Text text) {
    Node *node = arena_grow(parser->arena, NULL, 0, sizeof(Node));
    *node = (Node){.kind = kind, .length = (uint32_t)text.length, .start = text.data};
    if (++parser->node_count % 4096 == 0 && !has_room(parser)) {
        parser->out_of_room = true;
        parser->lexer.cursor = parser->lexer.end;
    }
    return node;
}

static bool at_word(const Parser *parser, const char *word) {
    return parser->token.kind == TOKEN_WORD && text_is(parser->token.text, word);
}

static bool expect_close(Parser *parser, const char *context) {
    return parser->token.kind == TOKEN_CLOSE || parser_unexpected(parser, context);
}

static bool expect_end(Parser *parser, Ending ending, const char *opening) {
    if (ending == ENDING_FILE) {
        return parser_fail(parser, opening, "this block has no end");
    }
    if (ending == ENDING_ELSE) {
        return parser_fail(parser, parser->token.text.data, "expected end; found else");
    }
    return ending == ENDING_END;
}

// Go's parser still knows the variables of a block in its `else`, where they were never set.
static void unset_variables(Parser *parser, const Variable *kept) {
    for (Variable *variable = parser->newest; variable != kept; variable = variable->previous) {
        Variable *outer = variable->hidden;
        bool newest_of_name = table_get(&parser->variables, variable->name) == variable;
        while (newest_of_name && outer && outer->position > kept->position) {
            outer = outer->hidden;
        }
        variable->slot = outer ? outer->slot : NO_SLOT;
        variable->origin = NULL;
    }
}

static Node *parse_branch(Parser *parser, NodeKind kind, const char *keyword);

static bool parse_otherwise(Parser *parser, Node *node, const char *keyword) {
    if (node->kind != NODE_RANGE && at_word(parser, keyword)) {
        node->otherwise = parse_branch(parser, node->kind, keyword);
        return node->otherwise != NULL;
    }
    return expect_close(parser, "else") &&
           expect_end(parser, parse_list(parser, &node->otherwise), node->start);
}

static Node *parse_branch(Parser *parser, NodeKind kind, const char *keyword) {
    Node *node = parser_node(parser, kind, parser->token.text);
    const Variable *outside = parser->newest;
    parser_advance(parser);
    node->pipeline = parser_enter(parser) ? parser_pipeline(parser, keyword, TOKEN_CLOSE) : NULL;
    if (!node->pipeline) {
        return NULL;
    }
    const Variable *declared = parser->newest;
    bool in_range = parser->in_range;
    parser->in_range |= kind == NODE_RANGE;
    parser->dot += kind != NODE_IF;
    Ending ending = parse_list(parser, &node->body);
    parser->dot -= kind != NODE_IF;
    parser->in_range = in_range;
    if (ending == ENDING_ELSE) {
        unset_variables(parser, declared);
    }
    if (ending == ENDING_ELSE ? !parse_otherwise(parser, node, keyword)
                              : !expect_end(parser, ending, node->start)) {
        return NULL;
    }
    parser_leave_scope(parser, outside);
    parser->depth--;
    return node;
}

bool syntax_is_blank(const Definition *definition) {
    const Node *body = definition->body;
    while (body && body->kind == NODE_TEXT && !unicode_trim(node_text(body)).length) {
        body = body->next;
    }
    return !body;
}

static bool define(Parser *parser, Definition *definition, const char *position) {
    const Definition *earlier = table_get(parser->definitions, definition->name);
    if (earlier && syntax_is_blank(definition)) {
        return true;
    }
    if (earlier && !syntax_is_blank(earlier)) {
        return parser_fail(parser, position, "multiple definition of template \"%.*s\"",
                           TEXT_ARG(definition->name));
    }
    table_put(parser->definitions, definition->name, definition);
    return true;
}

// A definition sees no variable of the text around it.
static Ending parse_definition(Parser *parser, Text name, Definition **result) {
    Parser outer = *parser;
    Variable root = {.name = TEXT("$")};
    parser->variables = (Table){.arena = parser->scratch};
    parser->newest = &root;
    parser->slot_count = 1;
    parser->in_range = false;
    table_put(&parser->variables, root.name, &root);
    Node *body = NULL;
    Ending ending = parse_list(parser, &body);
    *result = ARENA_NEW(parser->arena, Definition);
    **result = (Definition){name, body, parser->slot_count, parser->file};
    parser->variables = outer.variables;
    parser->newest = outer.newest;
    parser->slot_count = outer.slot_count;
    parser->in_range = outer.in_range;
    return ending;
}

static bool parse_named_body(Parser *parser, Text name, const char *opening) {
    Definition *definition = NULL;
    if (!parser_enter(parser) || !expect_end(parser, parse_definition(parser, name, &definition), opening)) {
        return false;
    }
    parser->depth--;
    return define(parser, definition, opening);
}

static bool parse_name(Parser *parser, const char *context, Text *name) {
    parser_advance(parser);
    if (parser->token.kind != TOKEN_STRING || !literal_string(parser->arena, parser->token.text, name)) {
        return parser_unexpected(parser, context);
    }
    parser_advance(parser);
    return true;
}

static bool parse_define(Parser *parser) {
    const char *opening = parser->token.text.data;
    Text name = {0};
    return parse_name(parser, "define", &name) && expect_close(parser, "define") &&
           parse_named_body(parser, name, opening);
}

// `block` is a definition and a call in one.
static Node *parse_template_call(Parser *parser, bool block) {
    const char *keyword = block ? "block" : "template";
    Node *node = parser_node(parser, NODE_TEMPLATE, parser->token.text);
    if (!parse_name(parser, keyword, &node->name)) {
        return NULL;
    }
    if (!block && parser->token.kind == TOKEN_CLOSE) {
        return node;
    }
    node->pipeline = parser_pipeline(parser, keyword, TOKEN_CLOSE);
    return node->pipeline && (!block || parse_named_body(parser, node->name, node->start)) ? node : NULL;
}

static Node *parse_jump(Parser *parser, NodeKind kind, const char *keyword) {
    Node *node = parser_node(parser, kind, parser->token.text);
    if (!parser->in_range) {
        return parser_fail(parser, node->start, "%s outside range", keyword);
    }
    parser_advance(parser);
    return expect_close(parser, keyword) ? node : NULL;
}

static Node *parse_statement(Parser *parser) {
    if (at_word(parser, "if")) {
        return parse_branch(parser, NODE_IF, "if");
    }
    if (at_word(parser, "with")) {
        return parse_branch(parser, NODE_WITH, "with");
    }
    if (at_word(parser, "range")) {
        return parse_branch(parser, NODE_RANGE, "range");
    }
    if (at_word(parser, "template") || at_word(parser, "block")) {
        return parse_template_call(parser, at_word(parser, "block"));
    }
    if (at_word(parser, "break")) {
        return parse_jump(parser, NODE_BREAK, "break");
    }
    if (at_word(parser, "continue")) {
        return parse_jump(parser, NODE_CONTINUE, "continue");
    }
    Node *node = parser_node(parser, NODE_PRINT, parser->token.text);
    node->pipeline = parser_pipeline(parser, "command", TOKEN_CLOSE);
    for (const Node *command = node->pipeline; command; command = command->next) {
        node->kind = command->kind == NODE_STORE ? NODE_SILENT : NODE_PRINT;
    }
    return node->pipeline ? node : NULL;
}

// Leaves `node` NULL for what is no statement.
static Ending parse_action(Parser *parser, Node **node) {
    parser_advance(parser);
    if (at_word(parser, "end")) {
        parser_advance(parser);
        return expect_close(parser, "end") ? ENDING_END : ENDING_FAILED;
    }
    if (at_word(parser, "else")) {
        parser_advance(parser);
        return ENDING_ELSE;
    }
    if (parser->depth == 0 && at_word(parser, "define")) {
        return parse_define(parser) ? ENDING_NONE : ENDING_FAILED;
    }
    *node = parse_statement(parser);
    return *node ? ENDING_NONE : ENDING_FAILED;
}

static Ending parse_list(Parser *parser, Node **list) {
    Ending ending = ENDING_NONE;
    while (ending == ENDING_NONE) {
        Text text;
        Found found = lexer_text(&parser->lexer, &text);
        if (text.length) {
            *list = parser_node(parser, NODE_TEXT, text);
            list = &(*list)->next;
        }
        if (found == FOUND_ERROR) {
            parser_fail(parser, parser->lexer.cursor, "%s", parser->lexer.problem);
            ending = ENDING_FAILED;
        } else if (found == FOUND_END) {
            ending = ENDING_FILE;
        } else if (found == FOUND_ACTION) {
            ending = parse_action(parser, list);
            list = *list ? &(*list)->next : list;
        }
    }
    return ending;
}

ParsedText *syntax_parse(Arena *arena, const TemplateSet *set, Text name, const SourceFile *file, size_t room,
                         Error *error) {
    SCRATCH(scratch);
    const char *start = text_data(file->content);
    Lexer lexer = {start, start + file->content.length, set->options.left_delimiter,
                   set->options.right_delimiter};
    ParsedText *parsed = ARENA_NEW(arena, ParsedText);
    parsed->definitions.arena = arena;
    Parser parser = {set,
                     arena,
                     scratch,
                     file,
                     &parsed->definitions,
                     error,
                     lexer,
                     .most_memory = arena_size(arena) + room};
    Definition *definition = NULL;
    Ending ending = parse_definition(&parser, name, &definition);
    if (parser.out_of_room) {
        return parser_fail(&parser, start, "templates need more than %zu MiB of memory",
                           TEMPLATE_LIMIT_MEMORY_BYTES / MEBIBYTE);
    }
    if (ending == ENDING_END || ending == ENDING_ELSE) {
        return parser_fail(&parser, parser.token.text.data, "unexpected %s",
                           ending == ENDING_END ? "end" : "else");
    }
    parsed->main = definition;
    return ending == ENDING_FILE && (!name.length || define(&parser, definition, start)) ? parsed : NULL;
}
