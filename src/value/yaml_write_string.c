#include "value/yaml_write_string.h"

#include "base/unicode.h"
#include "value/scalar.h"

#include <ctype.h>
#include <time.h>

enum {
    FOLD_COLUMN = 80,
    LONGEST_SIMPLE_KEY = 128,
    LONGEST_TIMESTAMP = 64
};

// What a text's characters allow.
typedef struct Shape {
    bool plain;
    bool single_quoted;
    bool literal;
    bool multiline;
    bool ascii;
} Shape;

void yaml_put(YamlWriter *writer, Text text) {
    buffer_add(writer->buffer, text);
    writer->column += text.length;
}

void yaml_start_line(YamlWriter *writer, size_t indent) {
    if (writer->column) {
        buffer_add_byte(writer->buffer, '\n');
    }
    buffer_add_repeated(writer->buffer, ' ', indent);
    writer->column = indent;
}

static bool is_break(Rune rune) {
    return rune == '\n' || rune == '\r' || rune == 0x85 || rune == 0x2028 || rune == 0x2029;
}

// Go's emitter escapes everything beyond the Basic Multilingual Plane, emoji included.
static bool is_printable(Rune rune) {
    return rune == '\n' || (rune >= ' ' && rune < 0x7F) || (rune >= 0xA0 && rune <= 0xFFFD && rune != 0xFEFF);
}

static bool starts_like_syntax(Text text) {
    char first = text.data[0];
    if (isalnum((unsigned char)first)) {
        return false;
    }
    bool alone = text.length == 1 || text.data[1] == ' ';
    return strchr(" #,[]{}&*!|>'\"%@`", first) || (alone && (first == '?' || first == '-')) ||
           text_starts_with(text, TEXT("---")) || text_starts_with(text, TEXT("..."));
}

static Shape shape_of(Text text, bool pretty) {
    Shape shape = {!text.length || !starts_like_syntax(text), true, true, false, true};
    Rune previous = 0;
    while (text.length) {
        // Most bytes decide nothing.
        if (text.data[0] > '#' && text.data[0] < 0x7F) {
            previous = (unsigned char)*text.data++;
            text.length--;
            continue;
        }
        Rune rune = rune_next(&text);
        bool special = !is_printable(rune) || (previous == ' ' && is_break(rune));
        shape.ascii &= rune < 0x80;
        shape.multiline |= is_break(rune);
        shape.literal &= !special || (pretty && rune == '\t');
        shape.single_quoted &= !special && !(rune == ' ' && is_break(previous));
        shape.plain &= !(previous == ':' && rune == ' ') && !(previous == ' ' && rune == '#');
        previous = rune;
    }
    shape.literal &= previous != ' ';
    shape.plain &= shape.single_quoted && !shape.multiline && previous != ' ' && previous != ':';
    return shape;
}

bool yaml_is_simple_key(Text text) {
    return text.length <= LONGEST_SIMPLE_KEY && !shape_of(text, false).multiline;
}

static size_t count_among(Text text, size_t start, const char *bytes) {
    size_t end = start;
    while (end < text.length && text.data[end] && strchr(bytes, text.data[end])) {
        end++;
    }
    return end - start;
}

// YAML 1.1 reads 1:30 as a number in base 60.
static bool is_sexagesimal(Text text) {
    size_t position = text.data[0] == '-' || text.data[0] == '+';
    if (!count_among(text, position, "0123456789")) {
        return false;
    }
    position += count_among(text, position, "0123456789_");
    size_t first_colon = position;
    while (position < text.length && text.data[position] == ':') {
        size_t digits = count_among(text, position + 1, "0123456789");
        if (digits != 1 && (digits != 2 || text.data[position + 1] > '5')) {
            return false;
        }
        position += digits + 1;
    }
    if (position > first_colon && position < text.length && text.data[position] == '.') {
        position += 1 + count_among(text, position + 1, "0123456789_");
    }
    return position > first_colon && position == text.length;
}

// What may follow the seconds of a timestamp: a fraction, and a zone if there was a T.
static bool is_time_tail(Text tail, bool zoned) {
    size_t fraction = count_among(tail, 0, ".,") == 1 ? count_among(tail, 1, "0123456789") : 0;
    tail = text_from(tail, fraction ? fraction + 1 : 0);
    bool offset = tail.length == 6 && count_among(tail, 0, "+-") == 1 &&
                  count_among(tail, 1, "0123456789:") == 5 && tail.data[3] == ':';
    return zoned ? offset || text_is(tail, "Z") : !tail.length;
}

static bool is_timestamp(Text text) {
    if (text.length < 8 || text.length >= LONGEST_TIMESTAMP || text.data[4] != '-' ||
        count_among(text, 0, "0123456789") != 4) {
        return false;
    }
    char string[LONGEST_TIMESTAMP] = {0};
    memcpy(string, text.data, text.length);
    struct tm parts = {0};
    const char *rest = strptime(string, "%Y-%m-%d", &parts);
    int day = parts.tm_mday;
    // A day that the month lacks is moved into the next month.
    timegm(&parts);
    if (!rest || parts.tm_mday != day) {
        return false;
    }
    const char *tail = *rest && strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M:%S", &parts) : NULL;
    return !*rest || (tail && parts.tm_sec < 60 && is_time_tail(text_of(tail), *rest != ' '));
}

