#include "source/helm/metadata.h"

#include "base/clock.h"
#include "base/semver.h"
#include "base/table.h"
#include "template/function.h"
#include "value/yaml.h"

#include <ctype.h>
#include <float.h>
#include <stdlib.h>

typedef enum FieldKind {
    FIELD_STRING,
    FIELD_BOOLEAN,
    FIELD_STRING_MAP,
    FIELD_STRING_LIST,
    FIELD_RECORD_LIST,
    FIELD_ANY_LIST,
} FieldKind;

typedef struct Field {
    const char *key;
    const char *go_name;
    FieldKind kind;
    const struct Field *fields; // of each record
    bool kept_when_empty;
} Field;

static const Field maintainer_fields[] = {{"name", "Name"}, {"email", "Email"}, {"url", "URL"}, {0}};

static const Field dependency_fields[] = {
    {"name", "Name", .kept_when_empty = true},
    {"version", "Version"},
    {"repository", "Repository", .kept_when_empty = true},
    {"condition", "Condition"},
    {"tags", "Tags", FIELD_STRING_LIST},
    {"enabled", "Enabled", FIELD_BOOLEAN},
    {"import-values", "ImportValues", FIELD_ANY_LIST},
    {"alias", "Alias"},
    {0},
};

static const Field chart_fields[] = {
    {"name", "Name"},
    {"home", "Home"},
    {"sources", "Sources", FIELD_STRING_LIST},
    {"version", "Version"},
    {"description", "Description"},
    {"keywords", "Keywords", FIELD_STRING_LIST},
    {"maintainers", "Maintainers", FIELD_RECORD_LIST, maintainer_fields},
    {"icon", "Icon"},
    {"apiVersion", "APIVersion"},
    {"condition", "Condition"},
    {"tags", "Tags"},
    {"appVersion", "AppVersion"},
    {"deprecated", "Deprecated", FIELD_BOOLEAN},
    {"annotations", "Annotations", FIELD_STRING_MAP},
    {"kubeVersion", "KubeVersion"},
    {"dependencies", "Dependencies", FIELD_RECORD_LIST, dependency_fields},
    {"type", "Type"},
    {0},
};

static const Field lock_fields[] = {
    {"generated"},
    {"digest", .kept_when_empty = true},
    {"dependencies", NULL, FIELD_RECORD_LIST, dependency_fields},
    {0},
};

// Go's shortest %g of a 32-bit float, which is why `appVersion: 1.10` is "1.1".
static Text float_text(Arena *arena, float number) {
    int digits = 1;
    while (digits < FLT_DECIMAL_DIG &&
           strtof(text_format(arena, "%.*g", digits, number).data, NULL) != number) {
        digits++;
    }
    if (number >= 1e6F || number <= -1e6F) {
        return text_format(arena, "%.*e", digits - 1, number);
    }
    return text_format(arena, "%.*g", digits < FLT_DIG ? FLT_DIG : digits, number);
}

bool metadata_scalar_text(Arena *arena, const Value *scalar, Text *text) {
    switch (value_kind(scalar)) {
    case VALUE_NULL:
    case VALUE_STRING:
        *text = value_text(scalar);
        return true;
    case VALUE_FLOAT:
        *text = float_text(arena, (float)scalar->number);
        return true;
    case VALUE_BOOLEAN:
    case VALUE_INTEGER:
        *text = json_text(arena, scalar);
        return true;
    default:
        return false;
    }
}

static Text on_one_line(Arena *arena, Text text) {
    Buffer line = {.arena = arena};
    for (size_t index = 0; index < text.length; index++) {
        unsigned char byte = (unsigned char)text.data[index];
        if (isspace(byte)) {
            buffer_add_byte(&line, ' ');
        } else if (!iscntrl(byte)) {
            buffer_add_byte(&line, (char)byte);
        }
    }
    return text_replace(arena, buffer_text(&line), TEXT("\xc2\xa0"), TEXT(" "));
}

static Value *placed_like(Value *value, const Value *original) {
    value->file = original->file;
    value->line = original->line;
    value->column = original->column;
    return value;
}

