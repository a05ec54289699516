#include "value/json.h"

#include "base/unicode.h"
#include "value/scalar.h"

#include <inttypes.h>
#include <math.h>

static bool is_plain(unsigned char byte, JsonStyle style) {
    if (style.escape_html && (byte == '<' || byte == '>' || byte == '&')) {
        return false;
    }
    return byte >= ' ' && byte < (style.yaml_safe ? 0x7F : 0x80) && byte != '"' && byte != '\\';
}

// Writes the first character of the text, and returns its length.
static size_t write_character(Buffer *buffer, Text text, JsonStyle style) {
    static const char meanings[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    const char *meaning = text.data[0] ? strchr(meanings, text.data[0]) : NULL;
    if (meaning) {
        buffer_add_byte(buffer, '\\');
        buffer_add_byte(buffer, letters[meaning - meanings]);
        return 1;
    }
    Text rest = text;
    Rune point = rune_next(&rest);
    size_t length = text.length - rest.length;
    bool unsafe = point < 0xA0 || point == 0xFEFF || point == 0xFFFE || point == 0xFFFF;
    if (length == 1 || point == 0x2028 || point == 0x2029 || (unsafe && style.yaml_safe)) {
        buffer_format(buffer, "\\u%04x", (unsigned)point);
    } else {
        buffer_add(buffer, text_slice(text, 0, length));
    }
    return length;
}

void json_write_string(Buffer *buffer, Text text, JsonStyle style) {
    buffer_add_byte(buffer, '"');
    while (text.length) {
        size_t plain = 0;
        while (plain < text.length && is_plain((unsigned char)text.data[plain], style)) {
            plain++;
        }
        buffer_add(buffer, (Text){text.data, plain});
        text = text_from(text, plain);
        text = text_from(text, text.length ? write_character(buffer, text, style) : 0);
    }
    buffer_add_byte(buffer, '"');
}

static void write_float(Buffer *buffer, double number) {
    double size = fabs(number);
    if (!isfinite(number)) {
        buffer_add_string(buffer, "null");
        return;
    }
    if (size == 0 || (size >= 1e-6 && size < 1e21)) {
        scalar_write_float(buffer, number, 'f');
        return;
    }
    scalar_write_float(buffer, number, 'e');
    // Go's JSON writes e-9 where its formatter writes e-09.
    char *exponent = buffer->data + buffer->length - 4;
    if (memcmp(exponent, "e-0", 3) == 0) {
        exponent[2] = exponent[3];
        buffer->length--;
    }
}

static void break_line(Buffer *buffer, JsonStyle style, size_t depth) {
    if (style.indent) {
        buffer_add_byte(buffer, '\n');
        buffer_add_repeated(buffer, ' ', depth * style.indent);
    }
}

static int compare_members(const void *left, const void *right) {
    return text_compare(((const Member *)left)->key, ((const Member *)right)->key);
}

static void write_value(Buffer *buffer, const Value *value, JsonStyle style, size_t depth);

// `members` is NULL for a list.
static void write_children(Buffer *buffer, const Value *container, const Member *members, JsonStyle style,
                           size_t depth) {
    bool is_map = container->kind == VALUE_MAP;
    buffer_add_byte(buffer, is_map ? '{' : '[');
    for (size_t index = 0; index < container->count; index++) {
        if (index) {
            buffer_add_byte(buffer, ',');
        }
        break_line(buffer, style, depth + 1);
        if (members) {
            json_write_string(buffer, members[index].key, style);
            buffer_add(buffer, style.indent ? TEXT(": ") : TEXT(":"));
        }
        write_value(buffer, members ? members[index].value : value_item(container, index), style, depth + 1);
    }
    if (container->count) {
        break_line(buffer, style, depth);
    }
    buffer_add_byte(buffer, is_map ? '}' : ']');
}

static void write_sorted(Buffer *buffer, const Value *map, JsonStyle style, size_t depth) {
    SCRATCH(scratch);
    Member *members = arena_allocate(scratch, map->count, sizeof(Member));
    memcpy(members, map->members, map->count * sizeof(Member));
    vector_sort(members, map->count, sizeof(Member), compare_members);
    write_children(buffer, map, members, style, depth);
}

static void write_value(Buffer *buffer, const Value *value, JsonStyle style, size_t depth) {
    if (!value || value->kind == VALUE_NULL || value->kind == VALUE_OPAQUE) {
        buffer_add(buffer, TEXT("null"));
    } else if (value->kind == VALUE_STRING) {
        json_write_string(buffer, value->text, style);
    } else if (value->kind == VALUE_BOOLEAN) {
        buffer_add(buffer, value->boolean ? TEXT("true") : TEXT("false"));
    } else if (value->kind == VALUE_INTEGER) {
        buffer_format(buffer, "%" PRId64, value->integer);
    } else if (value->kind == VALUE_FLOAT) {
        write_float(buffer, value->number);
    } else if (style.sort_keys && value_member_count(value) > 1) {
        write_sorted(buffer, value, style, depth);
    } else {
        write_children(buffer, value, value->kind == VALUE_MAP ? value->members : NULL, style, depth);
    }
}

void json_write(Buffer *buffer, const Value *value, JsonStyle style) {
    write_value(buffer, value, style, 0);
}

Text json_text(Arena *arena, const Value *value) {
    Buffer buffer = {.arena = arena};
    json_write(&buffer, value, (JsonStyle){0});
    return buffer_text(&buffer);
}
