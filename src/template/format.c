#include "template/format.h"

#include "template/engine.h"
#include "template/format_scalar.h"
#include "template/types.h"

enum {
    // Go refuses a larger width, precision or argument number.
    LARGEST_NUMBER = 1000000
};

static const Verb PLAIN = {.letter = 'v'};

// The state of one printf.
typedef struct Printer {
    TemplateSet *set;
    Text rest;
    Value *const *values;
    size_t count;
    size_t next;
    bool reordered;
    bool bad_index;
} Printer;

static void add_value(TemplateSet *set, const Verb *verb, const Value *value, size_t depth);

static void add(TemplateSet *set, const char *string) {
    buffer_add_string(&set->output, string);
}

static void add_complaint_start(TemplateSet *set, Rune letter) {
    add(set, "%!");
    buffer_add_rune(&set->output, letter);
    add(set, "(");
}

static void add_typed(TemplateSet *set, const Verb *verb, const Value *value) {
    Verb plain = *verb;
    plain.letter = 'v';
    if (value->kind != VALUE_NULL) {
        add(set, type_name(set, value));
        add(set, "=");
    }
    add_value(set, value->kind == VALUE_NULL ? &PLAIN : &plain, value, 0);
}

static void add_bad_verb(TemplateSet *set, const Verb *verb, const Value *value) {
    add_complaint_start(set, verb->letter);
    add_typed(set, verb, value);
    add(set, ")");
}

static const char *separator(const Verb *verb, size_t index) {
    return !index ? "" : (verb->go_syntax ? ", " : " ");
}

// A chart that prints its whole context prints every byte of its files, which may be millions.
static void add_plain_bytes(TemplateSet *set, Text bytes) {
    char *start = buffer_reserve(&set->output, bytes.length * strlen(" 255"));
    char *cursor = start;
    for (size_t index = 0; index < bytes.length; index++) {
        unsigned byte = (unsigned char)bytes.data[index];
        if (index) {
            *cursor++ = ' ';
        }
        if (byte >= 100) {
            *cursor++ = (char)('0' + byte / 100);
        }
        if (byte >= 10) {
            *cursor++ = (char)('0' + byte / 10 % 10);
        }
        *cursor++ = (char)('0' + byte % 10);
    }
    set->output.length += (size_t)(cursor - start);
    engine_spend(set, bytes.length / TEMPLATE_STEP_BYTES);
}

static bool is_plain(const Verb *verb) {
    return verb->letter == 'v' && !verb->go_syntax && !verb->plus && !verb->space && !verb->width &&
           !verb->has_precision;
}

// Lists, maps and bytes.
static void add_container(TemplateSet *set, const Verb *verb, const Value *value, size_t depth) {
    const Member *members = value->kind == VALUE_MAP ? sorted_members(set, value) : NULL;
    size_t count = is_bytes(value) ? value->text.length : value->count;
    add(set, verb->go_syntax ? (is_bytes(value) ? "[]byte" : type_name(set, value)) : (members ? "map" : ""));
    if (verb->go_syntax && is_typed_nil(value)) {
        add(set, "(nil)");
        return;
    }
    add(set, verb->go_syntax ? "{" : "[");
    if (is_bytes(value) && is_plain(verb) && !set->failed) {
        add_plain_bytes(set, value->text);
        count = 0;
    }
    for (size_t index = 0; index < count && !set->failed; index++) {
        add(set, separator(verb, index));
        if (members) {
            add_value(set, verb, &(Value){.kind = VALUE_STRING, .text = members[index].key}, depth + 1);
            add(set, ":");
            add_value(set, verb, members[index].value, depth + 1);
        } else if (is_bytes(value)) {
            Value byte = {VALUE_INTEGER, FLAVOR_UINT8, .integer = (unsigned char)value->text.data[index]};
            add_value(set, verb, &byte, depth + 1);
        } else {
            add_value(set, verb, value->items[index], depth + 1);
        }
    }
    add(set, verb->go_syntax ? "}" : "]");
}

static void add_struct(TemplateSet *set, const Verb *verb, const Value *value, size_t depth) {
    const TemplateType *type = value->opaque.type;
    bool pointer = type->name[0] == '*';
    add(set, pointer && depth == 0 ? "&" : "");
    add(set, verb->go_syntax ? type->name + pointer : "");
    add(set, "{");
    for (size_t index = 0; type->fields && type->fields[index].name; index++) {
        const char *name = type->fields[index].name;
        const Value *field = struct_field(value, text_of(name));
        add(set, separator(verb, index));
        if (verb->field_names || verb->go_syntax) {
            buffer_format(&set->output, "%s:", name);
        }
        add_value(set, verb, field ? field : template_nil(), depth + 1);
    }
    add(set, "}");
}

