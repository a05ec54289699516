#include "explain/log_lines.h"

#include "base/buffer.h"
#include "explain/phrases.h"
#include "value/json.h"

#include <ctype.h>

enum {
    TAIL_LINES = 3,
    // A level stands near the start of a record, after its time and perhaps a thread or a logger.
    LEVEL_WORDS = 14,
    // An error this many lines before a lesser one is taken to have been survived.
    STALE_LINES = 200,
    // A weight below LOG_PLAIN, for a record whose level says that it is no error, whatever its words.
    CALM = -1
};

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool next_word(Text *rest, Text *word) {
    size_t start = 0;
    while (start < rest->length && !is_word_byte(rest->data[start])) {
        start++;
    }
    size_t end = start;
    while (end < rest->length && is_word_byte(rest->data[end])) {
        end++;
    }
    *word = text_slice(*rest, start, end);
    *rest = text_from(*rest, end);
    return word->length > 0;
}

static int level_weight(Arena *arena, Text level) {
    level = text_lower(arena, text_slice(level, 0, sizeof("emergency")));
    if (text_among(level, "fatal panic dpanic critical crit emerg emergency ftl f")) {
        return LOG_FATAL;
    }
    if (text_among(level, "error err severe erro e")) {
        return LOG_ERROR;
    }
    return text_among(level, "info debug trace notice warn warning inf dbg wrn i w") ? CALM : LOG_PLAIN;
}

static Text first_text(const Value *record, const char *keys) {
    Text rest = text_of(keys);
    Text key;
    Text found = {0};
    while (!found.length && text_next(&rest, ' ', &key)) {
        found = value_text(value_get(record, key));
    }
    return found;
}

static int record_weight(Arena *arena, const Value *record, Text *line) {
    Text message = first_text(record, "msg message @message event");
    Text error =
        text_or(first_text(record, "error err exception reason"),
                text_or(value_text_at(record, "err.message"), value_text_at(record, "error.message")));
    if (message.length || error.length) {
        *line = text_format(arena, "%.*s%s%.*s", TEXT_ARG(message),
                            message.length && error.length ? ": " : "", TEXT_ARG(error));
    }
    // The numbers of pino and Bunyan.
    int64_t number = value_integer_at(record, "level", 0);
    if (number) {
        return number >= 60 ? LOG_FATAL : number >= 50 ? LOG_ERROR : CALM;
    }
    int weight = level_weight(arena, first_text(record, "level severity lvl levelname log.level @level s"));
    return weight == LOG_PLAIN && error.length ? LOG_ERROR : weight;
}

static bool is_klog(Text line) {
    int64_t date = 0;
    return line.length > 8 && line.data[5] == ' ' && line.data[8] == ':' &&
           text_to_integer(text_slice(line, 1, 5), &date);
}

// A level is in capitals, opens the line, or is marked off as in "[error]", "level=error" and "error:".
static int stated_weight(Arena *arena, Text line) {
    Text rest = line;
    Text word;
    for (size_t count = 0; count < LEVEL_WORDS && next_word(&rest, &word); count++) {
        bool opens = word.data == line.data;
        bool marked = opens || isupper((unsigned char)word.data[word.length - 1]) ||
                      strchr("[=\t", word.data[-1]) || text_starts_with(rest, TEXT(":"));
        int weight = marked && word.length > 2 ? level_weight(arena, word) : LOG_PLAIN;
        if (weight != LOG_PLAIN) {
            return weight;
        }
    }
    return LOG_PLAIN;
}

// "java.io.IOException: ...", "TypeError: ..." or "Error [ERR_X]: ...".
static bool names_exception(Text line) {
    Text name = text_without_suffix(text_slice(line, 0, text_find(line, TEXT(" "))), TEXT(":"));
    return text_ends_with(name, TEXT("Exception")) || text_ends_with(name, TEXT("Error"));
}

static bool is_frame(Text line) {
    Text bare = text_trim(line);
    return text_starts_with(bare, TEXT("at ")) || text_starts_with(bare, TEXT("File \"")) ||
           text_starts_with(bare, TEXT("... ")) || text_starts_with(bare, TEXT("from ")) ||
           text_starts_with(line, TEXT("\t/")) || text_starts_with(line, TEXT("goroutine ")) ||
           text_starts_with(line, TEXT("panic("));
}

