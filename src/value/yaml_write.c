#include "value/yaml_write.h"

#include "base/unicode.h"
#include "value/scalar.h"
#include "value/yaml_write_string.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum {
    INDENT = 2,
    SMALL_MAP = 16
};

typedef enum Place {
    AT_ROOT,
    AFTER_KEY,  // "key:"
    AFTER_SIGN, // "- " or ": ", where a list or map starts on the same line
} Place;

static void put_value(YamlWriter *writer, const Value *value, size_t indent, Place place);

// The number that the digits at `start` spell, on top of `seed`. Long runs wrap around, as they do in Go.
static int64_t read_digits(Text key, size_t start, uint64_t seed, size_t *length) {
    for (*length = 0; start + *length < key.length && isdigit((unsigned char)key.data[start + *length]);
         (*length)++) {
        seed = seed * 10 + (uint64_t)(key.data[start + *length] - '0');
    }
    return (int64_t)seed;
}

static int compare_digit_runs(Text left, Text right, size_t start) {
    // A zero after other digits is no leading zero.
    uint64_t seed = 0;
    for (size_t index = start; index > 0 && isdigit((unsigned char)left.data[index - 1]); index--) {
        seed |= left.data[index - 1] != '0';
    }
    size_t left_length = 0;
    size_t right_length = 0;
    int64_t left_number = read_digits(left, start, seed, &left_length);
    int64_t right_number = read_digits(right, start, seed, &right_length);
    if (left_number != right_number) {
        return left_number < right_number ? -1 : 1;
    }
    return (left_length > right_length) - (left_length < right_length);
}

// Signs come before digits and digits before letters, and runs of digits are ordered as numbers.
static int compare_keys(Text left, Text right, bool pretty) {
    size_t start = 0;
    while (start < left.length && start < right.length && left.data[start] == right.data[start]) {
        start++;
    }
    if (start == left.length || start == right.length) {
        return (left.length > right.length) - (left.length < right.length);
    }
    while (start > 0 && (left.data[start] & 0xC0) == 0x80) {
        start--;
    }
    Rune left_rune = rune_next(&(Text){left.data + start, left.length - start});
    Rune right_rune = rune_next(&(Text){right.data + start, right.length - start});
    int order = rune_is_letter(left_rune) - rune_is_letter(right_rune);
    if (order) {
        return pretty && start > 0 && isdigit((unsigned char)left.data[start - 1]) ? -order : order;
    }
    order = rune_is_letter(left_rune) ? 0 : compare_digit_runs(left, right, start);
    return order ? order : left_rune - right_rune;
}

static int compare_members(const void *left, const void *right) {
    return compare_keys(((const Member *)left)->key, ((const Member *)right)->key, false);
}

static int compare_members_pretty(const void *left, const void *right) {
    return compare_keys(((const Member *)left)->key, ((const Member *)right)->key, true);
}

static void put_member(YamlWriter *writer, const Member *member, size_t indent) {
    if (yaml_is_simple_key(member->key)) {
        yaml_put_string(writer, member->key, indent, true);
        yaml_put(writer, TEXT(":"));
        put_value(writer, member->value, indent, AFTER_KEY);
        return;
    }
    yaml_put(writer, TEXT("? "));
    yaml_put_string(writer, member->key, indent + INDENT, false);
    yaml_start_line(writer, indent);
    yaml_put(writer, TEXT(": "));
    put_value(writer, member->value, indent, AFTER_SIGN);
}

static void put_map(YamlWriter *writer, const Value *map, size_t indent, Place place) {
    Member small[SMALL_MAP];
    Arena *scratch = map->count > SMALL_MAP ? arena_new() : NULL;
    Member *members = scratch ? arena_allocate(scratch, map->count, sizeof(Member)) : small;
    memcpy(members, map->members, map->count * sizeof(Member));
    vector_sort(members, map->count, sizeof(Member),
                writer->pretty ? compare_members_pretty : compare_members);
    for (size_t index = 0; index < map->count; index++) {
        if (index > 0 || place == AFTER_KEY) {
            yaml_start_line(writer, indent);
        }
        put_member(writer, &members[index], indent);
    }
    arena_free(scratch);
}

static void put_list(YamlWriter *writer, const Value *list, size_t indent, Place place) {
    for (size_t index = 0; index < list->count; index++) {
        if (index > 0 || place == AFTER_KEY) {
            yaml_start_line(writer, indent);
        }
        yaml_put(writer, TEXT("- "));
        put_value(writer, list->items[index], indent, AFTER_SIGN);
    }
}

void yaml_write_float(Buffer *buffer, double number) {
    double size = fabs(number);
    if (size >= 1 && size < 1e6 && size == (int)size) {
        buffer_format(buffer, "%d", (int)number);
    } else {
        scalar_write_float(buffer, number, size >= 1e6 || (size < 1e-4 && size > 0) ? 'e' : 'f');
    }
}

static void put_float(YamlWriter *writer, double number) {
    // sigs.k8s.io/yaml goes through JSON, from which a whole number comes back as an integer if it fits one.
    bool whole = !writer->pretty && number == floor(number) && number > -0x1p63 && number < 0x1p64;
    if (isnan(number)) {
        buffer_add_string(writer->buffer, ".nan");
    } else if (isinf(number)) {
        buffer_add_string(writer->buffer, number < 0 ? "-.inf" : ".inf");
    } else if (whole && fabs(number) < 0x1p53) {
        buffer_format(writer->buffer, "%" PRId64, (int64_t)number);
    } else if (whole) {
        scalar_write_float(writer->buffer, number, 'f');
    } else {
        yaml_write_float(writer->buffer, number);
    }
}

static void put_scalar(YamlWriter *writer, const Value *value, size_t indent) {
    // Nothing follows on the line, so the column need only be past its start.
    switch (value_kind(value)) {
    case VALUE_STRING:
        yaml_put_string(writer, value->text, indent, false);
        break;
    case VALUE_BOOLEAN:
        yaml_put(writer, value->boolean ? TEXT("true") : TEXT("false"));
        break;
    case VALUE_INTEGER:
        buffer_format(writer->buffer, "%" PRId64, value->integer);
        writer->column++;
        break;
    case VALUE_FLOAT:
        put_float(writer, value->number);
        writer->column++;
        break;
    case VALUE_LIST:
        yaml_put(writer, TEXT("[]"));
        break;
    case VALUE_MAP:
        yaml_put(writer, TEXT("{}"));
        break;
    default:
        yaml_put(writer, TEXT("null"));
    }
}

// `indent` is that of the list or map that holds the value.
static void put_value(YamlWriter *writer, const Value *value, size_t indent, Place place) {
    size_t inner = place == AT_ROOT ? 0 : indent + INDENT;
    if (value_member_count(value)) {
        put_map(writer, value, inner, place);
    } else if (value_length(value)) {
        put_list(writer, value, place == AFTER_KEY && !writer->pretty ? indent : inner, place);
    } else {
        yaml_put(writer, place == AFTER_KEY ? TEXT(" ") : TEXT(""));
        put_scalar(writer, value, indent + INDENT);
    }
}

static void write_document(YamlWriter writer, const Value *value) {
    put_value(&writer, value, 0, AT_ROOT);
    yaml_start_line(&writer, 0);
}

void yaml_write(Buffer *buffer, const Value *value) {
    write_document((YamlWriter){.buffer = buffer}, value);
}

void yaml_write_pretty(Buffer *buffer, const Value *value) {
    write_document((YamlWriter){.buffer = buffer, .pretty = true}, value);
}
