#include "check/violation.h"

#include "kube/api_versions.h"
#include "value/json.h"
#include "value/path.h"

#define RULE "yaml-typing"

Finding *yaml_typing_report(const Object *object, const Violation *violation, Findings *findings) {
    const Value *node = violation->node;
    bool wants_string = violation->expected == SCHEMA_STRING ||
                        (violation->expected == SCHEMA_INTEGER_OR_STRING && value_is(node, VALUE_BOOLEAN));
    if (violation->kind != VIOLATION_TYPE || !wants_string || value_kind(node) >= VALUE_STRING) {
        return NULL;
    }
    Text path = violation_path(findings->arena, object->value, violation);
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, object, node,
                                          "is invalid: %.*s must be a string, but YAML reads it as %s",
                                          TEXT_ARG(path), value_kind_name(node));
    finding_set_label(finding, "needs quotes");
    finding_set_fix(finding, "put the value in quotes%s",
                    node->file && node->file->origin ? "; in a template, pipe it to quote" : "");
    return finding;
}

// 1.10 is the number 1.1, while 1.0 and 2.5 lose nothing that names a version.
static bool loses_digit(const Value *value) {
    Text whole;
    Text fraction;
    return value_is(value, VALUE_FLOAT) && text_cut(text_of(value->spelling), TEXT("."), &whole, &fraction) &&
           fraction.length > 1 && text_ends_with(fraction, TEXT("0"));
}

static bool names_version(Text key) {
    return text_among(key, "version tag") || text_ends_with(key, TEXT("Version")) ||
           text_ends_with(key, TEXT("Tag"));
}

// Where no schema gives a field a type, the server stores the number and nothing complains.
static void check_untyped(const Object *object, Schema schema, const Value *value, Findings *findings) {
    for (size_t index = 0; index < value_length(value); index++) {
        check_untyped(object, schema_item(schema), value->items[index], findings);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        const Member *member = &value->members[index];
        if (value_kind(member->value) > VALUE_STRING) {
            check_untyped(object, schema_member(schema, member->key), member->value, findings);
        } else if (loses_digit(member->value) && names_version(member->key) &&
                   schema_kind(schema_member(schema, member->key)) == SCHEMA_ANY) {
            Finding *finding = findings_add_about(findings, RULE, SEVERITY_WARNING, object, member->value,
                                                  "has the %.*s %s, which YAML reads as the number %s",
                                                  TEXT_ARG(member->key), member->value->spelling,
                                                  json_text(findings->arena, member->value).data);
            finding_set_fix(finding, "put the value in quotes");
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (facts_send(facts, change) && !api_group_is_built_in(change->id.group) &&
            !findings_fault(findings, change->id)) {
            check_untyped(change->wanted, schemas_find(facts->schemas, change->wanted), change->wanted->value,
                          findings);
        }
    }
}

const Rule yaml_typing_rule = {
    .id = RULE,
    .summary = "YAML reads a value as a number or a boolean where a string is meant",
    .explanation =
        "Without quotes, `yes`, `no`, `on`, `off`, `y` and `n` are booleans, `0123` is an octal number and "
        "`1.10` is the number 1.1. The API server refuses these in env values, labels, annotations, ConfigMap "
        "data and every other string field. In a chart's values and in untyped fields of a custom resource "
        "the damage is silent: the wrong text reaches the application, and a million becomes `1e+06`.",
    .example = "env:\n"
               "  - name: DEBUG\n"
               "    value: off   # the boolean false\n",
    .remedy =
        "Put the value in quotes where it is written, or pass it with `--set-string`. Quoting only in the "
        "template keeps the damage; for a large number, pipe it through `int64` first.",
    .check = check,
};
