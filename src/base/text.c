#include "base/text.h"

#include "base/buffer.h"

#include <ctype.h>

static char lower(char byte) {
    return (char)tolower((unsigned char)byte);
}

const char *words_after(const char *words, const char *cursor, Text prefix) {
    for (; prefix.length && prefix.data[0] && (cursor = strchr(cursor, prefix.data[0])); cursor++) {
        size_t length = 0;
        while (length < prefix.length && cursor[length] == prefix.data[length] && cursor[length] &&
               cursor[length] != ' ') {
            length++;
        }
        if (length == prefix.length && (cursor == words || cursor[-1] == ' ')) {
            return cursor + length;
        }
    }
    return NULL;
}

bool text_among(Text text, const char *words) {
    for (const char *rest = words; rest && (rest = words_after(words, rest, text));) {
        if (!*rest || *rest == ' ') {
            return true;
        }
    }
    return false;
}

bool text_equal_fold(Text left, Text right) {
    if (left.length != right.length) {
        return false;
    }
    for (size_t index = 0; index < left.length; index++) {
        if (lower(left.data[index]) != lower(right.data[index])) {
            return false;
        }
    }
    return true;
}

int text_compare(Text left, Text right) {
    size_t shared = left.length < right.length ? left.length : right.length;
    int order = memcmp(text_data(left), text_data(right), shared);
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

bool text_starts_with(Text text, Text prefix) {
    return text_equal(text_slice(text, 0, prefix.length), prefix);
}

bool text_ends_with(Text text, Text suffix) {
    return text.length >= suffix.length && text_equal(text_from(text, text.length - suffix.length), suffix);
}

bool text_contains(Text text, Text needle) {
    return text_find(text, needle) != TEXT_NOT_FOUND;
}

size_t text_find(Text text, Text needle) {
    const char *start = text_data(text);
    const char *found = memmem(start, text.length, text_data(needle), needle.length);
    return found ? (size_t)(found - start) : TEXT_NOT_FOUND;
}

size_t text_find_last(Text text, Text needle) {
    for (size_t end = text.length + 1; end > needle.length; end--) {
        size_t start = end - 1 - needle.length;
        if (text_starts_with(text_from(text, start), needle)) {
            return start;
        }
    }
    return TEXT_NOT_FOUND;
}

Text text_slice(Text text, size_t start, size_t end) {
    end = end < text.length ? end : text.length;
    start = start < end ? start : end;
    return (Text){text_data(text) + start, end - start};
}

Text text_from(Text text, size_t start) {
    return text_slice(text, start, text.length);
}

Text text_trim(Text text) {
    size_t start = 0;
    size_t end = text.length;
    while (start < end && isspace((unsigned char)text.data[start])) {
        start++;
    }
    while (start < end && isspace((unsigned char)text.data[end - 1])) {
        end--;
    }
    return text_slice(text, start, end);
}

Text text_without_prefix(Text text, Text prefix) {
    return text_starts_with(text, prefix) ? text_from(text, prefix.length) : text;
}

Text text_without_suffix(Text text, Text suffix) {
    return text_ends_with(text, suffix) ? text_slice(text, 0, text.length - suffix.length) : text;
}

bool text_cut(Text text, Text separator, Text *before, Text *after) {
    size_t offset = text_find(text, separator);
    bool found = offset != TEXT_NOT_FOUND;
    *before = text_slice(text, 0, offset);
    *after = text_from(text, found ? offset + separator.length : text.length);
    return found;
}

bool text_next(Text *rest, char separator, Text *piece) {
    if (!rest->length) {
        return false;
    }
    const char *found = memchr(rest->data, separator, rest->length);
    *piece = (Text){rest->data, found ? (size_t)(found - rest->data) : rest->length};
    *rest = text_from(*rest, piece->length + 1);
    return true;
}

bool text_to_integer(Text text, int64_t *number) {
    bool negative = text_starts_with(text, TEXT("-"));
    Text digits = text_from(text, negative || text_starts_with(text, TEXT("+")));
    int64_t result = 0;
    for (size_t index = 0; index < digits.length; index++) {
        int digit = digits.data[index] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(result, 10, &result) ||
            __builtin_add_overflow(result, negative ? -digit : digit, &result)) {
            return false;
        }
    }
    if (digits.length) {
        *number = result;
    }
    return digits.length > 0;
}

Text text_copy(Arena *arena, Text text) {
    char *data = arena_grow(arena, NULL, 0, text.length + 1);
    memcpy(data, text_data(text), text.length);
    data[text.length] = '\0';
    return (Text){data, text.length};
}