static int weigh(Arena *arena, Text *line) {
    Error ignored;
    const Value *record = text_starts_with(*line, TEXT("{")) ? json_parse(arena, *line, &ignored) : NULL;
    if (record) {
        return record_weight(arena, record, line);
    }
    if (is_klog(*line)) {
        return level_weight(arena, text_slice(*line, 0, 1));
    }
    if (is_frame(*line)) {
        return CALM;
    }
    if (text_starts_with(*line, TEXT("Caused by: ")) ||
        has_phrase(*line, "Exception in thread |Unhandled exception|panicked at |Segmentation fault")) {
        return LOG_FATAL;
    }
    int weight = names_exception(*line) ? LOG_ERROR : stated_weight(arena, *line);
    bool hints =
        weight == LOG_PLAIN &&
        has_phrase(text_lower(arena, text_slice(*line, 0, 1000)),
                   "error|fail|cannot|can't|could not|couldn't|unable to|not found|no such|denied|refused|"
                   "forbidden|invalid|missing|required|not set|unknown|unrecognized|timed out|must be|"
                   "exception|already in use|read-only|out of memory|unsupported|incompatible");
    return hints ? LOG_HINT : weight;
}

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
    return has_phrase(
               text_lower(arena, text_slice(line, 0, 200)),
               "exiting|shutting down|aborting|exit status|exited with|exit code|terminating|giving up|"
               "complete log of|npm err") &&
           !has_phrase(line, "err=|error=|due to|because") &&
           !has_phrase(line, ", exiting|, shutting|, abort|; exiting") && line.length < 120;
}

static Pick pick_line(Arena *arena, const Texts *lines) {
    Pick best = {LOG_PLAIN};
    bool in_traceback = false;
    for (size_t index = 0; index < lines->count; index++) {
        Text line = lines->items[index];
        int weight = weigh(arena, &line);
        if (text_contains(line, TEXT("Traceback (most recent call last)"))) {
            in_traceback = true;
            continue;
        }
        if (in_traceback) {
            in_traceback = isspace((unsigned char)lines->items[index].data[0]);
            weight = in_traceback ? CALM : LOG_FATAL;
        }
        bool adds_nothing = weight > LOG_PLAIN && (best.weight > LOG_HINT || best.weight >= weight) &&
                            index - best.index < STALE_LINES && is_farewell(arena, line);
        bool outweighs = weight >= best.weight || index - best.index > STALE_LINES;
        if (weight > LOG_PLAIN && outweighs && !adds_nothing) {
            best = (Pick){weight, index, line};
        }
    }
    return best;
}

// The nearest place in the code: Python prints it before the message, the others after it.
static void add_surroundings(Arena *arena, const Texts *lines, Pick pick, LogGist *gist) {
    for (size_t back = 1; back <= TAIL_LINES && back <= pick.index; back++) {
        Text line = text_trim(lines->items[pick.index - back]);
        if (text_starts_with(line, TEXT("File \""))) {
            VECTOR_PUSH(arena, &gist->lines, line);
            break;
        }
    }
    VECTOR_PUSH(arena, &gist->lines, pick.headline);
    for (size_t ahead = 1; ahead <= TAIL_LINES + 1 && pick.index + ahead < lines->count; ahead++) {
        Text line = lines->items[pick.index + ahead];
        if (ahead == 1 && text_ends_with(pick.headline, TEXT(":")) && !is_frame(line)) {
            gist->headline = text_format(arena, "%.*s %.*s", TEXT_ARG(pick.headline), TEXT_ARG(line));
            VECTOR_PUSH(arena, &gist->lines, line);
        } else if (text_starts_with(line, TEXT("\t/")) || text_starts_with(text_trim(line), TEXT("at "))) {
            VECTOR_PUSH(arena, &gist->lines, text_trim(line));
            break;
        }
    }
}

LogGist log_gist(Arena *arena, Text log) {
    Texts lines = split_lines(arena, log);
    Pick pick = pick_line(arena, &lines);
    LogGist gist = {(LogWeight)pick.weight, pick.headline};
    if (pick.weight > LOG_PLAIN) {
        add_surroundings(arena, &lines, pick, &gist);
    }
    // A weak guess is shown beside the log's end, so that the reader can judge.
    size_t first = lines.count > TAIL_LINES ? lines.count - TAIL_LINES : 0;
    for (size_t index = first; pick.weight <= LOG_HINT && index < lines.count; index++) {
        if (pick.weight == LOG_PLAIN || index > pick.index) {
            VECTOR_PUSH(arena, &gist.lines, lines.items[index]);
        }
    }
    if (pick.weight == LOG_PLAIN && lines.count) {
        gist.headline = lines.items[lines.count - 1];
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
