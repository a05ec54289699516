#include "kube/schema_table.h"

#include "kube/schema_table.inc"

int built_in_newest_minor(void) {
    return NEWEST_MINOR;
}

Minors built_in_minors(int minor) {
    if (minor == 0 || minor > NEWEST_MINOR) {
        minor = NEWEST_MINOR;
    }
    return minor < OLDEST_MINOR ? 1 : (Minors)1 << (minor - OLDEST_MINOR);
}

int built_in_first_minor(Minors minors) {
    return OLDEST_MINOR + __builtin_ctz(minors);
}

Text built_in_word(Word word) {
    return text_of(WORDS + word);
}

size_t built_in_kind_count(void) {
    return COUNT_OF(KINDS);
}

const BuiltInKind *built_in_kind_at(size_t index) {
    return &KINDS[index];
}

bool built_in_word_is(Word word, Text text) {
    return text.length && WORDS[word] == text.data[0] && text_equal(built_in_word(word), text);
}

const BuiltInKind *built_in_kind_find(Text api_version, Text kind) {
    for (size_t index = 0; index < COUNT_OF(KINDS); index++) {
        if (built_in_word_is(KINDS[index].kind, kind) &&
            built_in_word_is(KINDS[index].api_version, api_version)) {
            return &KINDS[index];
        }
    }
    return NULL;
}

size_t built_in_type_count(void) {
    return COUNT_OF(TYPES);
}

size_t built_in_type_index(const BuiltInType *type) {
    return (size_t)(type - TYPES);
}

const BuiltInType *built_in_type_at(size_t index) {
    return &TYPES[index];
}

const BuiltInField *built_in_fields(const BuiltInType *type) {
    return &FIELDS[type->first_field];
}

const BuiltInField *built_in_field_find(const BuiltInType *type, Text name, Minors minors) {
    const BuiltInField *end = built_in_fields(type) + type->field_count;
    for (const BuiltInField *field = built_in_fields(type); field < end && field->length <= name.length;
         field++) {
        if (field->length == name.length && (field->minors & minors) &&
            memcmp(WORDS + field->name, name.data, name.length) == 0) {
            return field;
        }
    }
    return NULL;
}