static bool takes_strings(const Verb *verb) {
    Rune letter = verb->letter;
    return letter == 's' || letter == 'q' || letter == 'x' || letter == 'X';
}

// False if the verb does not apply.
static bool add_by_kind(TemplateSet *set, const Verb *verb, const Value *value, size_t depth) {
    switch (value->kind) {
    case VALUE_NULL:
        if (depth > 0) {
            add(set, verb->go_syntax ? "interface {}(nil)" : "<nil>");
        } else if (verb->letter == 'v') {
            format_padded(&set->output, verb, TEXT("<nil>"));
        }
        return depth > 0 || verb->letter == 'v';
    case VALUE_BOOLEAN:
        if (verb->letter != 'v' && verb->letter != 't') {
            return false;
        }
        format_padded(&set->output, verb, value->boolean ? TEXT("true") : TEXT("false"));
        return true;
    case VALUE_INTEGER:
        return format_integer(&set->output, verb, value->integer,
                              value->flavor != FLAVOR_UINT64 && value->flavor != FLAVOR_UINT8);
    case VALUE_FLOAT:
        set->steps += 8;
        return format_float(&set->output, verb, value->number);
    case VALUE_OPAQUE:
        add_struct(set, verb, value, depth);
        return true;
    default:
        if (is_string(value) || (is_bytes(value) && takes_strings(verb))) {
            return format_string(&set->output, verb, value->text);
        }
        add_container(set, verb, value, depth);
        return true;
    }
}

static void add_value(TemplateSet *set, const Verb *verb, const Value *value, size_t depth) {
    if (!engine_descend(set, depth)) {
        return;
    }
    if (takes_strings(verb) || (verb->letter == 'v' && !verb->go_syntax)) {
        const Value *string = string_method(set, value);
        value = string ? string : value;
    }
    if (!add_by_kind(set, verb, value, depth)) {
        add_bad_verb(set, verb, value);
    }
}

void format_print(TemplateSet *set, const Value *value) {
    if (is_string(value)) {
        buffer_add(&set->output, value->text);
        engine_spend(set, 0);
    } else {
        add_value(set, &PLAIN, value, 0);
    }
}

void format_print_action(TemplateSet *set, const Value *value) {
    if (!value) {
        add(set, "<no value>");
    } else if (is_string(value)) {
        buffer_add(&set->output, value->text);
    } else {
        // One level down, a pointer shows what it points to.
        add_value(set, &PLAIN, value, 1);
    }
}

void format_print_all(TemplateSet *set, Value *const *values, size_t count) {
    for (size_t index = 0; index < count && !set->failed; index++) {
        add(set, index && !is_string(values[index - 1]) && !is_string(values[index]) ? " " : "");
        format_print(set, values[index]);
    }
}

static bool take(Printer *printer, char byte) {
    bool found = printer->rest.length && printer->rest.data[0] == byte;
    if (found) {
        printer->rest = (Text){printer->rest.data + 1, printer->rest.length - 1};
    }
    return found;
}

static void take_flags(Printer *printer, Verb *verb) {
    for (;;) {
        if (take(printer, '#')) {
            verb->sharp = true;
        } else if (take(printer, '0')) {
            verb->zero = true;
        } else if (take(printer, '+')) {
            verb->plus = true;
        } else if (take(printer, '-')) {
            verb->minus = true;
        } else if (take(printer, ' ')) {
            verb->space = true;
        } else {
            return;
        }
    }
}

// A number that is too large swallows the rest of the format.
static bool take_number(Text *rest, size_t *number) {
    size_t length = 0;
    for (*number = 0; length < rest->length && rest->data[length] >= '0' && rest->data[length] <= '9';
         length++) {
        if (*number > LARGEST_NUMBER) {
            *number = 0;
            *rest = (Text){0};
            return false;
        }
        *number = *number * 10 + (size_t)(rest->data[length] - '0');
    }
    *rest = text_from(*rest, length);
    return length > 0;
}

