#include "kube/schema.h"

#include "base/buffer.h"
#include "kube/schema_table.h"
#include "value/json.h"

struct Schemas {
    int minor;
    Table definitions; // by the group and kind that they define
};

ObjectId definition_resources(const Value *definition) {
    return (ObjectId){value_text_at(definition, "spec.group"), value_text_at(definition, "spec.names.kind")};
}

void schemas_add_definitions(Schemas *schemas, const Objects *objects) {
    for (size_t index = 0; index < objects->count; index++) {
        Object *object = objects->items[index];
        if (object_is(object, KIND_DEFINITION) &&
            !schemas_definition(schemas, definition_resources(object->value))) {
            object_table_put(&schemas->definitions, definition_resources(object->value), object);
        }
    }
}

Schemas *schemas_new(Arena *arena, int minor, const Releases *releases, const Snapshot *cluster) {
    Schemas *schemas = ARENA_NEW(arena, Schemas);
    *schemas = (Schemas){minor, {.arena = arena}};
    for (size_t index = 0; releases && index < releases->count; index++) {
        schemas_add_definitions(schemas, &releases->items[index]->objects);
    }
    Objects live = snapshot_list(arena, cluster,
                                 (ObjectId){TEXT("apiextensions.k8s.io"), TEXT("CustomResourceDefinition")});
    schemas_add_definitions(schemas, &live);
    return schemas;
}

int schemas_minor(const Schemas *schemas) {
    return schemas && schemas->minor ? schemas->minor : built_in_newest_minor();
}

const Object *schemas_definition(const Schemas *schemas, ObjectId resource) {
    return schemas ? object_table_get(&schemas->definitions, (ObjectId){resource.group, resource.kind})
                   : NULL;
}

Schema schemas_find(const Schemas *schemas, const Object *object) {
    const BuiltInKind *kind = built_in_kind_find(object->api_version, object->id.kind);
    if (!kind) {
        const Object *definition = schemas_definition(schemas, object->id);
        return definition_schema(definition ? definition->value : NULL,
                                 api_version_version(object->api_version));
    }
    // A kind that this version lacks is read as it was in the versions that have it.
    Minors minors = built_in_minors(schemas_minor(schemas));
    return (Schema){.built_in = built_in_type_at(kind->type),
                    .minors = minors & kind->available ? minors : ~(Minors)0};
}

static Texts version_names(Arena *arena, const Value *definition, bool only_served) {
    const Value *versions = value_at(definition, "spec.versions");
    Texts names = {0};
    for (size_t index = 0; index < value_length(versions); index++) {
        if (!only_served || value_true_at(versions->items[index], "served")) {
            VECTOR_PUSH(arena, &names, value_text_at(versions->items[index], "name"));
        }
    }
    if (!value_length(versions) && value_at(definition, "spec.version")) {
        VECTOR_PUSH(arena, &names, value_text_at(definition, "spec.version"));
    }
    return names;
}

Texts definition_versions(Arena *arena, const Value *definition) {
    return version_names(arena, definition, false);
}

Texts definition_served_versions(Arena *arena, const Value *definition) {
    return version_names(arena, definition, true);
}

Text definition_storage_version(const Value *definition) {
    const Value *versions = value_at(definition, "spec.versions");
    for (size_t index = 0; index < value_length(versions); index++) {
        if (value_true_at(versions->items[index], "storage")) {
            return value_text_at(versions->items[index], "name");
        }
    }
    return value_text_at(definition, "spec.version");
}

const Value *definition_version(const Value *definition, Text version) {
    return value_find_item(value_at(definition, "spec.versions"), "name", version);
}

static bool is_old_style(const Value *definition) {
    return text_is(value_text_at(definition, "apiVersion"), "apiextensions.k8s.io/v1beta1");
}

Schema definition_schema(const Value *definition, Text version) {
    const Value *root = value_at(definition_version(definition, version), "schema.openAPIV3Schema");
    if (!root && is_old_style(definition)) {
        root = value_at(definition, "spec.validation.openAPIV3Schema");
    }
    const Value *preserves = value_at(definition, "spec.preserveUnknownFields");
    bool open = preserves ? value_true_at(preserves, "") : is_old_style(definition);
    return value_is(root, VALUE_MAP) ? (Schema){.custom = root, .resource = true, .open = open} : (Schema){0};
}

bool schema_is_known(Schema schema) {
    return schema.built_in || schema.custom;
}

static SchemaKind custom_kind(const Value *custom) {
    static const struct {
        char name[8];
        SchemaKind kind;
    } KINDS[] = {{"string", SCHEMA_STRING},
                 {"array", SCHEMA_LIST},
                 {"integer", SCHEMA_INTEGER},
                 {"boolean", SCHEMA_BOOLEAN},
                 {"number", SCHEMA_NUMBER}};
    Text type = value_text(value_get(custom, TEXT("type")));
    if (text_is(type, "object")) {
        bool any_keys = value_is(value_get(custom, TEXT("additionalProperties")), VALUE_MAP);
        return any_keys ? SCHEMA_MAP : SCHEMA_STRUCTURE;
    }
    for (size_t index = 0; index < COUNT_OF(KINDS); index++) {
        if (text_is(type, KINDS[index].name)) {
            return KINDS[index].kind;
        }
    }
    return value_true_at(custom, "x-kubernetes-int-or-string") ? SCHEMA_INTEGER_OR_STRING : SCHEMA_ANY;
}

