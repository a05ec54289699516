// JSON Schema, drafts 4 to 2020-12, for values.schema.json. Nothing is fetched.
#pragma once

#include "base/error.h"
#include "value/value.h"

typedef struct JsonSchema JsonSchema;

typedef struct Violation {
    Text path;          // of the value at fault; empty for the top
    Text message;       // goes after the path: "must be a string". It quotes the schema, never the value
    const Value *value; // NULL where it is missing
    const Value *rule;  // the keyword's argument in the schema
} Violation;

typedef VECTOR(Violation) Violations;

// Fails, with a location, where the file is not a valid schema.
JsonSchema *json_schema_load(Arena *arena, const SourceFile *file, Error *error);

// The first $ref that leads to a server, or NULL. Such a reference accepts everything.
const Value *json_schema_remote_reference(const JsonSchema *schema);

// Adds every violation. Fails where the schema loops, or takes too many steps.
bool json_schema_validate(JsonSchema *schema, const Value *value, Violations *violations, Error *error);
