// The one tree for YAML, JSON and templates.
// Every reader accepts NULL, which stands for "absent", and a value of the wrong kind, so a chain of reads
// never crashes. Trees share nodes freely: copy one before changing it, unless you built it.
#pragma once

#include "base/location.h"

typedef enum ValueKind {
    VALUE_NULL,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_FLOAT,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_MAP,    // string keys, in the order of insertion
    VALUE_OPAQUE, // a time, a version or the like inside a template; never in a document
} ValueKind;

typedef struct Value Value;

typedef struct Member {
    Text key;
    Value *value;
} Member;

struct Value {
    uint8_t kind;
    uint8_t flavor; // for templates, which tell Go's int from int64 and []string from []any; 0 elsewhere
    // A member of a map is placed at its key.
    uint16_t column;
    uint32_t line;
    const SourceFile *file;
    union {
        struct {
            union {
                bool boolean;
                int64_t integer;
                double number;
            };
            const char *spelling; // how unquoted YAML wrote it, such as "0644" or "yes"; else NULL
        };
        Text text;
        struct {
            union {
                Value **items;
                Member *members;
            };
            uint32_t count;
            uint32_t capacity;
        };
        struct {
            const void *type;
            void *data;
        } opaque;
    };
};

typedef VECTOR(Value *) Values;

// Making. Strings and keys are borrowed, not copied.
Value *value_new_null(Arena *arena);
Value *value_new_boolean(Arena *arena, bool boolean);
Value *value_new_integer(Arena *arena, int64_t integer);
Value *value_new_float(Arena *arena, double number);
Value *value_new_string(Arena *arena, Text text);
Value *value_new_list(Arena *arena);
Value *value_new_map(Arena *arena);
Value *value_new_texts(Arena *arena, const Texts *texts);

// Changing. `arena` must live as long as the container does.
void value_push(Arena *arena, Value *list, Value *item);
void value_put(Arena *arena, Value *map, Text key, Value *value);
bool value_remove(Value *map, Text key);
void value_remove_item(Value *list, size_t index);
void value_set(Arena *arena, Value *map, const char *key, Value *value);
void value_set_text(Arena *arena, Value *map, const char *key, Text text);

// Like value_put, and gives the value that it replaced, or NULL.
Value *value_exchange(Arena *arena, Value *map, Text key, Value *value);

// Makes room for `count` children in all.
void value_reserve(Arena *arena, Value *container, size_t count);

// The map at a dotted path below `map`, made where it is missing or is not a map.
Value *value_ensure_map(Arena *arena, Value *map, const char *path);

// A new tree that shares only strings with the old one.
Value *value_copy(Arena *arena, const Value *value);

// A new node that shares its children with the old one.
Value *value_copy_shallow(Arena *arena, const Value *value);

// A new tree that shares nothing, for keeping part of a short-lived arena.
Value *value_detach(Arena *arena, const Value *value);

// The same, but it shares with `model`, which has to last as long, every part that the two have in common.
Value *value_share(Arena *arena, const Value *value, const Value *model);

// Reading. An absent value has the kind VALUE_NULL.
static inline ValueKind value_kind(const Value *value) {
    return value ? (ValueKind)value->kind : VALUE_NULL;
}

static inline bool value_is(const Value *value, ValueKind kind) {
    return value_kind(value) == kind;
}

// Of a list, and 0 for anything else.
static inline size_t value_length(const Value *list) {
    return list && list->kind == VALUE_LIST ? list->count : 0;
}

// Of a map, and 0 for anything else; walk it with `map->members[index]`.
static inline size_t value_member_count(const Value *map) {
    return map && map->kind == VALUE_MAP ? map->count : 0;
}

static inline Value *value_item(const Value *list, size_t index) {
    return index < value_length(list) ? list->items[index] : NULL;
}

static inline Text value_text(const Value *value) {
    return value && value->kind == VALUE_STRING ? value->text : (Text){0};
}

Value *value_get(const Value *map, Text key);

// Follows keys separated by dots: value_at(object, "spec.template.spec"). The empty path is the value itself.
Value *value_at(const Value *value, const char *path);
Text value_text_at(const Value *value, const char *path);
bool value_true_at(const Value *value, const char *path);

// Whole floats count as integers.
int64_t value_integer(const Value *value, int64_t fallback);
int64_t value_integer_at(const Value *value, const char *path, int64_t fallback);

// The first item of a list whose string at `path` is `wanted`: value_find_item(conditions, "type", name).
Value *value_find_item(const Value *list, const char *path, Text wanted);

// The items of a list of strings.
Texts value_texts(Arena *arena, const Value *list);

// Whether a list holds this string.
bool value_has_text(const Value *list, Text wanted);

// Absent, null, "", [] or {}.
bool value_is_empty(const Value *value);

// Key order does not matter, 1 equals 1.0, and absent equals null at the top only.
bool value_equal(const Value *left, const Value *right);

// Already resolved to the file that the user wrote.
Location value_location(const Value *value);
void value_place(Value *value, Location location);

// "a string", "a list" and so on.
const char *value_kind_name(const Value *value);
