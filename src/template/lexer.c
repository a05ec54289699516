#include "template/lexer.h"

#include "base/unicode.h"

#include <ctype.h>

static bool is_space(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static char peek(const Lexer *lexer, size_t ahead) {
    return (char)(ahead < (size_t)(lexer->end - lexer->cursor) ? lexer->cursor[ahead] : '\0');
}

static bool looking_at(const Lexer *lexer, size_t ahead, Text wanted) {
    for (size_t index = 0; index < wanted.length; index++) {
        if (peek(lexer, ahead + index) != wanted.data[index]) {
            return false;
        }
    }
    return true;
}

static void skip_spaces(Lexer *lexer) {
    while (lexer->cursor < lexer->end && is_space(*lexer->cursor)) {
        lexer->cursor++;
    }
}

// Moves to the next `wanted`, or to the end.
static bool skip_to(Lexer *lexer, Text wanted) {
    for (;; lexer->cursor++) {
        lexer->cursor = memchr(lexer->cursor, wanted.data[0], (size_t)(lexer->end - lexer->cursor));
        if (!lexer->cursor) {
            lexer->cursor = lexer->end;
            return false;
        }
        if (looking_at(lexer, 0, wanted)) {
            return true;
        }
    }
}

// A dash trims only with white space before it, so that {{-3}} is a number.
static bool take_close(Lexer *lexer, bool spaced) {
    bool trims = spaced && peek(lexer, 0) == '-';
    if (!looking_at(lexer, trims, lexer->right_delimiter)) {
        return false;
    }
    lexer->cursor += trims + lexer->right_delimiter.length;
    if (trims) {
        skip_spaces(lexer);
    }
    return true;
}

static Found take_comment(Lexer *lexer) {
    const char *start = lexer->cursor;
    lexer->cursor += 2;
    if (!skip_to(lexer, TEXT("*/"))) {
        lexer->cursor = start;
        lexer->problem = "unclosed comment";
        return FOUND_ERROR;
    }
    lexer->cursor += 2;
    bool spaced = is_space(peek(lexer, 0)) && peek(lexer, 1) == '-';
    lexer->cursor += spaced;
    if (!take_close(lexer, spaced)) {
        lexer->problem = "comment ends before closing delimiter";
        return FOUND_ERROR;
    }
    return FOUND_COMMENT;
}

Found lexer_text(Lexer *lexer, Text *text) {
    const char *start = lexer->cursor;
    bool found = skip_to(lexer, lexer->left_delimiter);
    *text = (Text){start, (size_t)(lexer->cursor - start)};
    if (!found) {
        return FOUND_END;
    }
    lexer->cursor += lexer->left_delimiter.length;
    if (peek(lexer, 0) == '-' && is_space(peek(lexer, 1))) {
        lexer->cursor += 2;
        while (text->length && is_space(start[text->length - 1])) {
            text->length--;
        }
    }
    return looking_at(lexer, 0, TEXT("/*")) ? take_comment(lexer) : FOUND_ACTION;
}

static TokenKind fail(Lexer *lexer, const char *problem) {
    lexer->problem = problem;
    return TOKEN_ERROR;
}

static bool is_ascii_name(char byte) {
    return (unsigned char)((byte | 0x20) - 'a') < 26 || is_digit(byte) || byte == '_';
}

// Says whether there was a name.
static bool skip_name(Lexer *lexer) {
    const char *start = lexer->cursor;
    const char *cursor = start;
    while (cursor < lexer->end) {
        if (is_ascii_name(*cursor)) {
            cursor++;
            continue;
        }
        Text rest = {cursor, (size_t)(lexer->end - cursor)};
        Rune rune = (unsigned char)*cursor >= 0x80 ? rune_next(&rest) : 0;
        if (!rune || !(rune_is_letter(rune) || rune_is_digit(rune))) {
            break;
        }
        cursor = rest.data;
    }
    lexer->cursor = cursor;
    return cursor > start;
}

static TokenKind end_name(Lexer *lexer, TokenKind kind) {
    char next = peek(lexer, 0);
    if (is_space(next) || next == '.' || next == ')' || next == '(' || next == '|' || next == ',' ||
        next == ':' || lexer->cursor == lexer->end || looking_at(lexer, 0, lexer->right_delimiter)) {
        return kind;
    }
    return fail(lexer, next == '-' ? "a name cannot hold \"-\": use index or get for such a key"
                                   : "bad character after a name");
}

static TokenKind take_fields(Lexer *lexer) {
    const char *start = lexer->cursor;
    while (peek(lexer, 0) == '.' && !is_digit(peek(lexer, 1))) {
        lexer->cursor++;
        if (!skip_name(lexer)) {
            bool alone = lexer->cursor == start + 1;
            lexer->cursor -= !alone;
            return end_name(lexer, alone ? TOKEN_DOT : TOKEN_FIELDS);
        }
    }
    return end_name(lexer, TOKEN_FIELDS);
}

static TokenKind take_quoted(Lexer *lexer, char quote) {
    for (lexer->cursor++; lexer->cursor < lexer->end; lexer->cursor++) {
        if (*lexer->cursor == quote) {
            lexer->cursor++;
            return quote == '\'' ? TOKEN_CHARACTER : TOKEN_STRING;
        }
        if (quote != '`') {
            lexer->cursor += *lexer->cursor == '\\' && lexer->cursor + 1 < lexer->end;
            if (*lexer->cursor == '\n') {
                break;
            }
        }
    }
    return fail(lexer, "unterminated quoted string");
}

// Takes all that could belong to a number; the parser judges it.
static TokenKind take_number(Lexer *lexer) {
    bool hexadecimal = false;
    for (lexer->cursor++; lexer->cursor < lexer->end; lexer->cursor++) {
        char byte = *lexer->cursor;
        bool exponent = tolower((unsigned char)lexer->cursor[-1]) == (hexadecimal ? 'p' : 'e');
        if (!is_ascii_name(byte) && byte != '.' && !(exponent && (byte == '+' || byte == '-'))) {
            break;
        }
        hexadecimal |= byte == 'x' || byte == 'X';
    }
    return TOKEN_NUMBER;
}

static TokenKind take_sign(Lexer *lexer, size_t length, TokenKind kind) {
    lexer->cursor += length;
    return kind;
}

static TokenKind take_token(Lexer *lexer) {
    char first = peek(lexer, 0);
    switch (first) {
    case '.':
        return is_digit(peek(lexer, 1)) ? take_number(lexer) : take_fields(lexer);
    case '$':
        lexer->cursor++;
        skip_name(lexer);
        return end_name(lexer, TOKEN_VARIABLE);
    case '"':
    case '`':
    case '\'':
        return take_quoted(lexer, first);
    case '(':
        return take_sign(lexer, 1, TOKEN_LEFT);
    case ')':
        return take_sign(lexer, 1, TOKEN_RIGHT);
    case '|':
        return take_sign(lexer, 1, TOKEN_PIPE);
    case ',':
        return take_sign(lexer, 1, TOKEN_COMMA);
    case '=':
        return take_sign(lexer, 1, TOKEN_ASSIGN);
    case ':':
        return peek(lexer, 1) == '=' ? take_sign(lexer, 2, TOKEN_DECLARE) : fail(lexer, "expected :=");
    default:
        break;
    }
    if (is_digit(first) || first == '-' || first == '+') {
        return take_number(lexer);
    }
    if (skip_name(lexer)) {
        return end_name(lexer, TOKEN_WORD);
    }
    return fail(lexer, lexer->cursor == lexer->end ? "unclosed action" : "unexpected character in action");
}

Token lexer_token(Lexer *lexer) {
    const char *before = lexer->cursor;
    skip_spaces(lexer);
    const char *start = lexer->cursor;
    bool spaced = start > before;
    if (take_close(lexer, spaced)) {
        return (Token){TOKEN_CLOSE, spaced, {start, lexer->right_delimiter.length + (*start == '-')}};
    }
    TokenKind kind = take_token(lexer);
    return (Token){kind, spaced, {start, (size_t)(lexer->cursor - start)}};
}
