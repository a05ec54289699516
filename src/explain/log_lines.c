#include "explain/log_lines.h"

#include "base/buffer.h"
#include "explain/log_weight.h"
#include "explain/phrases.h"

#include <ctype.h>

enum {
    TAIL_LINES = 3,
    // How far a message may run on, and how far below it its place in the code is looked for.
    SEQUEL_LINES = 3,
    FRAME_LINES = 12,
    // An error this many lines before a lesser one is taken to have been survived.
    STALE_LINES = 200,
};

// Colours would hide the start of a line.
static Text without_escapes(Arena *arena, Text line) {
    Buffer plain = {.arena = arena};
    Text before;
    while (text_cut(line, TEXT("\x1b["), &before, &line)) {
        buffer_add(&plain, before);
        while (line.length && !isalpha((unsigned char)line.data[0])) {
            line = text_from(line, 1);
        }
        line = text_from(line, 1);
    }
    if (!plain.length) {
        return before;
    }
    buffer_add(&plain, before);
    return buffer_text(&plain);
}

static Texts split_lines(Arena *arena, Text log) {
    Texts lines = {0};
    Text line;
    while (text_next(&log, '\n', &line)) {
        line = without_escapes(arena, text_without_suffix(line, TEXT("\r")));
        if (text_trim(line).length) {
            VECTOR_PUSH(arena, &lines, line);
        }
    }
    return lines;
}

typedef struct Pick {
    int weight;
    size_t index;
    Text headline;
} Pick;

// Such a line only says that the program stops; an earlier one says why.
static bool is_farewell(Arena *arena, Text line) {
    if (has_phrase(line, "context canceled|Worker failed to boot")) {
        return true;
    }
    return has_phrase(
               text_lower(arena, text_slice(line, 0, 200)),
               "exiting|shutting down|aborting|exit status|exited with|exit code|terminating|giving up|"
               "complete log of|npm err|did not exit normally") &&
           !has_phrase(line, "err=|error=|due to|because") &&
           !has_phrase(line, ", exiting|, shutting|, abort|; exiting") && line.length < 120;
}

static bool is_indented(Text line) {
    return text_starts_with(line, TEXT("  ")) || text_starts_with(line, TEXT("\t"));
}

// The exception is the first line that is not indented, behind whatever a logger puts before each line.
static Pick end_of_traceback(const Texts *lines, size_t index) {
    size_t margin = index < lines->count ? text_find(lines->items[index], TEXT("  File \"")) : 0;
    margin = margin == TEXT_NOT_FOUND ? 0 : margin;
    for (; index < lines->count; index++) {
        Text line = text_from(lines->items[index], margin);
        if (line.length && !isspace((unsigned char)line.data[0])) {
            return (Pick){LOG_FATAL, index, line};
        }
    }
    return (Pick){LOG_PLAIN, index};
}

static bool outweighs(Arena *arena, Pick next, Pick best) {
    if (next.weight <= LOG_PLAIN || next.index - best.index > STALE_LINES) {
        return next.weight > LOG_PLAIN;
    }
    // An indented line is a detail of the one above it.
    int needed = best.weight + is_indented(next.headline);
    return next.weight >= needed &&
           !((best.weight > LOG_HINT || best.weight >= next.weight) && is_farewell(arena, next.headline));
}

static Pick pick_line(Arena *arena, const Texts *lines) {
    Pick best = {LOG_PLAIN};
    bool in_usage = false;
    for (size_t index = 0; index < lines->count; index++) {
        Pick next = {.index = index, .headline = lines->items[index]};
        if (text_contains(next.headline, TEXT("Traceback (most recent call last):")) &&
            !text_starts_with(next.headline, TEXT("{"))) {
            next = end_of_traceback(lines, index + 1);
            index = next.index;
        } else if (!in_usage || !is_indented(next.headline)) {
            in_usage |= text_equal_fold(text_slice(next.headline, 0, strlen("usage")), TEXT("usage"));
            next.weight = log_weigh(arena, &next.headline);
        }
        best = outweighs(arena, next, best) ? next : best;
    }
    return best;
}

// Python prints the place in the code before the message. Of errors in a row, the first is often the cause.
static void add_prelude(Arena *arena, const Texts *lines, Pick pick, LogGist *gist) {
    for (size_t back = 1; back <= TAIL_LINES && back <= pick.index; back++) {
        Text line = lines->items[pick.index - back];
        size_t place = text_find(line, TEXT("  File \""));
        if (place != TEXT_NOT_FOUND) {
            VECTOR_PUSH(arena, &gist->lines, text_trim(text_from(line, place)));
            return;
        }
    }
    Text first = {0};
    for (size_t back = 1; back <= TAIL_LINES && back <= pick.index; back++) {
        Text line = lines->items[pick.index - back];
        if (log_weigh(arena, &line) < LOG_ERROR) {
            break;
        }
        first = text_equal(line, pick.headline) ? first : line;
    }
    if (first.length) {
        VECTOR_PUSH(arena, &gist->lines, first);
    }
}

