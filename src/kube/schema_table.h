// The table that scripts/schemas derives from real API servers. It holds offsets and indexes but no
// pointers, so loading the program does not touch it. Read it through kube/schema.h and kube/api_versions.h.
#pragma once

#include "base/text.h"

// A set of Kubernetes versions: bit 0 is the oldest minor in the table.
typedef uint32_t Minors;

// A terminated string in the table. Lists of words are separated by '|'.
typedef uint16_t Word;

typedef struct BuiltInKind {
    Minors served;    // by default
    Minors available; // if turned on
    Word api_version;
    Word kind;
    Word resource;
    Word short_names;
    uint16_t type;
    uint8_t deprecated;
    uint8_t removed;
    bool namespaced;
    bool listable;
} BuiltInKind;

enum {
    TYPE_ATOMIC = 1,
    TYPE_SET = 2,
    TYPE_INT32 = 4,
    TYPE_BASE64 = 8,
};

typedef struct BuiltInType {
    uint8_t kind; // a SchemaKind
    uint8_t flags;
    Word name;
    Word words; // a list's keys, or the choices for a string
    uint16_t item;
    uint16_t first_field;
    uint16_t field_count;
} BuiltInType;

enum {
    FIELD_REQUIRED = 1
};

// A type's fields are ordered by length, then by name. One that changed its type has a row for each.
typedef struct BuiltInField {
    Minors minors;
    Word name;
    uint16_t type;
    Word default_json;
    uint8_t length;
    uint8_t flags;
} BuiltInField;

int built_in_newest_minor(void);

// The nearest minor that the table has; the newest for 0.
Minors built_in_minors(int minor);

// The oldest in a set that is not empty.
int built_in_first_minor(Minors minors);

Text built_in_word(Word word);
bool built_in_word_is(Word word, Text text);

// Within a group, the preferred version comes first.
size_t built_in_kind_count(void);
const BuiltInKind *built_in_kind_at(size_t index);
const BuiltInKind *built_in_kind_find(Text api_version, Text kind);

size_t built_in_type_count(void);
size_t built_in_type_index(const BuiltInType *type);
const BuiltInType *built_in_type_at(size_t index);

const BuiltInField *built_in_fields(const BuiltInType *type);
const BuiltInField *built_in_field_find(const BuiltInType *type, Text name, Minors minors);