static Value *refuse(const Field *field, const Value *given, const char *wanted, Error *error) {
    error_set_at(error, value_location(given), "`%s` has %s where %s belongs", field->key,
                 value_kind_name(given), wanted);
    return NULL;
}

static Value *read_string(Arena *arena, const Field *field, const Value *given, Error *error) {
    Text text;
    if (!metadata_scalar_text(arena, given, &text)) {
        return refuse(field, given, "a string", error);
    }
    return placed_like(
        value_new_string(arena, field->kind == FIELD_STRING_MAP ? text : on_one_line(arena, text)), given);
}

static bool read_record(Arena *arena, const Field *fields, const Value *given, Value *record, Error *error);

static Value *read_item(Arena *arena, const Field *field, Value *given, Error *error) {
    if (field->kind == FIELD_ANY_LIST) {
        return given;
    }
    if (field->kind != FIELD_RECORD_LIST) {
        return read_string(arena, field, given, error);
    }
    if (!value_is(given, VALUE_MAP)) {
        return refuse(field, given, "a map", error);
    }
    Value *record = placed_like(value_new_map(arena), given);
    return read_record(arena, field->fields, given, record, error) ? record : NULL;
}

static Value *read_field(Arena *arena, const Field *field, Value *given, Error *error) {
    if (field->kind == FIELD_STRING) {
        return read_string(arena, field, given, error);
    }
    if (field->kind == FIELD_BOOLEAN) {
        return value_is(given, VALUE_BOOLEAN) ? given : refuse(field, given, "true or false", error);
    }
    bool is_map = field->kind == FIELD_STRING_MAP;
    if (!value_is(given, is_map ? VALUE_MAP : VALUE_LIST)) {
        return refuse(field, given, is_map ? "a map" : "a list", error);
    }
    Value *result = value_copy_shallow(arena, given);
    for (size_t index = 0; index < result->count; index++) {
        Value **slot = is_map ? &result->members[index].value : &result->items[index];
        *slot = read_item(arena, field, *slot, error);
        if (!*slot) {
            return NULL;
        }
    }
    return result;
}

// Go's decoder takes a key in any case, and prefers the exact one.
static Value *find_key(const Value *map, const char *key) {
    Value *found = value_get(map, text_of(key));
    for (size_t index = 0; !found && index < value_member_count(map); index++) {
        if (text_equal_fold(map->members[index].key, text_of(key))) {
            found = map->members[index].value;
        }
    }
    return found;
}

static bool read_record(Arena *arena, const Field *fields, const Value *given, Value *record, Error *error) {
    for (const Field *field = fields; field->key; field++) {
        Value *value = find_key(given, field->key);
        if (!value_is(value, VALUE_NULL)) {
            value = read_field(arena, field, value, error);
            if (!value) {
                return false;
            }
        }
        bool is_false = value_is(value, VALUE_BOOLEAN) && !value->boolean;
        if (!value_is_empty(value) && !is_false) {
            value_set(arena, record, field->key, value);
        } else if (field->kept_when_empty) {
            value_set_text(arena, record, field->key, TEXT(""));
        }
    }
    return true;
}

static bool read_file(Arena *arena, const Field *fields, const SourceFile *file, Value *record,
                      Error *error) {
    const Value *given = yaml_parse_first(arena, file, error);
    if (!given) {
        return false;
    }
    if (!value_is(given, VALUE_MAP) && !value_is(given, VALUE_NULL)) {
        return error_set_at(error, value_location(given), "this file must hold a map, not %s",
                            value_kind_name(given));
    }
    if (!record->file) {
        record->file = file;
    }
    return read_record(arena, fields, given, record, error);
}

bool metadata_read(Arena *arena, const SourceFile *file, Value *metadata, Error *error) {
    if (!read_file(arena, chart_fields, file, metadata, error)) {
        return false;
    }
    if (!value_at(metadata, "apiVersion")) {
        value_set_text(arena, metadata, "apiVersion", TEXT("v1"));
    }
    return true;
}

