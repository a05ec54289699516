// Sprig's functions that change the case of letters or the way that words are joined.
#include "template/call.h"

#include "base/unicode.h"

typedef enum Casing {
    UPPER,
    LOWER,
    TITLE,
    UNTITLE,
    SWAPPED,
} Casing;

typedef enum WordKind {
    WORD_NONE,
    WORD_CONNECTOR,
    WORD_PUNCTUATION,
    WORD_UPPER,
    WORD_LOWER,
    WORD_NUMBER,
    WORD_OTHER,
} WordKind;

typedef struct Word {
    WordKind kind;
    Text text;
} Word;

static bool ends_title_word(Rune rune) {
    return rune < 0x80 ? !rune_is_letter(rune) && !rune_is_digit(rune) && rune != '_' : rune_is_space(rune);
}

static Rune recase(Casing casing, Rune previous, Rune rune) {
    switch (casing) {
    case UPPER:
        return rune_upper(rune);
    case LOWER:
        return rune_lower(rune);
    case TITLE:
        return ends_title_word(previous) ? rune_title(rune) : rune;
    case UNTITLE:
        return rune_is_space(previous) ? rune_lower(rune) : rune;
    default:
        return rune_is_lower(rune) ? rune_upper(rune) : rune_lower(rune);
    }
}

static Value *run_recase(TemplateCall *call) {
    Rune previous = ' ';
    for (Text rest = call_text(call, 0); rest.length;) {
        Rune rune = rune_next(&rest);
        buffer_add_rune(call_output(call), recase((Casing)call_variant(call), previous, rune));
        previous = rune;
    }
    return call_finish(call);
}

// Sprig takes each byte for a character here, and so garbles what is not ASCII. The variant keeps initials
// only.
static Value *run_without_spaces(TemplateCall *call) {
    Text text = call_text(call, 0);
    bool after_space = true;
    bool changed = call_variant(call);
    for (size_t index = 0; index < text.length; index++) {
        Rune rune = (unsigned char)text.data[index];
        bool space = rune_is_space(rune);
        if (!space && (after_space || !call_variant(call))) {
            buffer_add_rune(call_output(call), rune);
        }
        after_space = space;
        changed |= space;
    }
    Text result = call_take(call);
    return call_string(call, changed ? result : text);
}

static bool is_connector(Rune rune) {
    return rune == '-' || rune == '_' || rune_is_space(rune);
}

// One connector between words goes. Capitals at the start of a word are lowered, but for the first.
static Value *run_camel_case(TemplateCall *call) {
    Buffer *output = call_output(call);
    bool seen_word = false;
    bool in_capitals = false;
    Rune previous = ' ';
    for (Text rest = call_text(call, 0); rest.length;) {
        Rune rune = rune_next(&rest);
        if (is_connector(rune)) {
            Text ahead = rest;
            bool before_word = ahead.length && !is_connector(rune_next(&ahead));
            if (!seen_word || !before_word) {
                buffer_add_rune(output, rune);
            }
        } else if (is_connector(previous)) {
            seen_word = true;
            in_capitals = rune_is_upper(rune);
            buffer_add_rune(output, rune_upper(rune));
        } else {
            in_capitals &= rune_is_upper(rune);
            buffer_add_rune(output, in_capitals ? rune_lower(rune) : rune);
        }
        previous = rune;
    }
    return call_finish(call);
}

static bool is_ideograph(Rune rune) {
    return (rune >= 0x3400 && rune <= 0x4D85) || (rune >= 0x4E00 && rune <= 0x9FCC) ||
           (rune >= 0x20000 && rune <= 0x2B81D);
}

static WordKind next_kind(Text *rest) {
    if (!rest->length) {
        return WORD_NONE;
    }
    Rune rune = rune_next(rest);
    if (is_connector(rune)) {
        return WORD_CONNECTOR;
    }
    if (rune_is_letter(rune) && !is_ideograph(rune)) {
        return rune_is_upper(rune) ? WORD_UPPER : WORD_LOWER;
    }
    if (rune_is_punctuation(rune)) {
        return WORD_PUNCTUATION;
    }
    return rune_is_number(rune) ? WORD_NUMBER : WORD_OTHER;
}

// Whether the first character of `rest` belongs to a run of this kind.
static bool continues(WordKind run, Text rest) {
    bool is_dash = rest.data[0] == '-' || rest.data[0] == '_';
    WordKind kind = next_kind(&rest);
    if (run == WORD_UPPER) {
        // The last capital of "HTTPServer" starts the next word.
        return kind == WORD_UPPER && next_kind(&rest) != WORD_LOWER;
    }
    return kind == run || (run == WORD_PUNCTUATION && is_dash);
}

static Word next_word(Text *rest) {
    Text start = *rest;
    WordKind kind = next_kind(rest);
    WordKind run = kind == WORD_UPPER && rest->length && continues(WORD_LOWER, *rest) ? WORD_LOWER : kind;
    while (rest->length && continues(run, *rest)) {
        rune_next(rest);
    }
    return (Word){kind, text_slice(start, 0, start.length - rest->length)};
}

static bool separates(WordKind kind) {
    return kind == WORD_NONE || kind == WORD_CONNECTOR || kind == WORD_PUNCTUATION;
}

// A number sticks to the small letters after it ("duration_2m3s"), or else to the word before ("http2_api").
static Value *run_connected(TemplateCall *call) {
    Rune connector = call_variant(call);
    Text rest = call_text(call, 0);
    WordKind previous = WORD_NONE;
    bool after_number = false;
    for (Word word = next_word(&rest); word.kind != WORD_NONE;) {
        Word next = next_word(&rest);
        after_number &= word.kind == WORD_LOWER || word.kind == WORD_NUMBER;
        if (!separates(previous) && !separates(word.kind) && !after_number &&
            (word.kind != WORD_NUMBER || next.kind == WORD_LOWER)) {
            buffer_add_rune(call_output(call), connector);
        }
        while (word.text.length) {
            Rune rune = rune_lower(rune_next(&word.text));
            buffer_add_rune(call_output(call), word.kind == WORD_CONNECTOR ? connector : rune);
        }
        after_number |= word.kind == WORD_NUMBER;
        previous = word.kind;
        word = next;
    }
    return call_finish(call);
}

const TemplateFunction sprig_cases[] = {
    {"upper", "s", run_recase, UPPER},
    {"lower", "s", run_recase, LOWER},
    {"title", "s", run_recase, TITLE},
    {"untitle", "s", run_recase, UNTITLE},
    {"swapcase", "s", run_recase, SWAPPED},
    {"nospace", "s", run_without_spaces, false},
    {"initials", "s", run_without_spaces, true},
    {"camelcase", "s", run_camel_case},
    {"snakecase", "s", run_connected, '_'},
    {"kebabcase", "s", run_connected, '-'},
    {0},
};
