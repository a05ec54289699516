// Strings as pointer and length. A Text may hold NUL bytes and is not terminated, unless a function says so.
// A zeroed Text is the empty string.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct Text {
    const char *data;
    size_t length;
} Text;

typedef VECTOR(Text) Texts;

#define TEXT(literal) ((Text){"" literal, sizeof(literal) - 1})

// The two arguments of a "%.*s".
#define TEXT_ARG(text) (int)(text).length, text_data(text)

#define TEXT_NOT_FOUND SIZE_MAX
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// NULL gives the empty Text.
static inline Text text_of(const char *string) {
    return (Text){string, string ? strlen(string) : 0};
}

static inline const char *text_data(Text text) {
    return text.data ? text.data : "";
}

static inline bool text_equal(Text left, Text right) {
    // Most texts of one length differ in their last byte, which spares the call.
    return left.length == right.length &&
           (!left.length || (left.data[left.length - 1] == right.data[left.length - 1] &&
                             memcmp(left.data, right.data, left.length) == 0));
}

static inline bool text_is(Text text, const char *string) {
    return text_equal(text, text_of(string));
}

static inline Text text_or(Text text, Text fallback) {
    return text.length ? text : fallback;
}

// Whether the text is one of `words`, which are separated by spaces.
bool text_among(Text text, const char *words);

// Finds the next of `words`, from `cursor` on, that starts with `prefix`. Gives the rest of it, or NULL.
const char *words_after(const char *words, const char *cursor, Text prefix);

// Folds ASCII letters only.
bool text_equal_fold(Text left, Text right);
int text_compare(Text left, Text right);
bool text_starts_with(Text text, Text prefix);
bool text_ends_with(Text text, Text suffix);
bool text_contains(Text text, Text needle);

// The offset of the first or last match, or TEXT_NOT_FOUND.
size_t text_find(Text text, Text needle);
size_t text_find_last(Text text, Text needle);

// Bounds are clamped to the text.
Text text_slice(Text text, size_t start, size_t end);
Text text_from(Text text, size_t start);

// Drops ASCII white space from both ends.
Text text_trim(Text text);
Text text_without_prefix(Text text, Text prefix);
Text text_without_suffix(Text text, Text suffix);

// Splits at the first separator. With none, returns false with all of the text in `before`.
bool text_cut(Text text, Text separator, Text *before, Text *after);

// Moves the next piece out of `rest`; false once it is empty: while (text_next(&rest, '\n', &line)) {...}
bool text_next(Text *rest, char separator, Text *piece);

// A whole decimal number with an optional sign; false on anything else or on overflow.
bool text_to_integer(Text text, int64_t *number);

// These return terminated strings.
Text text_copy(Arena *arena, Text text);
const char *text_string(Arena *arena, Text text);
PRINTF_LIKE(2) Text text_format(Arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) Text text_format_list(Arena *arena, const char *format,
                                                            va_list arguments);
Text text_lower(Arena *arena, Text text);
Text text_replace(Arena *arena, Text text, Text old, Text replacement);
Text text_join(Arena *arena, const Texts *texts, Text separator);

// The text as one shell word, for commands that are suggested to the user.
Text text_shell_word(Arena *arena, Text text);

// "" for one and "s" otherwise.
const char *text_plural(size_t count);

bool texts_contain(const Texts *texts, Text text);
void texts_sort(Texts *texts);

// For messages: "a, b, c, d, e, f and 3 more".
Text texts_abridge(Arena *arena, const Texts *texts);

// The candidate that `word` is most likely a misspelling of, or the empty Text.
Text texts_nearest(const Texts *candidates, Text word);
