#include "explain/log_weight.h"

#include "explain/phrases.h"
#include "value/json.h"

#include <ctype.h>

// A level stands near the start of a record, after its time and perhaps a thread or a logger.
#define LEVEL_WORDS 14

// The names that common logging libraries give to the parts of a record.
#define LEVEL_KEYS "level severity lvl levelname level_name log.level @level @l LogLevel s"
#define MESSAGE_KEYS "msg message @message event @m @mt Message fields.message short_message"
#define ERROR_KEYS                                                                                           \
    "exc_info stack_trace @x error err exception Exception err.message error.message attr.error fields.error reason"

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
    return text_among(level, "info debug trace notice warn warning inf dbg wrn i w") ? LOG_CALM : LOG_PLAIN;
}

// A dot is either part of the key or a step down.
static Text first_field(Arena *arena, const Value *record, const char *keys) {
    Text rest = text_of(keys);
    Text key;
    Text found = {0};
    while (!found.length && text_next(&rest, ' ', &key)) {
        found = value_text(value_get(record, key));
        if (!found.length && text_contains(key, TEXT("."))) {
            found = value_text_at(record, text_string(arena, key));
        }
    }
    return found;
}

static int record_weight(Arena *arena, const Value *record, Text *line) {
    Text message = first_field(arena, record, MESSAGE_KEYS);
    Text error = first_field(arena, record, ERROR_KEYS);
    if (text_contains(error, TEXT("\n"))) {
        error = log_gist(arena, error).headline;
    }
    if (text_contains(message, TEXT("\n"))) {
        message = log_gist(arena, message).headline;
    }
    if (message.length || error.length) {
        *line = text_format(arena, "%.*s%s%.*s", TEXT_ARG(message),
                            message.length && error.length ? ": " : "", TEXT_ARG(error));
    }
    // The numbers of pino and Bunyan.
    int64_t number = value_integer_at(record, "level", 0);
    if (number) {
        return number >= 60 ? LOG_FATAL : number >= 50 ? LOG_ERROR : LOG_CALM;
    }
    int weight = level_weight(arena, first_field(arena, record, LEVEL_KEYS));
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

bool log_is_frame(Text line) {
    Text bare = text_trim(line);
    return text_starts_with(bare, TEXT("at ")) || text_contains(line, TEXT("  File \"")) ||
           text_starts_with(bare, TEXT("... ")) || text_starts_with(bare, TEXT("from ")) ||
           text_starts_with(line, TEXT("\t/")) || text_starts_with(line, TEXT("goroutine ")) ||
           text_starts_with(line, TEXT("panic("));
}

static bool has_hint(Arena *arena, Text line) {
    return has_phrase(text_lower(arena, text_slice(line, 0, 1000)),
                      "error|fail|cannot|can't|could not|couldn't|unable to|not found|no such|denied|refused|"
                      "forbidden|invalid|missing|required|not set|unknown|unrecognized|timed out|must be|"
                      "exception|already in use|read-only|out of memory|unsupported|incompatible|"
                      "not defined|unbound variable|not permitted|no space left|does not exist|bad address");
}

int log_weigh(Arena *arena, Text *line) {
    Error ignored;
    const Value *record = text_starts_with(*line, TEXT("{")) ? json_parse(arena, *line, &ignored) : NULL;
    if (record) {
        return record_weight(arena, record, line);
    }
    if (is_klog(*line)) {
        return level_weight(arena, text_slice(*line, 0, 1));
    }
    if (log_is_frame(*line)) {
        return LOG_CALM;
    }
    if (text_starts_with(*line, TEXT("Caused by: ")) || text_starts_with(*line, TEXT(" ---> ")) ||
        has_phrase(*line, "Exception in thread |Unhandled exception|panicked at |Segmentation fault|"
                          "terminate called after|APPLICATION FAILED TO START")) {
        return LOG_FATAL;
    }
    int weight = names_exception(*line) ? LOG_ERROR : stated_weight(arena, *line);
    return weight == LOG_PLAIN && has_hint(arena, *line) ? LOG_HINT : weight;
}
