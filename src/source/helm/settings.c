#include "source/helm/settings.h"

#include "base/buffer.h"
#include "source/helm/coalesce.h"
#include "value/json.h"

#include <ctype.h>

// The first two are Helm's limits.
enum {
    MOST_LIST_INDEX = 65536,
    MOST_DOTS = 30,
    MOST_STEPS = 100,
    END_OF_TEXT = -1,
};

typedef struct Parser {
    Arena *arena;
    Text rest;
    SettingForm form;
    SettingReader *read;
    Error *error;
    const char *key_start;
    int dots;
    int steps;
} Parser;

// Helm takes an early end for success, and what it keeps then depends on where the text ended.
typedef enum Outcome {
    OUTCOME_FAILED,
    OUTCOME_ENDED,
    OUTCOME_SET,
} Outcome;

static const char *const flag_names[SETTING_FORM_COUNT] = {
    [SETTING_JSON] = "--set-json", [SETTING_TYPED] = "--set",           [SETTING_STRING] = "--set-string",
    [SETTING_FILE] = "--set-file", [SETTING_LITERAL] = "--set-literal",
};

static Outcome fail(const Parser *parser, const char *reason) {
    error_set(parser->error, "%s", reason);
    return OUTCOME_FAILED;
}

// Only for text that `=` or more of a key follows: a stray comma can make part of a password look like a key.
static Outcome fail_at_key(const Parser *parser, const char *reason) {
    error_set(parser->error, "%.*s %s", (int)(parser->rest.data - parser->key_start) - 1, parser->key_start,
              reason);
    return OUTCOME_FAILED;
}

static bool take(Parser *parser, char wanted) {
    bool found = parser->rest.length && parser->rest.data[0] == wanted;
    parser->rest = text_from(parser->rest, found);
    return found;
}

// Returns the character that it stopped at, which it has passed.
static int read_until(Parser *parser, const char *stops, Text *text) {
    Buffer buffer = {.arena = parser->arena};
    int stop = END_OF_TEXT;
    bool escaped = false;
    while (parser->rest.length && stop == END_OF_TEXT) {
        char byte = parser->rest.data[0];
        parser->rest = text_from(parser->rest, 1);
        if (!escaped && byte && strchr(stops, byte)) {
            stop = (unsigned char)byte;
        } else if (!escaped && byte == '\\' && parser->form != SETTING_LITERAL) {
            escaped = true;
        } else {
            buffer_add_byte(&buffer, byte);
            escaped = false;
        }
    }
    *text = buffer_text(&buffer);
    return stop;
}

static Value *typed_value(const Parser *parser, Text text) {
    Arena *arena = parser->arena;
    int64_t integer = 0;
    if (parser->form == SETTING_FILE) {
        return parser->read(arena, text, &text, parser->error) ? value_new_string(arena, text) : NULL;
    }
    if (parser->form != SETTING_TYPED) {
        return value_new_string(arena, text);
    }
    if (text_equal_fold(text, TEXT("true")) || text_equal_fold(text, TEXT("false"))) {
        return value_new_boolean(arena, text_equal_fold(text, TEXT("true")));
    }
    if (text_equal_fold(text, TEXT("null"))) {
        return value_new_null(arena);
    }
    if ((text.length == 1 || !text_starts_with(text, TEXT("0"))) && text_to_integer(text, &integer)) {
        return value_new_integer(arena, integer);
    }
    return value_new_string(arena, text);
}

static Value *read_list(Parser *parser) {
    Value *list = value_new_list(parser->arena);
    for (int stop = ','; stop == ',';) {
        Text text;
        stop = read_until(parser, ",}", &text);
        if (stop == END_OF_TEXT) {
            fail(parser, "a list that starts with { must end with }");
            return NULL;
        }
        Value *item = typed_value(parser, text);
        if (!item) {
            return NULL;
        }
        value_push(parser->arena, list, item);
    }
    take(parser, ',');
    return list;
}

// Passes white space, and says whether the value ends there.
static bool take_separator(Parser *parser) {
    while (parser->rest.length && isspace((unsigned char)parser->rest.data[0])) {
        parser->rest = text_from(parser->rest, 1);
    }
    return !parser->rest.length || take(parser, ',');
}

static size_t json_value_length(Text text) {
    size_t depth = 0;
    bool quoted = false;
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        if (quoted && byte == '\\') {
            index++;
            continue;
        }
        quoted = quoted != (byte == '"');
        if (quoted) {
            continue;
        }
        if (!depth && (byte == ',' || isspace((unsigned char)byte))) {
            return index;
        }
        bool closes = depth && (byte == '}' || byte == ']');
        depth = depth + (byte == '{' || byte == '[') - closes;
        if (!depth && (closes || byte == '"')) {
            return index + 1;
        }
    }
    return text.length;
}

static Value *parse_json(const Parser *parser, Text text) {
    Error detail;
    Value *value = json_parse(parser->arena, text, &detail);
    if (!value) {
        fail(parser, "a value is not valid JSON: strings need double quotes");
    }
    coalesce_numbers_to_floats(value);
    return value;
}

