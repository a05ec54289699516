// Sprig's functions that cut, join, pad and search strings. Lengths are in bytes, as they are there.
#include "template/call.h"

#include "base/unicode.h"
#include "template/format.h"
#include "template/literal.h"

#include <inttypes.h>

typedef enum Joining {
    DOUBLE_QUOTED,
    SINGLE_QUOTED,
    BARE,
} Joining;

static Value *run_hello(TemplateCall *call) {
    return call_string(call, TEXT("Hello!"));
}

// Spares a node where nothing was cut.
static Value *part_of(TemplateCall *call, Text part) {
    Value *whole = call->arguments[call->count - 1];
    return part.length == whole->text.length ? whole : call_string(call, part);
}

static Value *run_trim(TemplateCall *call) {
    return part_of(call, unicode_trim(call_text(call, 0)));
}

static Text trim_side(Text text, Text unwanted, Rune (*next)(Text *)) {
    for (Text rest = text; rest.length; text = rest) {
        Rune rune = next(&rest);
        bool found = false;
        for (Text others = unwanted; others.length && !found;) {
            found = rune_next(&others) == rune;
        }
        if (!found) {
            break;
        }
    }
    return text;
}

static Value *run_trim_all(TemplateCall *call) {
    Text unwanted = call_text(call, 0);
    Text text = call_text(call, 1);
    if (!engine_spend(call->set, unwanted.length / 64 * text.length)) {
        return NULL;
    }
    return part_of(call, trim_side(trim_side(text, unwanted, rune_next), unwanted, rune_next_back));
}

static Value *run_trim_prefix(TemplateCall *call) {
    return part_of(call, text_without_prefix(call_text(call, 1), call_text(call, 0)));
}

static Value *run_trim_suffix(TemplateCall *call) {
    return part_of(call, text_without_suffix(call_text(call, 1), call_text(call, 0)));
}

static Value *run_truncate(TemplateCall *call) {
    int64_t count = call_integer(call, 0);
    Text text = call_text(call, 1);
    int64_t start = (int64_t)text.length + (count < 0 ? count : 0);
    return part_of(call, count < 0 ? text_from(text, start > 0 ? (size_t)start : 0)
                                   : text_slice(text, 0, (size_t)count));
}

static Value *run_substring(TemplateCall *call) {
    int64_t start = call_integer(call, 0);
    int64_t end = call_integer(call, 1);
    Text text = call_text(call, 2);
    if (start < 0) {
        start = 0;
    } else if (end < 0 || (size_t)end > text.length) {
        end = (int64_t)text.length;
    }
    if (start > end || (size_t)end > text.length) {
        return template_fail(call, "substr cannot take %" PRId64 " to %" PRId64 " of %zu bytes", start, end,
                             text.length);
    }
    return part_of(call, text_slice(text, (size_t)start, (size_t)end));
}

// Keeps `width` bytes around `offset`, dots included.
static void abbreviate(Buffer *output, Text text, int64_t offset, size_t width) {
    if (text.length <= width) {
        buffer_add(output, text);
        return;
    }
    size_t kept = width - 3;
    size_t start = offset < 0 ? 0 : (size_t)offset;
    start = start > text.length - kept ? text.length - kept : start;
    if (start <= 4) {
        buffer_add(output, text_slice(text, 0, kept));
        buffer_add(output, TEXT("..."));
    } else {
        buffer_add(output, TEXT("..."));
        abbreviate(output, text_from(text, start), 0, kept);
    }
}

static Value *run_abbreviate(TemplateCall *call) {
    int64_t offset = call->count == 3 ? call_integer(call, 0) : 0;
    int64_t width = call_integer(call, call->count - 2);
    if (width < (offset > 0 ? 7 : 4)) {
        return call->arguments[call->count - 1];
    }
    abbreviate(call_output(call), call_text(call, call->count - 1), offset, (size_t)width);
    return call_finish(call);
}

static Value *refuse_negative(TemplateCall *call) {
    return template_fail(call, "%s needs a count that is not negative", call->function->name);
}

static Value *run_repeat(TemplateCall *call) {
    int64_t count = call_integer(call, 0);
    Text text = call_text(call, 1);
    if (count < 0) {
        return refuse_negative(call);
    }
    for (int64_t index = 0; text.length && index < count && engine_spend(call->set, index % 8 == 0);
         index++) {
        buffer_add(call_output(call), text);
    }
    return call_finish(call);
}