Value *metadata_read_lock(Arena *arena, const SourceFile *file, Error *error) {
    Value *lock = value_new_map(arena);
    if (!read_file(arena, lock_fields, file, lock, error)) {
        return NULL;
    }
    // Helm could not open a record that held anything else there.
    const Value *generated = value_at(lock, "generated");
    if (generated && !time_parse(generated->text) && !text_is(generated->text, "0001-01-01T00:00:00Z")) {
        error_set_at(error, value_location(generated), "`generated` is not a time");
        return NULL;
    }
    return lock;
}

static bool is_alias(Text alias) {
    for (size_t index = 0; index < alias.length; index++) {
        if (!isalnum((unsigned char)alias.data[index]) && alias.data[index] != '-' &&
            alias.data[index] != '_') {
            return false;
        }
    }
    return true;
}

static bool validate_dependencies(Arena *arena, const Value *dependencies, Error *error) {
    Table names = {.arena = arena};
    for (size_t index = 0; index < value_length(dependencies); index++) {
        const Value *dependency = dependencies->items[index];
        Text alias = value_text_at(dependency, "alias");
        if (!is_alias(alias)) {
            return error_set_at(error, value_location(value_at(dependency, "alias")),
                                "an alias may hold only letters, digits, - and _");
        }
        Text name = text_or(alias, value_text_at(dependency, "name"));
        if (!table_add(&names, name)) {
            return error_set_at(error, value_location(dependency),
                                "two dependencies are called %.*s: give one an alias", TEXT_ARG(name));
        }
    }
    return true;
}

static bool refuse_field(const Value *metadata, const char *key, const char *wanted, Error *error) {
    const Value *field = value_at(metadata, key);
    return error_set_at(error, value_location(field ? field : metadata), "the chart needs a `%s` that is %s",
                        key, wanted);
}

bool metadata_validate(Arena *arena, const Value *metadata, Error *error) {
    Text name = value_text_at(metadata, "name");
    Text type = value_text_at(metadata, "type");
    Semver version;
    if (!name.length || text_among(name, ". ..") || text_contains(name, TEXT("/"))) {
        return refuse_field(metadata, "name", "a plain word", error);
    }
    if (!semver_parse(value_text_at(metadata, "version"), &version)) {
        return refuse_field(metadata, "version", "like 1.2.3", error);
    }
    if (type.length && !text_among(type, "application library")) {
        return refuse_field(metadata, "type", "application or library", error);
    }
    return validate_dependencies(arena, value_at(metadata, "dependencies"), error);
}

static Value *record_for_templates(Arena *arena, const Field *fields, const Value *record);

static Value *field_for_templates(Arena *arena, const Field *field, const Value *value) {
    if (field->kind == FIELD_STRING) {
        return value_new_string(arena, value_text(value));
    }
    if (field->kind == FIELD_BOOLEAN) {
        return value_new_boolean(arena, value_is(value, VALUE_BOOLEAN) && value->boolean);
    }
    if (field->kind == FIELD_STRING_MAP) {
        Value *map = value_is(value, VALUE_MAP) ? value_copy(arena, value) : value_new_map(arena);
        map->flavor = map->count ? FLAVOR_STRINGS : FLAVOR_STRINGS | FLAVOR_NIL;
        return map;
    }
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < value_length(value); index++) {
        const Value *item = value->items[index];
        value_push(arena, list,
                   field->fields ? record_for_templates(arena, field->fields, item)
                                 : value_copy(arena, item));
    }
    return list;
}

static Value *record_for_templates(Arena *arena, const Field *fields, const Value *record) {
    Value *map = value_new_map(arena);
    for (const Field *field = fields; field->key; field++) {
        value_set(arena, map, field->go_name,
                  field_for_templates(arena, field, value_at(record, field->key)));
    }
    return map;
}

Value *metadata_for_templates(Arena *arena, const Value *metadata) {
    return record_for_templates(arena, chart_fields, metadata);
}

bool metadata_version_fits(Text version, Text constraint) {
    SCRATCH(scratch);
    Error ignored;
    Semver parsed;
    const SemverConstraint *range = semver_constraint_parse(scratch, constraint, &ignored);
    return range && semver_parse(version, &parsed) && semver_satisfies(&parsed, range);
}