// An explicit argument number, such as [2].
static bool take_index(Printer *printer) {
    if (!take(printer, '[')) {
        return false;
    }
    Text inside;
    Text after;
    size_t number = 0;
    bool closed = printer->rest.length > 1 && text_cut(printer->rest, TEXT("]"), &inside, &after);
    bool valid = closed && take_number(&inside, &number) && !inside.length;
    printer->set->steps += closed ? 0 : printer->rest.length / 64;
    printer->rest = closed ? after : printer->rest;
    printer->reordered = true;
    if (valid && number >= 1 && number <= printer->count) {
        printer->next = number - 1;
    } else {
        printer->bad_index = true;
    }
    return valid;
}

// A width or precision given as `*`.
static bool take_argument(Printer *printer, int64_t *number) {
    const Value *value = printer->next < printer->count ? printer->values[printer->next++] : NULL;
    bool valid = value_is(value, VALUE_INTEGER) && value->integer >= -LARGEST_NUMBER &&
                 value->integer <= LARGEST_NUMBER;
    *number = valid ? value->integer : 0;
    return valid;
}

// These two say whether an argument number is still waiting for its verb.
static bool take_width(Printer *printer, Verb *verb) {
    bool indexed = take_index(printer);
    int64_t width = 0;
    if (!take(printer, '*')) {
        printer->bad_index |= take_number(&printer->rest, &verb->width) && indexed;
        return indexed;
    }
    add(printer->set, take_argument(printer, &width) ? "" : "%!(BADWIDTH)");
    verb->minus |= width < 0;
    verb->width = (size_t)(width < 0 ? -width : width);
    return false;
}

static bool take_precision(Printer *printer, Verb *verb, bool indexed) {
    if (printer->rest.length < 2 || !take(printer, '.')) {
        return indexed;
    }
    printer->bad_index |= indexed;
    indexed = take_index(printer);
    if (!take(printer, '*')) {
        take_number(&printer->rest, &verb->precision);
        verb->has_precision = true;
        return indexed;
    }
    int64_t precision = 0;
    verb->has_precision = take_argument(printer, &precision) && precision >= 0;
    verb->precision = verb->has_precision ? (size_t)precision : 0;
    add(printer->set, verb->has_precision ? "" : "%!(BADPREC)");
    return false;
}

static void apply_verb(TemplateSet *set, Verb *verb, const Value *value) {
    if (verb->letter == 'v') {
        verb->go_syntax = verb->sharp;
        verb->field_names = verb->plus;
        verb->sharp = false;
        verb->plus = false;
    }
    set->steps += verb->precision / TEMPLATE_STEP_BYTES;
    if (verb->letter == 'T') {
        verb->letter = 's';
        format_string(&set->output, verb, text_of(type_name(set, value)));
    } else if (verb->letter == 'w' || verb->letter == 'p') {
        add_bad_verb(set, verb, value);
    } else {
        add_value(set, verb, value, 0);
    }
}

static void take_verb(Printer *printer) {
    TemplateSet *set = printer->set;
    Verb verb = {0};
    printer->bad_index = false;
    take_flags(printer, &verb);
    if (!take_precision(printer, &verb, take_width(printer, &verb))) {
        take_index(printer);
    }
    if (!printer->rest.length) {
        add(set, "%!(NOVERB)");
        return;
    }
    verb.letter = rune_next(&printer->rest);
    if (verb.letter == '%') {
        add(set, "%");
    } else if (printer->bad_index || printer->next >= printer->count) {
        add_complaint_start(set, verb.letter);
        add(set, printer->bad_index ? "BADINDEX)" : "MISSING)");
    } else {
        apply_verb(set, &verb, printer->values[printer->next++]);
    }
}

void format_printf(TemplateSet *set, Text format, Value *const *values, size_t count) {
    Printer printer = {set, format, values, count};
    while (printer.rest.length && engine_spend(set, 1)) {
        const char *percent = memchr(printer.rest.data, '%', printer.rest.length);
        size_t length = percent ? (size_t)(percent - printer.rest.data) : printer.rest.length;
        buffer_add(&set->output, (Text){printer.rest.data, length});
        printer.rest = text_from(printer.rest, length + 1);
        if (percent) {
            take_verb(&printer);
        }
    }
    if (printer.reordered || printer.next >= count) {
        return;
    }
    for (size_t index = printer.next; index < count; index++) {
        add(set, index == printer.next ? "%!(EXTRA " : ", ");
        add_typed(set, &PLAIN, values[index]);
    }
    add(set, ")");
}