// The variant says whether a line break comes first.
static Value *run_indent(TemplateCall *call) {
    Buffer *output = call_output(call);
    Text rest = call_text(call, 1);
    if (call_integer(call, 0) < 0) {
        return refuse_negative(call);
    }
    size_t width = (size_t)call_integer(call, 0);
    if (!template_afford(call, width, 1)) {
        return NULL;
    }
    buffer_add_repeated(output, '\n', (size_t)call_variant(call));
    for (bool more = true; more && output->length <= TEMPLATE_LIMIT_TEXT_BYTES;) {
        const char *end = memchr(text_data(rest), '\n', rest.length);
        size_t length = end ? (size_t)(end - rest.data) + 1 : rest.length;
        char *place = buffer_reserve(output, width + length);
        memset(place, ' ', width);
        memcpy(place + width, text_data(rest), length);
        output->length += width + length;
        rest = (Text){text_data(rest) + length, rest.length - length};
        more = end != NULL;
    }
    return call_finish(call);
}

// The length of the next line, and of the space that the break replaces.
static size_t line_length(Text rest, size_t width, bool splits_words, size_t *space) {
    size_t end = text_find_last(text_slice(rest, 0, width + 1), TEXT(" "));
    *space = end != TEXT_NOT_FOUND || !splits_words;
    if (end != TEXT_NOT_FOUND) {
        return end;
    }
    return splits_words ? width : text_find(rest, TEXT(" "));
}

static Value *run_wrap(TemplateCall *call) {
    bool splits_words = call->count == 3;
    size_t width = call_integer(call, 0) < 1 ? 1 : (size_t)call_integer(call, 0);
    Text line_break = text_or(splits_words ? call_text(call, 1) : TEXT(""), TEXT("\n"));
    Text rest = call_text(call, call->count - 1);
    while (rest.length > width && engine_spend(call->set, 1)) {
        if (rest.data[0] == ' ') {
            rest = text_from(rest, 1);
            continue;
        }
        size_t space = 0;
        size_t length = line_length(rest, width, splits_words, &space);
        if (length == TEXT_NOT_FOUND) {
            break;
        }
        buffer_add(call_output(call), text_slice(rest, 0, length));
        buffer_add(call_output(call), line_break);
        rest = text_from(rest, length + space);
    }
    buffer_add(call_output(call), rest);
    return call_finish(call);
}

static Value *run_contains(TemplateCall *call) {
    return template_boolean(text_contains(call_text(call, 1), call_text(call, 0)));
}

static Value *run_has_prefix(TemplateCall *call) {
    return template_boolean(text_starts_with(call_text(call, 1), call_text(call, 0)));
}

static Value *run_has_suffix(TemplateCall *call) {
    return template_boolean(text_ends_with(call_text(call, 1), call_text(call, 0)));
}

static Value *run_words(TemplateCall *call) {
    Buffer *output = call_output(call);
    const char *quote = call_variant(call) == SINGLE_QUOTED ? "'" : "";
    const char *separator = "";
    for (size_t index = 0; index < call->count && engine_spend(call->set, 0); index++) {
        const Value *value = call->arguments[index];
        if (value->kind == VALUE_NULL) {
            continue;
        }
        buffer_add_string(output, separator);
        separator = " ";
        if (call_variant(call) == DOUBLE_QUOTED) {
            literal_quote(output, call_to_text(call, value), '"', false);
        } else {
            buffer_add_string(output, quote);
            format_print(call->set, value);
            buffer_add_string(output, quote);
        }
    }
    return call_finish(call);
}

// Like text_cut, but an empty separator stands between any two characters.
static bool cut_piece(Text *rest, Text separator, Text *piece) {
    if (separator.length) {
        return text_cut(*rest, separator, piece, rest);
    }
    *piece = *rest;
    if (rest->length) {
        rune_next(rest);
    }
    piece->length -= rest->length;
    return rest->length > 0;
}

static Value *run_replace(TemplateCall *call) {
    Buffer *output = call_output(call);
    Text old = call_text(call, 0);
    Text replacement = call_text(call, 1);
    Text rest = call_text(call, 2);
    if (old.length && !text_contains(rest, old)) {
        return call->arguments[2];
    }
    buffer_add(output, !old.length && rest.length ? replacement : TEXT(""));
    for (bool more = true; more && engine_spend(call->set, 1);) {
        Text piece;
        more = cut_piece(&rest, old, &piece);
        buffer_add(output, piece);
        buffer_add(output, more || !old.length ? replacement : TEXT(""));
    }
    return call_finish(call);
}