SchemaKind schema_kind(Schema schema) {
    return schema.built_in ? (SchemaKind)schema.built_in->kind : custom_kind(schema.custom);
}

Text schema_name(Schema schema) {
    return schema.built_in ? built_in_word(schema.built_in->name) : (Text){0};
}

static Schema built_in_child(Schema parent, uint16_t type) {
    return (Schema){.built_in = built_in_type_at(type), .minors = parent.minors};
}

static Schema custom_child(Schema parent, const Value *custom) {
    if (!value_is(custom, VALUE_MAP)) {
        return (Schema){0};
    }
    bool resource = value_true_at(custom, "x-kubernetes-embedded-resource");
    return (Schema){.custom = custom, .resource = resource, .open = parent.open};
}

// Every object has the apiVersion, kind and metadata that a ConfigMap has.
static Schema any_object(void) {
    const BuiltInKind *kind = built_in_kind_find(TEXT("v1"), TEXT("ConfigMap"));
    return (Schema){.built_in = built_in_type_at(kind->type), .minors = ~(Minors)0};
}

Schema schema_member(Schema schema, Text key) {
    if (schema.resource && text_among(key, "apiVersion kind metadata")) {
        schema = any_object();
    }
    if (!schema.built_in) {
        const Value *named = value_get(value_get(schema.custom, TEXT("properties")), key);
        return custom_child(schema, named ? named : value_get(schema.custom, TEXT("additionalProperties")));
    }
    if (schema.built_in->kind == SCHEMA_MAP) {
        return built_in_child(schema, schema.built_in->item);
    }
    const BuiltInField *field = built_in_field_find(schema.built_in, key, schema.minors);
    return field ? built_in_child(schema, field->type) : (Schema){0};
}

Schema schema_item(Schema list) {
    return list.built_in ? built_in_child(list, list.built_in->item)
                         : custom_child(list, value_get(list.custom, TEXT("items")));
}

Schema schema_at(Schema schema, const char *path) {
    Text rest = text_of(path);
    Text key;
    while (text_next(&rest, '.', &key)) {
        schema = schema_member(schema, key);
    }
    return schema;
}

bool schema_keeps_unknown(Schema structure) {
    return structure.open || value_true_at(structure.custom, "x-kubernetes-preserve-unknown-fields") ||
           value_true_at(structure.custom, "additionalProperties");
}

Texts schema_field_names(Arena *arena, Schema structure) {
    Texts names = {0};
    for (size_t index = 0; structure.built_in && index < structure.built_in->field_count; index++) {
        const BuiltInField *field = built_in_fields(structure.built_in) + index;
        if (field->minors & structure.minors) {
            VECTOR_PUSH(arena, &names, built_in_word(field->name));
        }
    }
    const Value *properties = value_get(structure.custom, TEXT("properties"));
    for (size_t index = 0; index < value_member_count(properties); index++) {
        VECTOR_PUSH(arena, &names, properties->members[index].key);
    }
    return names;
}

static Text list_type(Schema list) {
    return value_text_at(list.custom, "x-kubernetes-list-type");
}

bool schema_is_keyed(Schema list) {
    return list.built_in ? list.built_in->kind == SCHEMA_LIST && list.built_in->words
                         : text_is(list_type(list), "map");
}

bool schema_is_set(Schema list) {
    return list.built_in ? list.built_in->flags & TYPE_SET : text_is(list_type(list), "set");
}

bool schema_is_atomic(Schema schema) {
    if (schema.built_in) {
        return schema.built_in->flags & TYPE_ATOMIC;
    }
    if (schema_kind(schema) == SCHEMA_LIST) {
        return !schema_is_keyed(schema) && !schema_is_set(schema);
    }
    return text_is(value_text_at(schema.custom, "x-kubernetes-map-type"), "atomic");
}

Texts schema_list_keys(Arena *arena, Schema list) {
    Texts keys = {0};
    if (!schema_is_keyed(list)) {
        return keys;
    }
    Text rest = list.built_in ? built_in_word(list.built_in->words) : (Text){0};
    Text key;
    while (text_next(&rest, '|', &key)) {
        VECTOR_PUSH(arena, &keys, key);
    }
    const Value *named = value_at(list.custom, "x-kubernetes-list-map-keys");
    for (size_t index = 0; index < value_length(named); index++) {
        VECTOR_PUSH(arena, &keys, value_text(named->items[index]));
    }
    return keys;
}

static Text key_part(Arena *arena, const Value *value) {
    if (value_is(value, VALUE_STRING) || !value) {
        return value_text(value);
    }
    return json_text(arena, value);
}

Text schema_item_key(Arena *arena, Schema list, const Value *item) {
    if (!schema_is_keyed(list)) {
        return key_part(arena, item);
    }
    Texts parts = schema_list_keys(arena, list);
    for (size_t index = 0; index < parts.count; index++) {
        const Value *part = value_get(item, parts.items[index]);
        if (value_is(part, VALUE_NULL)) {
            part = schema_default(arena, schema_item(list), item, parts.items[index]);
        }
        parts.items[index] = key_part(arena, part);
    }
    return parts.count == 1 ? parts.items[0] : text_join(arena, &parts, TEXT("/"));
}