static bool reads_as_another_type(Text text) {
    Value resolved = {0};
    scalar_resolve(text, &resolved);
    if (resolved.kind != VALUE_STRING) {
        return true;
    }
    return text.data[0] <= '9' && (is_sexagesimal(text) || is_timestamp(text));
}

static void put_rune(YamlWriter *writer, Rune rune) {
    buffer_add_rune(writer->buffer, rune);
    writer->column = is_break(rune) ? 0 : writer->column + 1;
}

static void put_escape(YamlWriter *writer, Rune rune) {
    static const Rune meanings[] = {0, 7, 8, '\t', '\n', 11, 12, '\r', 27, '"', '\\', 0x85, 0x2028, 0x2029};
    static const char letters[] = "0abtnvfre\"\\NLP";
    size_t start = writer->buffer->length;
    size_t index = 0;
    while (index < COUNT_OF(meanings) && meanings[index] != rune) {
        index++;
    }
    if (index < COUNT_OF(meanings)) {
        buffer_add(writer->buffer, (Text){(char[]){'\\', letters[index]}, 2});
    } else if (rune <= 0xFF) {
        buffer_format(writer->buffer, "\\x%02X", (unsigned)rune);
    } else {
        buffer_format(writer->buffer, rune <= 0xFFFF ? "\\u%04X" : "\\U%08X", (unsigned)rune);
    }
    writer->column += writer->buffer->length - start;
}

// A plain or quoted scalar. Past the margin, a lone space becomes a line break.
static void put_flowing(YamlWriter *writer, Text rest, Text quote, size_t indent, bool folds) {
    bool escapes = text_is(quote, "\"");
    Rune previous = ' ';
    yaml_put(writer, quote);
    while (rest.length) {
        Rune rune = rune_next(&rest);
        bool spaces_follow = rest.length && rest.data[0] == ' ';
        if (rune == ' ' && folds && writer->column > FOLD_COLUMN && previous != ' ' && rest.length &&
            (escapes || !spaces_follow)) {
            yaml_start_line(writer, indent);
            yaml_put(writer, spaces_follow ? TEXT("\\") : TEXT(""));
        } else if (escapes && (!is_printable(rune) || is_break(rune) || rune == '"' || rune == '\\')) {
            put_escape(writer, rune);
        } else {
            if (!writer->column && is_break(previous) && !is_break(rune)) {
                yaml_start_line(writer, indent);
            }
            if (rune == '\'' && quote.length && !escapes) {
                yaml_put(writer, quote);
            }
            put_rune(writer, rune);
        }
        previous = rune;
    }
    yaml_put(writer, quote);
}

static void put_literal_header(YamlWriter *writer, Text text) {
    Text rest = text;
    Rune first = rune_next(&rest);
    yaml_put(writer, first == ' ' || is_break(first) ? TEXT("|2") : TEXT("|"));
    if (!is_break(rune_next_back(&text))) {
        yaml_put(writer, TEXT("-"));
    } else if (!text.length || is_break(rune_next_back(&text))) {
        yaml_put(writer, TEXT("+"));
    }
}

static void put_literal(YamlWriter *writer, Text rest, size_t indent, bool ascii) {
    put_literal_header(writer, rest);
    // yaml.v3 lets a leading line break end the header, and so loses it.
    if (!writer->pretty || rest.data[0] != '\n') {
        yaml_start_line(writer, 0);
    }
    while (rest.length) {
        const char *end = ascii ? memchr(rest.data, '\n', rest.length) : rest.data;
        Text line = {rest.data, end ? (size_t)(end - rest.data) : rest.length};
        rest = text_from(rest, line.length);
        Rune rune = rest.length ? rune_next(&rest) : '\0';
        if (!writer->column && (line.length || !is_break(rune))) {
            yaml_start_line(writer, indent);
        }
        yaml_put(writer, line);
        if (rune) {
            put_rune(writer, rune);
        }
    }
}

void yaml_put_string(YamlWriter *writer, Text text, size_t indent, bool simple_key) {
    Shape shape = shape_of(text, writer->pretty);
    bool folds = !simple_key && !writer->pretty;
    bool has_lines = shape.multiline && text_contains(text, TEXT("\n"));
    if (has_lines && shape.literal) {
        put_literal(writer, text, indent, shape.ascii);
    } else if (has_lines || !shape.single_quoted || reads_as_another_type(text)) {
        put_flowing(writer, text, TEXT("\""), indent, folds);
    } else if (!shape.plain) {
        put_flowing(writer, text, TEXT("'"), indent, folds);
    } else if (shape.ascii && (!folds || writer->column + text.length <= FOLD_COLUMN)) {
        yaml_put(writer, text);
    } else {
        put_flowing(writer, text, TEXT(""), indent, folds);
    }
}