static Value *run_split_list(TemplateCall *call) {
    Text separator = call_text(call, 0);
    Text rest = call_text(call, call->count - 1);
    int64_t most = call->count == 3 ? call_integer(call, 1) : -1;
    Value *list = new_list(call->arena, 0, FLAVOR_STRINGS);
    for (bool more = most != 0 && (separator.length || rest.length); more;) {
        Text piece = rest;
        more = list->count + 1 != most && cut_piece(&rest, separator, &piece);
        more &= call_push_string(call, list, piece);
    }
    return list;
}

static Value *run_split(TemplateCall *call) {
    const Value *list = run_split_list(call);
    Value *map = value_new_map(call->arena);
    map->flavor = FLAVOR_STRINGS;
    for (size_t index = 0; index < list->count && engine_spend(call->set, 1); index++) {
        value_put(call->arena, map, text_format(call->arena, "_%zu", index), list->items[index]);
    }
    return map;
}

static Value *run_plural(TemplateCall *call) {
    return call->arguments[call_integer(call, 2) != 1];
}

static Value *as_string(TemplateCall *call, Value *value) {
    return is_string(value) ? value : call_string(call, call_to_text(call, value));
}

static Value *run_to_string(TemplateCall *call) {
    return as_string(call, call->arguments[0]);
}

// Of the last argument. Nil is left out, and what is no list counts as a list of one.
static Value *run_to_strings(TemplateCall *call) {
    Value *given = call->arguments[call->count - 1];
    bool is_list = given->kind == VALUE_LIST;
    size_t count = is_list ? given->count : 1;
    Value *strings = call_new_list(call, count, FLAVOR_STRINGS);
    for (size_t index = 0; strings && index < count && engine_spend(call->set, 1); index++) {
        Value *item = is_list ? given->items[index] : given;
        if (item->kind != VALUE_NULL) {
            value_push(call->arena, strings, as_string(call, item));
        }
    }
    return strings;
}

static Value *run_join(TemplateCall *call) {
    const Value *strings = run_to_strings(call);
    for (size_t index = 0; index < value_length(strings) && engine_spend(call->set, 0); index++) {
        buffer_add(call_output(call), index ? call_text(call, 0) : TEXT(""));
        buffer_add(call_output(call), strings->items[index]->text);
    }
    return call_finish(call);
}

static int compare_strings(const void *left, const void *right) {
    return text_compare((*(Value *const *)left)->text, (*(Value *const *)right)->text);
}

// A []string is sorted in place, which a template that holds it in a variable can see.
static Value *run_sort(TemplateCall *call) {
    Value *given = call->arguments[0];
    if (given->kind == VALUE_NULL) {
        call->arguments[0] = as_string(call, given);
    }
    bool in_place = given->kind == VALUE_LIST && (given->flavor & ~FLAVOR_NIL) == FLAVOR_STRINGS;
    Value *strings = in_place ? given : run_to_strings(call);
    if (strings && engine_spend(call->set, (size_t)strings->count * 4)) {
        vector_sort(strings->items, strings->count, sizeof(Value *), compare_strings);
    }
    return strings;
}

const TemplateFunction sprig_strings[] = {
    {"hello", "", run_hello},
    {"trim", "s", run_trim},
    {"trimAll", "ss", run_trim_all},
    {"trimall", "ss", run_trim_all},
    {"trimPrefix", "ss", run_trim_prefix},
    {"trimSuffix", "ss", run_trim_suffix},
    {"trunc", "is", run_truncate},
    {"substr", "iis", run_substring},
    {"abbrev", "is", run_abbreviate},
    {"abbrevboth", "iis", run_abbreviate},
    {"repeat", "is", run_repeat},
    {"indent", "is", run_indent, false},
    {"nindent", "is", run_indent, true},
    {"wrap", "is", run_wrap},
    {"wrapWith", "iss", run_wrap},
    {"contains", "ss", run_contains},
    {"hasPrefix", "ss", run_has_prefix},
    {"hasSuffix", "ss", run_has_suffix},
    {"quote", "v*", run_words, DOUBLE_QUOTED},
    {"squote", "v*", run_words, SINGLE_QUOTED},
    {"cat", "v*", run_words, BARE},
    {"replace", "sss", run_replace},
    {"splitList", "ss", run_split_list},
    {"split", "ss", run_split},
    {"splitn", "sis", run_split},
    {"plural", "ssi", run_plural},
    {"toString", "v", run_to_string},
    {"toStrings", "v", run_to_strings},
    {"join", "sv", run_join},
    {"sortAlpha", "v", run_sort},
    {0},
};
