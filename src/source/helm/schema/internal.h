// What the parts of the JSON Schema validator share.
#pragma once

#include "base/table.h"
#include "source/helm/schema/schema.h"

typedef enum Draft {
    DRAFT_4,
    DRAFT_6,
    DRAFT_7,
    DRAFT_2019,
    DRAFT_2020,
} Draft;

// A schema with an address of its own: the file, or a part of it that has an $id.
typedef struct Resource {
    Text url;
    const Value *root;
    Draft draft;
    Table anchors;
    Table dynamic_anchors;
} Resource;

typedef struct Target {
    const Value *schema; // NULL accepts everything
    Resource *resource;
} Target;

struct JsonSchema {
    Arena *arena;
    Resource *top;
    Table resources_by_url;
    Table resources_by_root; // by node_key
    Table targets;           // by the node_key of a reference
    Table patterns;
    const Value *remote_reference;
};

// A key that stands for the node itself. It points at the variable that is passed.
static inline Text node_key(const Value *const *node) {
    return (Text){(const char *)node, sizeof(*node)};
}

// What a keyword's argument must look like.
typedef enum Shape {
    SHAPE_ANY,
    SHAPE_BOOLEAN,
    SHAPE_STRING,
    SHAPE_NUMBER,
    SHAPE_POSITIVE,
    SHAPE_COUNT,
    SHAPE_LIST,
    SHAPE_NAMES,
    SHAPE_TYPES,
    SHAPE_PATTERN,
    SHAPE_REFERENCE,
    SHAPE_SCHEMA,
    SHAPE_SCHEMA_OR_BOOLEAN, // also in draft 4
    SHAPE_SCHEMA_OR_LIST,
    SHAPE_SCHEMA_LIST,
    SHAPE_SCHEMA_MAP,
    SHAPE_PATTERN_MAP,
    SHAPE_DEFINITIONS, // a map of schemas that count only where they are referred to
    SHAPE_DEPENDENCIES,
} Shape;

typedef struct Validation {
    JsonSchema *schema;
    Violations *violations;
    size_t steps;
} Validation;

// One schema applied to one value.
typedef struct Visit {
    Validation *validation;
    const struct Visit *outer;
    size_t depth;
    const Resource *resource;
    const Value *schema;
    const Value *value;
    Text key;    // that leads here from the outer value
    size_t item; // likewise, counted from 1
    bool *seen;  // the members or items that were evaluated; NULL where nobody asks
    bool quiet;  // only the verdict counts
    const struct Keyword *keyword;
} Visit;

typedef struct Keyword {
    const char *name;
    Shape shape;
    bool (*check)(Visit *visit, const Value *argument); // NULL where it says nothing by itself
    Draft first;
    Draft dropped; // the first draft without it; DRAFT_4 for none
    int variant;
} Keyword;

// NULL where the draft has no such keyword.
const Keyword *keyword_find(Text name, Draft draft);

// Applies a schema to the visit's own value, to one of its members or items, or to the name of a member.
// A quiet visit reports nothing.
bool visit_same(Visit *visit, Target target, bool quiet);
bool visit_child(Visit *visit, const Value *schema, size_t index, bool quiet);
bool visit_name(Visit *visit, const Value *schema, size_t index);

// Records a violation, about a member if `key` is not empty. Returns false.
PRINTF_LIKE(4) bool visit_fail(const Visit *visit, const Value *rule, Text key, const char *format, ...);

// The keywords about scalars, lists and maps. Each table ends with a zeroed entry.
extern const Keyword scalar_keywords[];
extern const Keyword container_keywords[];

bool check_unevaluated(Visit *visit);
bool format_accepts(Table *patterns, Text format, Text text);

bool is_number(const Value *value);
double number_of(const Value *value);
