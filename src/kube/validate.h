// Holds a value to its schema, and built-in kinds also to the checks that the API server adds in code.
#pragma once

#include "kube/schema.h"

typedef enum ViolationKind {
    VIOLATION_TYPE,
    VIOLATION_UNKNOWN_FIELD,
    VIOLATION_MISSING_FIELD,
    VIOLATION_CHOICE, // not in an enumeration
    VIOLATION_VALUE,
    VIOLATION_EXCLUSIVE,    // two fields of which only one may be set
    VIOLATION_REPEATED_KEY, // in a built-in list, which only server-side apply may refuse
} ViolationKind;

// No text here quotes a value that could be secret.
typedef struct Violation {
    ViolationKind kind;
    const Value *node;  // for a missing field, the map that lacks it
    Text key;           // the field that is unknown or missing, or the repeated key
    Text problem;       // follows the path: "must be a string, but is a number"
    Text suggestion;    // the field or choice that was probably meant
    const Value *other; // the first of two that clash
    SchemaKind expected;
} Violation;

typedef VECTOR(Violation) Violations;

// One object gives at most this many.
enum {
    VIOLATION_LIMIT = 50
};

// Keeps compiled patterns from one value to the next. Results live in its arena.
typedef struct Validator Validator;

Validator *validator_new(Arena *arena);

// Status is passed over, and so are CEL rules and formats.
Violations validate(Validator *validator, Schema schema, const Value *value);

// Those violations of `schema` that are not violations of `accepted` too.
Violations validate_anew(Validator *validator, Schema accepted, Schema schema, const Value *value);

// "spec.replicas", also for a field that is missing.
Text violation_path(Arena *arena, const Value *root, const Violation *violation);
