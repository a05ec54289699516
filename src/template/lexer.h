// Splits a template into text and the tokens of its actions.
#pragma once

#include "base/text.h"

typedef enum TokenKind {
    TOKEN_ERROR,
    TOKEN_CLOSE, // the right delimiter
    TOKEN_WORD,
    TOKEN_FIELDS, // a whole chain: .a.b.c
    TOKEN_VARIABLE,
    TOKEN_DOT,
    TOKEN_STRING,
    TOKEN_CHARACTER,
    TOKEN_NUMBER,
    TOKEN_LEFT,
    TOKEN_RIGHT,
    TOKEN_PIPE,
    TOKEN_COMMA,
    TOKEN_ASSIGN,
    TOKEN_DECLARE,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    bool spaced; // white space stands before it
    Text text;
} Token;

// A copy of it is a way to look ahead.
typedef struct Lexer {
    const char *cursor;
    const char *end;
    Text left_delimiter;
    Text right_delimiter;
    const char *problem; // with TOKEN_ERROR or FOUND_ERROR
} Lexer;

typedef enum Found {
    FOUND_END,
    FOUND_ACTION,
    FOUND_COMMENT,
    FOUND_ERROR,
} Found;

// Outside an action: gives the trimmed text up to the next left delimiter and moves past that, or past the
// whole comment that it opens.
Found lexer_text(Lexer *lexer, Text *text);

// Inside an action.
Token lexer_token(Lexer *lexer);
