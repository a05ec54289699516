#include "value/json.h"

#include "base/limits.h"
#include "base/unicode.h"
#include "value/builder.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct Reader {
    Builder builder;
    const SourceFile *file;
    const char *cursor;
    const char *end;
    const char *line_start;
    uint32_t line;
    Error *error;
} Reader;

static Location here(const Reader *reader) {
    return (Location){reader->file, reader->line, (uint32_t)(reader->cursor - reader->line_start) + 1};
}

static bool fail(const Reader *reader, const char *problem) {
    const char *ending = reader->cursor >= reader->end ? ", but the text ends" : "";
    error_set_at(reader->error, here(reader), "invalid JSON: %s%s", problem, ending);
    return false;
}

static char peek(const Reader *reader) {
    return *(reader->cursor < reader->end ? reader->cursor : "");
}

static void skip_space(Reader *reader) {
    for (char byte = peek(reader); byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
         byte = peek(reader)) {
        reader->cursor++;
        if (byte == '\n') {
            reader->line++;
            reader->line_start = reader->cursor;
        }
    }
}

static bool take(Reader *reader, char byte) {
    bool found = peek(reader) == byte;
    reader->cursor += found;
    return found;
}

static bool take_word(Reader *reader, Text word) {
    bool found = text_starts_with((Text){reader->cursor, (size_t)(reader->end - reader->cursor)}, word);
    reader->cursor += found ? word.length : 0;
    return found;
}

// The code unit of a \uXXXX at the start of the text, or -1.
static int32_t code_unit(Text text) {
    char digits[5] = {0};
    if (text.length < 6 || !text_starts_with(text, TEXT("\\u"))) {
        return -1;
    }
    memcpy(digits, text.data + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (int32_t)strtol(digits, NULL, 16) : -1;
}

// Returns how many bytes the escape at the start of the text takes, or 0 if it is not one.
static size_t unescape(Buffer *output, Text text) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = text.length > 1 && text.data[1] ? strchr(letters, text.data[1]) : NULL;
    if (letter) {
        buffer_add_byte(output, meanings[letter - letters]);
        return 2;
    }
    int32_t point = code_unit(text);
    if (point < 0) {
        return 0;
    }
    int32_t low = code_unit(text_from(text, 6));
    bool pair = point >= 0xD800 && point < 0xDC00 && low >= 0xDC00 && low < 0xE000;
    point = pair ? 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00) : point;
    buffer_add_rune(output, point);
    return pair ? 12 : 6;
}

static bool unescape_string(Reader *reader, Text *text) {
    Buffer output = {.arena = reader->builder.arena};
    buffer_reserve(&output, text->length);
    Text rest = *text;
    while (rest.length) {
        size_t plain = text_find(rest, TEXT("\\"));
        buffer_add(&output, text_slice(rest, 0, plain));
        rest = text_from(rest, plain);
        size_t escape = unescape(&output, rest);
        if (rest.length && !escape) {
            reader->cursor = rest.data;
            return fail(reader, "this escape is not known");
        }
        rest = text_from(rest, escape);
    }
    *text = buffer_text(&output);
    return true;
}

static bool read_string(Reader *reader, Text *text) {
    if (!take(reader, '"')) {
        return fail(reader, "expected a string in double quotes");
    }
    const char *cursor = reader->cursor;
    bool escaped = false;
    while (cursor < reader->end && *cursor != '"' && (unsigned char)*cursor >= ' ') {
        if (*cursor == '\\' && cursor + 1 < reader->end) {
            escaped = true;
            cursor++;
        }
        cursor++;
    }
    *text = (Text){reader->cursor, (size_t)(cursor - reader->cursor)};
    reader->cursor = cursor;
    if (!take(reader, '"')) {
        return fail(reader, "expected the closing quote");
    }
    return !escaped || unescape_string(reader, text);
}

static bool take_digits(Reader *reader) {
    const char *start = reader->cursor;
    while (isdigit((unsigned char)peek(reader))) {
        reader->cursor++;
    }
    return reader->cursor > start;
}