static Value *read_value(Parser *parser) {
    Text text;
    if (parser->form == SETTING_JSON) {
        if (take_separator(parser)) {
            return value_new_null(parser->arena);
        }
        text = text_slice(parser->rest, 0, json_value_length(parser->rest));
        parser->rest = text_from(parser->rest, text.length);
        take_separator(parser);
        return parse_json(parser, text);
    }
    if (!parser->rest.length) {
        return value_new_string(parser->arena, TEXT(""));
    }
    if (parser->form != SETTING_LITERAL && take(parser, '{')) {
        return read_list(parser);
    }
    read_until(parser, parser->form == SETTING_LITERAL ? "" : ",", &text);
    return typed_value(parser, text);
}

static Outcome set_key(Parser *parser, Value *map);

static Outcome read_index(Parser *parser, size_t *index) {
    Text text;
    int64_t number = 0;
    if (read_until(parser, "]", &text) == END_OF_TEXT) {
        return OUTCOME_ENDED;
    }
    if (!text_to_integer(text, &number) || number < 0 || number > MOST_LIST_INDEX) {
        return fail(parser, "the index of a list must be a number from 0 to 65536");
    }
    *index = (size_t)number;
    return ++parser->steps > MOST_STEPS ? fail(parser, "a key is nested too deeply") : OUTCOME_SET;
}

// After the index has been read.
static Outcome set_item(Parser *parser, Value *list, size_t index) {
    Text between;
    int stop = read_until(parser, "[.=", &between);
    if (between.length) {
        return fail(parser, "after ] comes a dot, = or another [");
    }
    Value *item = value_item(list, index);
    Outcome outcome = OUTCOME_ENDED;
    if (stop == '=') {
        item = read_value(parser);
        outcome = item ? OUTCOME_SET : OUTCOME_FAILED;
    } else if (stop == '.') {
        if (item && item->kind != VALUE_MAP) {
            *item = *value_new_map(parser->arena);
        }
        item = item ? item : value_new_map(parser->arena);
        outcome = set_key(parser, item);
    } else if (stop == '[') {
        if (!value_is(item, VALUE_NULL) && !value_is(item, VALUE_LIST)) {
            return fail_at_key(parser, "already has a value that is not a list");
        }
        size_t inner = 0;
        item = value_is(item, VALUE_LIST) ? item : value_new_list(parser->arena);
        outcome = read_index(parser, &inner);
        outcome = outcome == OUTCOME_SET ? set_item(parser, item, inner) : outcome;
    }
    if (outcome == OUTCOME_SET) {
        while (list->count <= index) {
            value_push(parser->arena, list, value_new_null(parser->arena));
        }
        list->items[index] = item;
    }
    return outcome;
}

static void put(const Parser *parser, Value *map, Text key, Value *value) {
    if (key.length) {
        value_put(parser->arena, map, key, value);
    }
}

static Outcome set_in_list(Parser *parser, Value *map, Text key) {
    Value *list = value_get(map, key);
    if (list && list->kind != VALUE_LIST) {
        return fail_at_key(parser, "already has a value that is not a list");
    }
    size_t index = 0;
    Outcome outcome = read_index(parser, &index);
    if (outcome != OUTCOME_SET) {
        return outcome;
    }
    list = list ? list : value_new_list(parser->arena);
    put(parser, map, key, list);
    return set_item(parser, list, index);
}

static Outcome set_in_map(Parser *parser, Value *map, Text key) {
    Value *inner = value_get(map, key);
    if (++parser->dots > MOST_DOTS) {
        return fail(parser, "a key is nested too deeply");
    }
    if (inner && inner->kind != VALUE_MAP) {
        return fail_at_key(parser, "already has a value that is not a table");
    }
    inner = inner ? inner : value_new_map(parser->arena);
    Outcome outcome = set_key(parser, inner);
    if (inner->count) {
        put(parser, map, key, inner);
    } else if (outcome == OUTCOME_SET) {
        return fail(parser, "a key ends with a dot");
    }
    return outcome;
}

static Outcome set_key(Parser *parser, Value *map) {
    Text key;
    int stop = read_until(parser, parser->form == SETTING_LITERAL ? "=[." : "=[.,", &key);
    if (stop == '[') {
        return set_in_list(parser, map, key);
    }
    if (stop == '.') {
        return set_in_map(parser, map, key);
    }
    if (stop == END_OF_TEXT && !key.length) {
        return OUTCOME_ENDED;
    }
    if (stop != '=') {
        return fail(parser, "a key has no value: write KEY=VALUE, and \\, for a comma inside a value");
    }
    bool ends = !parser->rest.length && parser->form != SETTING_JSON && parser->form != SETTING_LITERAL;
    Value *value = read_value(parser);
    if (!value) {
        return OUTCOME_FAILED;
    }
    put(parser, map, key, value);
    return ends ? OUTCOME_ENDED : OUTCOME_SET;
}

bool settings_apply(Arena *arena, Value *values, Text setting, SettingForm form, SettingReader *read,
                    Error *error) {
    Parser parser = {.arena = arena, .rest = setting, .form = form, .read = read, .error = error};
    Outcome outcome = OUTCOME_SET;
    if (form == SETTING_JSON && text_starts_with(text_trim(setting), TEXT("{"))) {
        const Value *object = parse_json(&parser, setting);
        *values = *coalesce_overlay(arena, values, object);
        outcome = object ? OUTCOME_ENDED : OUTCOME_FAILED;
    }
    while (outcome == OUTCOME_SET) {
        parser.key_start = parser.rest.data;
        parser.dots = 0;
        parser.steps = 0;
        outcome = set_key(&parser, values);
    }
    return outcome == OUTCOME_ENDED || error_wrap(error, "%s", flag_names[form]);
}
