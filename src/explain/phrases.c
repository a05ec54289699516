#include "explain/phrases.h"

bool has_phrase(Text text, const char *phrases) {
    Text rest = text_of(phrases);
    Text phrase;
    while (text_next(&rest, '|', &phrase)) {
        if (text_contains(text, phrase)) {
            return true;
        }
    }
    return false;
}

Text phrase_between(Text text, const char *opening, const char *closing) {
    Text before;
    Text after;
    text_cut(text, text_of(opening), &before, &after);
    return text_slice(after, 0, text_find(after, text_of(closing)));
}