static bool read_number(Reader *reader, Value *value) {
    const char *start = reader->cursor;
    take(reader, '-');
    bool valid = take(reader, '0') || take_digits(reader);
    valid = valid && (!take(reader, '.') || take_digits(reader));
    if (valid && (take(reader, 'e') || take(reader, 'E'))) {
        (void)(take(reader, '+') || take(reader, '-'));
        valid = take_digits(reader);
    }
    if (!valid) {
        return fail(reader, "expected a value");
    }
    Text text = {start, (size_t)(reader->cursor - start)};
    value->kind = text_to_integer(text, &value->integer) ? VALUE_INTEGER : VALUE_FLOAT;
    if (value->kind == VALUE_INTEGER) {
        return true;
    }
    value->number = strtod(text_string(reader->builder.scratch, text), NULL);
    return isfinite(value->number) || fail(reader, "the number is too large");
}

static bool read_value(Reader *reader, Value *value, size_t depth);

static bool read_child(Reader *reader, bool keyed, size_t depth) {
    Value *child = value_new_null(reader->builder.arena);
    Text key = {0};
    skip_space(reader);
    value_place(child, here(reader));
    if (!builder_count(&reader->builder, child, reader->error) || (keyed && !read_string(reader, &key))) {
        return false;
    }
    skip_space(reader);
    if (keyed && !take(reader, ':')) {
        return fail(reader, "expected ':'");
    }
    if (!read_value(reader, child, depth)) {
        return false;
    }
    builder_push(&reader->builder, key, child);
    skip_space(reader);
    return true;
}

static bool read_container(Reader *reader, Value *container, size_t depth) {
    bool keyed = *reader->cursor++ == '{';
    char closer = keyed ? '}' : ']';
    size_t first = reader->builder.stack.count;
    container->kind = keyed ? VALUE_MAP : VALUE_LIST;
    if (depth >= LIMIT_NESTING) {
        return error_set_at(reader->error, here(reader), "nested deeper than the limit of %d levels",
                            LIMIT_NESTING);
    }
    skip_space(reader);
    if (take(reader, closer)) {
        return true;
    }
    do {
        if (!read_child(reader, keyed, depth + 1)) {
            return false;
        }
    } while (take(reader, ','));
    builder_close(&reader->builder, container, first);
    return take(reader, closer) || fail(reader, keyed ? "expected ',' or '}'" : "expected ',' or ']'");
}

static bool read_value(Reader *reader, Value *value, size_t depth) {
    skip_space(reader);
    switch (peek(reader)) {
    case '{':
    case '[':
        return read_container(reader, value, depth);
    case '"':
        value->kind = VALUE_STRING;
        return read_string(reader, &value->text);
    case 't':
    case 'f':
        value->kind = VALUE_BOOLEAN;
        value->boolean = take_word(reader, TEXT("true"));
        return value->boolean || take_word(reader, TEXT("false")) || fail(reader, "expected a value");
    case 'n':
        return take_word(reader, TEXT("null")) || fail(reader, "expected a value");
    default:
        return read_number(reader, value);
    }
}

static Reader reader_of(Builder builder, Text text, const SourceFile *file, Error *error) {
    const char *start = text_data(text);
    return (Reader){builder, file, start, start + text.length, start, 1, error};
}

static Value *read_document(Reader *reader) {
    Value *value = value_new_null(reader->builder.arena);
    skip_space(reader);
    value_place(value, here(reader));
    reader->builder.nodes = 0;
    if (!read_value(reader, value, 0)) {
        return NULL;
    }
    skip_space(reader);
    return value;
}

Value *json_parse(Arena *arena, Text text, Error *error) {
    SCRATCH(scratch);
    Reader reader = reader_of((Builder){.arena = arena, .scratch = scratch}, text, NULL, error);
    Value *value = read_document(&reader);
    if (value && reader.cursor < reader.end) {
        fail(&reader, "there is more after the value");
        return NULL;
    }
    return value;
}

bool json_parse_file(Arena *arena, const SourceFile *file, Values *documents, RepeatedKeys *repeated,
                     Error *error) {
    SCRATCH(scratch);
    Builder builder = {.arena = arena, .scratch = scratch, .repeated = repeated};
    Reader reader = reader_of(builder, text_without_prefix(file->content, TEXT("\xEF\xBB\xBF")), file, error);
    skip_space(&reader);
    while (reader.cursor < reader.end) {
        Value *document = read_document(&reader);
        if (!document) {
            return false;
        }
        VECTOR_PUSH(arena, documents, document);
    }
    return true;
}