const char *text_string(Arena *arena, Text text) {
    return text_copy(arena, text).data;
}

Text text_format_list(Arena *arena, const char *format, va_list arguments) {
    Buffer buffer = {.arena = arena};
    buffer_format_list(&buffer, format, arguments);
    return buffer_text(&buffer);
}

Text text_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Text text = text_format_list(arena, format, arguments);
    va_end(arguments);
    return text;
}

Text text_lower(Arena *arena, Text text) {
    char *data = arena_allocate(arena, text.length + 1, 1);
    for (size_t index = 0; index < text.length; index++) {
        data[index] = lower(text.data[index]);
    }
    return (Text){data, text.length};
}

Text text_replace(Arena *arena, Text text, Text old, Text replacement) {
    Buffer buffer = {.arena = arena};
    Text before;
    Text after;
    while (old.length && text_cut(text, old, &before, &after)) {
        buffer_add(&buffer, before);
        buffer_add(&buffer, replacement);
        text = after;
    }
    buffer_add(&buffer, text);
    return buffer_text(&buffer);
}

Text text_join(Arena *arena, const Texts *texts, Text separator) {
    Buffer buffer = {.arena = arena};
    for (size_t index = 0; index < texts->count; index++) {
        buffer_add(&buffer, index ? separator : TEXT(""));
        buffer_add(&buffer, texts->items[index]);
    }
    return buffer_text(&buffer);
}

Text text_shell_word(Arena *arena, Text text) {
    bool safe = text.length > 0;
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        safe = safe && (isalnum((unsigned char)byte) || (byte && strchr("_-./:=@,+%", byte)));
    }
    if (safe) {
        return text_copy(arena, text);
    }
    Text escaped = text_replace(arena, text, TEXT("'"), TEXT("'\\''"));
    return text_format(arena, "'%.*s'", TEXT_ARG(escaped));
}

const char *text_plural(size_t count) {
    return count == 1 ? "" : "s";
}

bool texts_contain(const Texts *texts, Text text) {
    for (size_t index = 0; index < texts->count; index++) {
        if (text_equal(texts->items[index], text)) {
            return true;
        }
    }
    return false;
}

static int compare_texts(const void *left, const void *right) {
    return text_compare(*(const Text *)left, *(const Text *)right);
}

void texts_sort(Texts *texts) {
    VECTOR_SORT(texts, compare_texts);
}

enum {
    LONGEST_MISSPELLING = 80
};

static size_t least(size_t left, size_t right) {
    return left < right ? left : right;
}

// Edits between two words, ignoring case, where swapping neighbours is one edit.
static size_t edit_distance(Text left, Text right) {
    size_t rows[3][LONGEST_MISSPELLING + 1] = {{0}};
    for (size_t row = 0; row <= left.length; row++) {
        size_t *current = rows[row % 3];
        const size_t *above = rows[(row + 2) % 3];
        const size_t *two_above = rows[(row + 1) % 3];
        for (size_t column = 0; column <= right.length; column++) {
            if (!row || !column) {
                current[column] = row + column;
                continue;
            }
            bool differs = lower(left.data[row - 1]) != lower(right.data[column - 1]);
            current[column] =
                least(least(above[column], current[column - 1]) + 1, above[column - 1] + differs);
            if (row > 1 && column > 1 && left.data[row - 1] == right.data[column - 2] &&
                left.data[row - 2] == right.data[column - 1]) {
                current[column] = least(current[column], two_above[column - 2] + 1);
            }
        }
    }
    return rows[left.length % 3][right.length];
}

Text texts_nearest(const Texts *candidates, Text word) {
    Text nearest = {0};
    size_t bound = least(word.length / 3, 3) + 1;
    for (size_t index = 0; index < candidates->count && word.length <= LONGEST_MISSPELLING; index++) {
        Text candidate = candidates->items[index];
        size_t distance = candidate.length <= LONGEST_MISSPELLING ? edit_distance(word, candidate) : bound;
        if (distance < bound) {
            bound = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

Text texts_abridge(Arena *arena, const Texts *texts) {
    const size_t most = 6;
    Texts first = {texts->items, texts->count < most ? texts->count : most, 0};
    Text joined = text_join(arena, &first, TEXT(", "));
    return first.count == texts->count
               ? joined
               : text_format(arena, "%s and %zu more", joined.data, texts->count - first.count);
}
