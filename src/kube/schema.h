// The shape of objects: Kubernetes' own kinds from a built-in table, and custom resources from their CRDs.
#pragma once

#include "kube/release.h"
#include "kube/snapshot.h"

typedef struct Schemas Schemas;
typedef struct BuiltInType BuiltInType;

typedef enum SchemaKind {
    SCHEMA_ANY, // also where nothing is known
    SCHEMA_BOOLEAN,
    SCHEMA_INTEGER,
    SCHEMA_NUMBER,
    SCHEMA_STRING,
    SCHEMA_INTEGER_OR_STRING,
    SCHEMA_QUANTITY,
    SCHEMA_LIST,
    SCHEMA_MAP,       // any keys, with values of one type
    SCHEMA_STRUCTURE, // named fields
} SchemaKind;

// One place in a schema. A zeroed Schema knows nothing, and every reader accepts it.
typedef struct Schema {
    const BuiltInType *built_in;
    const Value *custom; // a node of an openAPIV3Schema
    uint32_t minors;     // the Kubernetes versions that count, as in kube/schema_table.h
    bool resource;       // a whole custom resource, which has apiVersion, kind and metadata without saying so
    bool open;           // of an old CRD that keeps unknown fields everywhere
} Schema;

// The built-in kinds of a minor (0: the newest), and the CRDs that will be in force: those of `releases`
// first, then those of `cluster`. Either may be NULL.
Schemas *schemas_new(Arena *arena, int minor, const Releases *releases, const Snapshot *cluster);

// Adds the CRDs among `objects` that are not known yet, as for --crds.
void schemas_add_definitions(Schemas *schemas, const Objects *objects);

// These accept NULL, for the newest Kubernetes and no CRDs.
int schemas_minor(const Schemas *schemas);
const Object *schemas_definition(const Schemas *schemas, ObjectId resource);
Schema schemas_find(const Schemas *schemas, const Object *object);

// The group and kind that a CRD defines, as a scope for a Snapshot.
ObjectId definition_resources(const Value *definition);

// These accept NULL, and also read the single spec.version of apiextensions.k8s.io/v1beta1.
Texts definition_versions(Arena *arena, const Value *definition);
Texts definition_served_versions(Arena *arena, const Value *definition);
Text definition_storage_version(const Value *definition);

// The entry of a CRD's spec.versions, or NULL, and the schema that it gives its resources.
const Value *definition_version(const Value *definition, Text version);
Schema definition_schema(const Value *definition, Text version);

bool schema_is_known(Schema schema);
SchemaKind schema_kind(Schema schema);

// A built-in structure's name in the API reference, such as "Container"; else empty.
Text schema_name(Schema schema);

// Of a structure's field or a map's value; not known where there is no such field.
Schema schema_member(Schema schema, Text key);
Schema schema_item(Schema list);

// Follows keys separated by dots, as value_at does.
Schema schema_at(Schema schema, const char *path);

Texts schema_field_names(Arena *arena, Schema structure);
bool schema_keeps_unknown(Schema structure);

// The fields that tell a list's items apart under server-side apply; none where the list is not keyed.
Texts schema_list_keys(Arena *arena, Schema list);
bool schema_is_keyed(Schema list);

// The values of an item's keys, with defaults filled in, as one text for tables and messages.
// In a list that is not keyed, the item itself.
Text schema_item_key(Arena *arena, Schema list, const Value *item);

// A list of scalars that are merged one by one, and may not repeat.
bool schema_is_set(Schema list);

// Whether an apply replaces the value whole, and does not merge into it.
bool schema_is_atomic(Schema schema);

// What the server makes of a field that `parent` leaves out; NULL where it stays out.
const Value *schema_default(Arena *arena, Schema structure, const Value *parent, Text key);
