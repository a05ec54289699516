#include "template/functions/toml.h"

#include "value/yaml_write.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

typedef struct Writer {
    Buffer *buffer;
    size_t start;
    size_t limit;
    const char *problem;
} Writer;

// The keys that lead to a table.
typedef struct Path {
    Text key;
    const struct Path *parent;
    size_t length;
} Path;

static void add_string(Buffer *buffer, Text text) {
    static const char meanings[] = "\"\\\b\t\n\f\r";
    static const char letters[] = "\"\\btnfr";
    buffer_add_byte(buffer, '"');
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        const char *meaning = byte ? strchr(meanings, byte) : NULL;
        if (meaning) {
            buffer_format(buffer, "\\%c", letters[meaning - meanings]);
        } else if (iscntrl((unsigned char)byte)) {
            buffer_format(buffer, "\\u%04x", (unsigned)byte);
        } else {
            buffer_add_byte(buffer, byte);
        }
    }
    buffer_add_byte(buffer, '"');
}

static void add_key(Buffer *buffer, Text key) {
    bool bare = key.length > 0;
    for (size_t index = 0; index < key.length; index++) {
        bare &= isalnum((unsigned char)key.data[index]) || key.data[index] == '_' || key.data[index] == '-';
    }
    (bare ? buffer_add : add_string)(buffer, key);
}

static void add_float(Buffer *buffer, double number) {
    if (!isfinite(number)) {
        buffer_add_string(buffer, isnan(number) ? "nan" : (number < 0 ? "-inf" : "inf"));
        return;
    }
    size_t start = buffer->length;
    yaml_write_float(buffer, number);
    buffer_add_string(buffer, strpbrk(buffer_text(buffer).data + start, ".e") ? "" : ".0");
}

static bool is_table(const Value *value) {
    size_t maps = 0;
    for (size_t index = 0; index < value_length(value); index++) {
        maps += value->items[index]->kind == VALUE_MAP;
    }
    return value->kind == VALUE_MAP || (maps && maps == value->count);
}

static void add_inline(Writer *writer, const Value *value);

static void add_pair(Writer *writer, const Member *member) {
    add_key(writer->buffer, member->key);
    buffer_add_string(writer->buffer, " = ");
    add_inline(writer, member->value);
}

// Tables come after the other members, here as everywhere.
static void add_inline_table(Writer *writer, const Value *map) {
    const char *separator = "";
    buffer_add_byte(writer->buffer, '{');
    for (size_t turn = 0; turn < (size_t)map->count * 2; turn++) {
        const Member *member = &map->members[turn % map->count];
        if (member->value->kind != VALUE_NULL && is_table(member->value) == (turn >= map->count)) {
            buffer_add_string(writer->buffer, separator);
            add_pair(writer, member);
            separator = ", ";
        }
    }
    buffer_add_byte(writer->buffer, '}');
}

static void add_inline(Writer *writer, const Value *value) {
    Buffer *buffer = writer->buffer;
    switch (value->kind) {
    case VALUE_BOOLEAN:
        buffer_add_string(buffer, value->boolean ? "true" : "false");
        break;
    case VALUE_INTEGER:
        buffer_format(buffer, "%" PRId64, value->integer);
        break;
    case VALUE_FLOAT:
        add_float(buffer, value->number);
        break;
    case VALUE_STRING:
        add_string(buffer, value->text);
        break;
    case VALUE_MAP:
        add_inline_table(writer, value);
        break;
    case VALUE_LIST:
        buffer_add_byte(buffer, '[');
        for (size_t index = 0; index < value->count; index++) {
            buffer_add_string(buffer, index ? ", " : "");
            add_inline(writer, value->items[index]);
        }
        buffer_add_byte(buffer, ']');
        break;
    default:
        writer->problem = "toml: cannot encode array with nil element";
    }
}

static void add_path(Buffer *buffer, const Path *path) {
    if (path->length > 1) {
        add_path(buffer, path->parent);
        buffer_add_byte(buffer, '.');
    }
    add_key(buffer, path->key);
}

static void add_members(Writer *writer, const Value *map, const Path *path);

static void add_table(Writer *writer, const Value *map, const Path *path, bool in_list) {
    Buffer *buffer = writer->buffer;
    if (buffer->length > writer->limit) {
        return;
    }
    buffer_add_string(buffer, buffer->length > writer->start && (in_list || path->length == 1) ? "\n" : "");
    buffer_add_repeated(buffer, ' ', (path->length - 1) * 2);
    buffer_add_string(buffer, in_list ? "[[" : "[");
    add_path(buffer, path);
    buffer_add_string(buffer, in_list ? "]]\n" : "]\n");
    add_members(writer, map, path);
}

static void add_members(Writer *writer, const Value *map, const Path *path) {
    for (size_t index = 0; index < map->count; index++) {
        const Member *member = &map->members[index];
        if (member->value->kind != VALUE_NULL && !is_table(member->value)) {
            buffer_add_repeated(writer->buffer, ' ', path->length * 2);
            add_pair(writer, member);
            buffer_add_byte(writer->buffer, '\n');
        }
    }
    for (size_t index = 0; index < map->count; index++) {
        const Value *value = map->members[index].value;
        Path inner = {map->members[index].key, path, path->length + 1};
        if (value->kind == VALUE_MAP) {
            add_table(writer, value, &inner, false);
        }
        size_t tables = is_table(value) ? value_length(value) : 0;
        for (size_t item = 0; item < tables; item++) {
            add_table(writer, value->items[item], &inner, true);
        }
    }
}

const char *toml_write(Buffer *buffer, const Value *value, size_t limit) {
    Writer writer = {buffer, buffer->length, limit};
    if (value->kind == VALUE_MAP) {
        add_members(&writer, value, &(Path){0});
    } else if (is_table(value)) {
        writer.problem = "toml: top-level values must be Go maps or structs";
    } else if (value->kind != VALUE_NULL) {
        add_inline(&writer, value);
    }
    return writer.problem;
}
