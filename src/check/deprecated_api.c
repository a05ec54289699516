#include "check/rule.h"

#include "kube/api_versions.h"
#include "kube/schema.h"

#define RULE "deprecated-api"

static Finding *check_built_in(const Facts *facts, const Object *object, Findings *findings) {
    ApiLife life = api_life(object->api_version, object->id.kind, facts->kube_minor);
    if (life.state != API_SERVED || !life.deprecated || life.deprecated > schemas_minor(facts->schemas)) {
        return NULL;
    }
    Text end = life.removed ? text_format(findings->arena, " and removed in 1.%d", life.removed) : TEXT("");
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_WARNING, object, value_at(object->value, "apiVersion"),
                           "uses %.*s, which is deprecated for its kind in Kubernetes 1.%d%.*s",
                           TEXT_ARG(object->api_version), life.deprecated, TEXT_ARG(end));
    Text successor = api_successor(object->api_version, object->id.kind, life.removed);
    if (successor.length && !text_equal(successor, object->api_version)) {
        finding_set_fix(finding, "move to %.*s", TEXT_ARG(successor));
    } else {
        finding_set_fix(finding, "move to what replaces the kind: see `kubectl explain %s`",
                        text_lower(finding->arena, object->id.kind).data);
    }
    return finding;
}

static void advise_custom(Finding *finding, const Value *definition, const Value *version) {
    Text advice = value_text_at(version, "deprecationWarning");
    if (advice.length) {
        finding_add_evidence(finding, "%.*s", TEXT_ARG(advice));
    }
    Text storage = definition_storage_version(definition);
    bool has_successor = !text_equal(storage, value_text_at(version, "name"));
    finding_set_fix(finding, "move its resources and their clients to %.*s",
                    TEXT_ARG(has_successor ? storage : TEXT("what replaces it")));
}

static bool is_deprecated(const Value *version) {
    return value_true_at(version, "deprecated") && value_true_at(version, "served");
}

static Finding *check_custom(const Object *object, const Value *definition, Findings *findings) {
    const Value *version = definition_version(definition, api_version_version(object->api_version));
    if (!is_deprecated(version)) {
        return NULL;
    }
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_WARNING, object, value_at(object->value, "apiVersion"),
                           "uses %.*s, which its CRD marks as deprecated", TEXT_ARG(object->api_version));
    advise_custom(finding, definition, version);
    return finding;
}

// Resources outside the release may use the version, so the upgrade that deprecates it says so once.
static void check_newly_deprecated(const Change *change, Table *reported, Findings *findings) {
    const Value *definition = change->wanted->value;
    const Value *versions = value_at(definition, "spec.versions");
    for (size_t index = 0; index < value_length(versions); index++) {
        const Value *version = versions->items[index];
        ObjectId key = definition_resources(definition);
        key.name = value_text_at(version, "name");
        const Value *earlier = definition_version(change_before(change)->value, key.name);
        if (!is_deprecated(version) || !earlier || is_deprecated(earlier) ||
            object_table_get(reported, key)) {
            continue;
        }
        ObjectId group = {.group = key.group, .name = key.name};
        Finding *first = object_table_get(reported, group);
        if (first) {
            finding_add_also(first, change->id);
            continue;
        }
        first = findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted,
                                   value_at(version, "deprecated"),
                                   "now marks its version %.*s as deprecated", TEXT_ARG(key.name));
        advise_custom(first, definition, version);
        object_table_put(reported, group, first);
    }
}

static void check_use(const Facts *facts, const Object *object, Table *reported, Findings *findings) {
    ObjectId key = {object->id.group, object->id.kind, .name = api_version_version(object->api_version)};
    Finding *first = object_table_get(reported, key);
    if (first) {
        finding_add_also(first, object->id);
        return;
    }
    const Object *definition = schemas_definition(facts->schemas, object->id);
    first = definition ? check_custom(object, definition->value, findings)
                       : check_built_in(facts, object, findings);
    if (first) {
        object_table_put(reported, key, first);
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Table reported = {.arena = scratch};
    for (size_t index = 0; index < facts->changes.count && facts->operation != OPERATION_STATUS; index++) {
        if (facts->changes.items[index]->wanted) {
            check_use(facts, facts->changes.items[index]->wanted, &reported, findings);
        }
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (facts_send(facts, change) && object_is(change->wanted, KIND_DEFINITION) &&
            change_before(change)) {
            check_newly_deprecated(change, &reported, findings);
        }
    }
}

const Rule deprecated_api_rule = {
    .id = RULE,
    .summary = "an API version is served now, but marked to go",
    .explanation =
        "The release uses a built-in API that the judged version of Kubernetes deprecates, or a CRD "
        "version with `deprecated: true`; or the upgrade puts that mark on a version. Nothing fails "
        "yet. All objects of one kind and version are one warning.",
    .example = "apiVersion: batch/v1beta1   # deprecated in Kubernetes 1.21, removed in 1.25\n"
               "kind: CronJob\n",
    .remedy = "Move to the version that the finding names, before the upgrade that removes this one.",
    .check = check,
};
