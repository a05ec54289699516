#include "kube/constraints.h"

// A CRD's schema must be structural: every field has a type, and nothing refers elsewhere.
static void check_structure(Validator *validator, const Value *schema) {
    if (!value_is(schema, VALUE_MAP)) {
        return;
    }
    for (size_t index = 0; index < schema->count; index++) {
        const Member *keyword = &schema->members[index];
        if (text_among(keyword->key, "$ref definitions dependencies patternProperties") &&
            !value_is_empty(keyword->value)) {
            violation_add(validator, VIOLATION_VALUE, keyword->value, "is not supported in a CRD");
            return;
        }
    }
    if (!value_true_at(schema, "x-kubernetes-int-or-string") &&
        !value_true_at(schema, "x-kubernetes-preserve-unknown-fields")) {
        constrain_required(validator, schema, "type");
    }
    validate_choice(validator, value_at(schema, "type"), TEXT("object|array|string|integer|number|boolean"));
    if (text_is(value_text_at(schema, "type"), "array")) {
        constrain_required(validator, schema, "items");
    }
    const Value *properties = value_at(schema, "properties");
    for (size_t index = 0; index < value_member_count(properties); index++) {
        check_structure(validator, properties->members[index].value);
    }
    check_structure(validator, value_at(schema, "items"));
    check_structure(validator, value_at(schema, "additionalProperties"));
}

static void check_version(Validator *validator, const Value *version) {
    constrain_required(validator, version, "schema");
    if (value_is(value_at(version, "schema"), VALUE_MAP)) {
        constrain_required(validator, value_at(version, "schema"), "openAPIV3Schema");
    }
    check_structure(validator, value_at(version, "schema.openAPIV3Schema"));
}

void constrain_definition(Validator *validator, const Value *value, const char *argument UNUSED) {
    Text plural = value_text_at(value, "spec.names.plural");
    Text group = value_text_at(value, "spec.group");
    Text name = text_format(validator->arena, "%.*s.%.*s", TEXT_ARG(plural), TEXT_ARG(group));
    if (plural.length && group.length && !text_equal(name, value_text_at(value, "metadata.name"))) {
        violation_add(validator, VIOLATION_VALUE, value_at(value, "metadata.name"), "must be %s", name.data);
    }
    const Value *versions = value_at(value, "spec.versions");
    size_t stored = 0;
    for (size_t index = 0; index < value_length(versions); index++) {
        stored += value_true_at(versions->items[index], "storage");
        if (text_is(value_text_at(value, "apiVersion"), "apiextensions.k8s.io/v1")) {
            check_version(validator, versions->items[index]);
        }
    }
    if (value_length(versions) && stored != 1) {
        violation_add(validator, VIOLATION_VALUE, versions,
                      "must have exactly one version with storage: true");
    }
}
