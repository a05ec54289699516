// What the parts of kube/validate.h share.
#pragma once

#include "kube/validate.h"

typedef struct Constraint Constraint;
typedef VECTOR(const Constraint *) Constraints;

struct Validator {
    Arena *arena;
    Table patterns;
    Constraints **constraints; // by built-in type, found on first use
    const Value *root;
    Violations violations;
    Violation discarded;
};

// The result may be filled in further, until the next call.
PRINTF_LIKE(4)
Violation *violation_add(Validator *validator, ViolationKind kind, const Value *node, const char *format,
                         ...);
void violation_add_missing(Validator *validator, const Value *map, Text key);
void violation_add_choice(Validator *validator, const Value *node, const Texts *choices);

// Reports a string that is not among `choices`, which are separated by '|'. Empty means unset.
void validate_choice(Validator *validator, const Value *value, Text choices);

// The keywords of a CRD's schema at one node, beyond its type and its fields.
void validate_keywords(Validator *validator, Schema schema, const Value *value);

// The API server's own checks of one built-in structure, and of the name of a whole object.
void validate_constraints(Validator *validator, Schema schema, const Value *value);
void validate_object_name(Validator *validator, const Value *object);

// Whether the API server really refuses a structure without this field, as its OpenAPI document claims.
bool constraint_is_enforced(Schema structure, Text field);
