#include "check/rule.h"

#include "check/crd_preflight.h"
#include "kube/schema_changes.h"
#include "kube/validate.h"

#define RULE "crd-incompatible"

static void report_dropped(const Change *change, Text version, Severity severity, const char *why,
                           Findings *findings) {
    Finding *finding = findings_add_about(findings, RULE, severity, change->wanted,
                                          value_at(change->wanted->value, "spec.versions"),
                                          "drops the version %.*s, %s", TEXT_ARG(version), why);
    finding_set_fix(finding,
                    "keep %.*s in spec.versions (served: false is enough); drop it in a later release,\n"
                    "after every resource has been written again and it has left status.storedVersions",
                    TEXT_ARG(version));
}

static void check_dropped_versions(Arena *scratch, const Change *change, Findings *findings) {
    const Value *before = change_before(change)->value;
    const Value *stored = change->live ? value_at(before, "status.storedVersions") : NULL;
    Texts kept = definition_versions(scratch, change->wanted->value);
    Texts versions = definition_versions(scratch, before);
    for (size_t index = 0; index < versions.count; index++) {
        Text version = versions.items[index];
        if (texts_contain(&kept, version)) {
            continue;
        }
        if (value_has_text(stored, version) || text_equal(version, definition_storage_version(before))) {
            report_dropped(change, version, SEVERITY_ERROR, "in which its resources are stored", findings);
        } else if (!change->live) {
            report_dropped(change, version, SEVERITY_WARNING,
                           "which is refused on a cluster that ever stored resources in it", findings);
        }
    }
}

static Finding *check_schemas(Arena *scratch, const Change *change, Findings *findings) {
    Texts versions = definition_served_versions(scratch, change->wanted->value);
    Finding *finding = NULL;
    for (size_t version = 0; version < versions.count && !finding; version++) {
        Text name = versions.items[version];
        Tightenings found = schema_tightenings(scratch, definition_schema(change_before(change)->value, name),
                                               definition_schema(change->wanted->value, name));
        for (size_t index = 0; index < found.count; index++) {
            const Tightening *each = &found.items[index];
            Text what = text_format(scratch, "%.*s %.*s", TEXT_ARG(text_or(each->path, TEXT("the resource"))),
                                    TEXT_ARG(each->change));
            if (finding) {
                finding_add_case(finding, what);
                continue;
            }
            finding =
                findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, each->node,
                                   "may not fit existing resources: in %.*s, %s", TEXT_ARG(name), what.data);
            finding_set_fix(finding, "keep the old schema for this version, with new fields optional,\n"
                                     "or run refit plan, which tries the cluster's resources against it");
        }
    }
    return finding;
}

// Whether `node` holds only what the old schema's default put there.
static bool is_defaulted(Arena *scratch, Schema schema, const Value *value, const Value *node) {
    for (size_t index = 0; index < value_length(value); index++) {
        if (is_defaulted(scratch, schema_item(schema), value->items[index], node)) {
            return true;
        }
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        const Member *member = &value->members[index];
        if (member->value == node) {
            return value_is_empty(node) ||
                   value_equal(schema_default(scratch, schema, value, member->key), node);
        }
        if (is_defaulted(scratch, schema_member(schema, member->key), member->value, node)) {
            return true;
        }
    }
    return false;
}

// The schema that a stored resource will be read with. Without a webhook, conversion changes only apiVersion.
static Schema future_schema(const Value *definition, Text version) {
    bool converts = text_is(value_text_at(definition, "spec.conversion.strategy"), "Webhook");
    bool stays = converts || definition_version(definition, version);
    return definition_schema(definition, stays ? version : definition_storage_version(definition));
}

static void check_resource(const Change *change, const Object *resource, Validator *validator,
                           Finding **finding, Findings *findings) {
    SCRATCH(scratch);
    Text version = api_version_version(resource->api_version);
    Schema old_schema = definition_schema(change->live->value, version);
    Violations violations =
        validate_anew(validator, old_schema, future_schema(change->wanted->value, version), resource->value);
    for (size_t index = 0; index < violations.count; index++) {
        const Violation *violation = &violations.items[index];
        bool pruned = violation->kind == VIOLATION_UNKNOWN_FIELD;
        if (pruned && is_defaulted(scratch, old_schema, resource->value, violation->node)) {
            continue;
        }
        Text what = text_format(scratch, "%s: %.*s %.*s", object_id_describe(scratch, resource->id).data,
                                TEXT_ARG(violation_path(scratch, resource->value, violation)),
                                TEXT_ARG(pruned ? TEXT("would be pruned") : violation->problem));
        if (*finding) {
            finding_add_case(*finding, what);
            continue;
        }
        *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted,
                                      value_at(change->wanted->value, "spec.versions"), "no longer fits %s",
                                      what.data);
        finding_set_fix(*finding,
                        "change these resources first, or keep the old schema with new fields optional");
    }
}

static void check_resources(Arena *scratch, const Facts *facts, const Change *change, Findings *findings) {
    Objects resources = snapshot_list(scratch, facts->cluster, definition_resources(change->live->value));
    Validator *validator = validator_new(scratch);
    Finding *finding = NULL;
    for (size_t index = 0; index < resources.count; index++) {
        const Object *resource = resources.items[index];
        // The release writes or removes its own.
        if (!release_find(facts->new_release, resource->id) &&
            !release_find(facts->old_release, resource->id)) {
            check_resource(change, resource, validator, &finding, findings);
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->action != ACTION_UPDATE || !object_is(change->wanted, KIND_DEFINITION) ||
            !change_before(change)) {
            continue;
        }
        SCRATCH(scratch);
        check_dropped_versions(scratch, change, findings);
        if (change->live &&
            snapshot_presence(facts->cluster, definition_resources(change->live->value)) == PRESENCE_ABSENT) {
            check_resources(scratch, facts, change, findings);
        } else {
            Finding *finding = check_schemas(scratch, change, findings);
            if (facts->deployer == DEPLOYER_OLM && !facts->cluster) {
                crd_preflight_check(change, finding, findings);
            }
        }
    }
}

const Rule crd_incompatible_rule = {
    .id = RULE,
    .summary = "a new CRD does not fit the resources that exist",
    .explanation =
        "The API server refuses a CRD that lacks a version in `status.storedVersions`. It accepts a stricter "
        "schema, but resources that break it can then fail their updates, and fields that it drops are pruned "
        "for good. `plan` tries every resource in the cluster against the new schema. `check` cannot see them, "
        "so dropping the old storage version is an error, and another dropped version, a newly required field "
        "with no default, a removed field, a narrower choice or bound, or a changed type is a warning.",
    .example = "versions:\n"
               "  - {name: v1, served: true, storage: true}   # the old release stored v1beta1\n",
    .remedy =
        "Ship a release with both versions, write every resource again, take the old version out of "
        "`status.storedVersions`, and only then drop it. Never delete the CRD: its resources go with it. "
        "Make new fields optional, or give them a default.",
    .check = check,
};