// Whether the line only announces what the next ones say.
static bool is_heading(Text line, Text next) {
    return text_ends_with(text_trim(line), TEXT(":")) || text_is(next, "Caused by:") ||
           has_phrase(line, "validation error|terminate called after|CONFIG FILE ERROR|APPLICATION FAILED");
}

// Adds the rest of a message of several lines, and returns the index after it.
static size_t add_sequel(Arena *arena, const Texts *lines, Pick pick, LogGist *gist) {
    size_t index = pick.index + 1;
    bool runs_on = index < lines->count && is_heading(pick.headline, lines->items[index]);
    for (; index < lines->count && index <= pick.index + SEQUEL_LINES; index++) {
        Text line = lines->items[index];
        Text weighed = line;
        if (log_weigh(arena, &weighed) == LOG_CALM || !(runs_on || is_indented(line))) {
            break;
        }
        if (text_starts_with(line, TEXT("****")) || text_starts_with(line, TEXT("note: ")) ||
            text_contains(line, TEXT("+----"))) {
            continue;
        }
        VECTOR_PUSH(arena, &gist->lines, text_trim(line));
        if (runs_on) {
            gist->headline =
                text_format(arena, "%.*s %.*s", TEXT_ARG(gist->headline), TEXT_ARG(text_trim(line)));
        }
    }
    return index;
}

// The nearest place in the program's own code.
static void add_frame(Arena *arena, const Texts *lines, size_t start, LogGist *gist) {
    for (size_t index = start; index < lines->count && index < start + FRAME_LINES; index++) {
        Text line = lines->items[index];
        if ((text_starts_with(line, TEXT("\t/")) && !has_phrase(line, "/go/src/|/pkg/mod/")) ||
            text_starts_with(text_trim(line), TEXT("at "))) {
            VECTOR_PUSH(arena, &gist->lines, text_trim(line));
            return;
        }
    }
}

// A program may survive the weightiest line, and end for a lesser one.
static void add_last_words(Arena *arena, const Texts *lines, size_t start, LogGist *gist) {
    Text line = lines->items[lines->count - 1];
    if (start < lines->count && !is_indented(line) && log_weigh(arena, &line) > LOG_PLAIN &&
        !is_farewell(arena, line)) {
        VECTOR_PUSH(arena, &gist->lines, line);
    }
}

// A weak guess is shown beside the log's end, so that the reader can judge.
static void add_tail(Arena *arena, const Texts *lines, size_t start, LogGist *gist) {
    size_t first = lines->count > start + TAIL_LINES ? lines->count - TAIL_LINES : start;
    for (size_t index = first; index < lines->count; index++) {
        if (!gist->lines.count ||
            !text_equal(lines->items[index], gist->lines.items[gist->lines.count - 1])) {
            VECTOR_PUSH(arena, &gist->lines, lines->items[index]);
        }
    }
}

LogGist log_gist(Arena *arena, Text log) {
    Texts lines = split_lines(arena, log);
    Pick pick = pick_line(arena, &lines);
    LogGist gist = {(LogWeight)pick.weight, text_trim(pick.headline)};
    if (pick.weight == LOG_PLAIN) {
        add_tail(arena, &lines, 0, &gist);
        gist.headline = lines.count ? lines.items[lines.count - 1] : TEXT("");
        return gist;
    }
    add_prelude(arena, &lines, pick, &gist);
    VECTOR_PUSH(arena, &gist.lines, gist.headline);
    size_t end = add_sequel(arena, &lines, pick, &gist);
    if (pick.weight == LOG_HINT) {
        add_tail(arena, &lines, end, &gist);
    } else {
        add_frame(arena, &lines, end, &gist);
        add_last_words(arena, &lines, end, &gist);
    }
    return gist;
}

Text log_last_with(Text log, Text needle, size_t count) {
    log = text_trim(log);
    for (; count && log.length; count--) {
        size_t end = text_find_last(log, TEXT("\n"));
        Text line = text_from(log, end + 1);
        if (text_contains(line, needle)) {
            return line;
        }
        log = text_slice(log, 0, end == TEXT_NOT_FOUND ? 0 : end);
    }
    return TEXT("");
}
