#include "report/excerpt.h"

#include <ctype.h>

enum {
    LONGEST_LINE = 200
};

// It may not parse, so this goes by the text: "kind", punctuation, and the word Secret.
static bool may_hold_secret(Text document) {
    if (text_contains(document, TEXT("stringData")) || text_contains(document, TEXT("SecretList"))) {
        return true;
    }
    Text before;
    while (text_cut(document, TEXT("kind"), &before, &document)) {
        size_t start = 0;
        while (start < document.length && !isalpha((unsigned char)document.data[start])) {
            start++;
        }
        Text word = text_slice(document, start, start + strlen("Secret"));
        size_t end = start + word.length;
        if (text_equal_fold(word, TEXT("Secret")) &&
            (end == document.length || !isalpha((unsigned char)document.data[end]))) {
            return true;
        }
    }
    return false;
}

static void hide_if_secret(Texts *lines, size_t first) {
    if (first == lines->count) {
        return;
    }
    Text last = lines->items[lines->count - 1];
    const char *start = lines->items[first].data;
    if (may_hold_secret((Text){start, (size_t)(last.data - start) + last.length})) {
        memset(lines->items + first, 0, (lines->count - first) * sizeof(Text));
    }
}

static Texts *split_lines(Arena *arena, Text content) {
    Texts *lines = ARENA_NEW(arena, Texts);
    size_t first = 0;
    Text line;
    content = text_without_prefix(content, TEXT("\xEF\xBB\xBF"));
    // UTF-16 cannot be searched or shown as it is.
    bool wide = memchr(text_data(content), '\0', content.length) != NULL;
    while (!wide && text_next(&content, '\n', &line)) {
        line = text_without_suffix(line, TEXT("\r"));
        if (text_is(line, "---") || text_starts_with(line, TEXT("--- "))) {
            hide_if_secret(lines, first);
            first = lines->count;
        }
        VECTOR_PUSH(arena, lines, line);
    }
    hide_if_secret(lines, first);
    return lines;
}

Text excerpt_line(Excerpts *excerpts, Location location) {
    if (!location.file || location.file->sensitive || !location.line) {
        return TEXT("");
    }
    Arena *arena = excerpts->files.arena;
    Text key = text_format(arena, "%p", (const void *)location.file);
    Texts *lines = table_get(&excerpts->files, key);
    if (!lines) {
        lines = split_lines(arena, location.file->content);
        table_put(&excerpts->files, key, lines);
    }
    Text line = location.line <= lines->count ? lines->items[location.line - 1] : TEXT("");
    return line.length <= LONGEST_LINE ? line : TEXT("");
}
