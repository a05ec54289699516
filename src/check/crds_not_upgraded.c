#include "check/rule.h"

#include "kube/hook.h"
#include "kube/pod.h"
#include "kube/validate.h"

#define RULE "crds-not-upgraded"
#define FIX                                                                                                  \
    "apply the CRDs first: helm show crds CHART | kubectl apply --server-side -f -\nor upgrade with refit apply"

static bool is_prose(const Member *member) {
    return text_is(member->key, "description") && value_is(member->value, VALUE_STRING);
}

static bool same_but_for_prose(const Value *left, const Value *right) {
    if (value_is(left, VALUE_LIST) && value_length(left) == value_length(right)) {
        for (size_t index = 0; index < left->count; index++) {
            if (!same_but_for_prose(left->items[index], right->items[index])) {
                return false;
            }
        }
        return true;
    }
    if (!value_is(left, VALUE_MAP) || !value_is(right, VALUE_MAP)) {
        return value_equal(left, right);
    }
    for (size_t index = 0; index < left->count; index++) {
        const Member *member = &left->members[index];
        if (!is_prose(member) && !same_but_for_prose(member->value, value_get(right, member->key))) {
            return false;
        }
    }
    for (size_t index = 0; index < right->count; index++) {
        if (!is_prose(&right->members[index]) && !value_get(left, right->members[index].key)) {
            return false;
        }
    }
    return true;
}

static bool has_upgrade_hook(const Release *release) {
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        if (object->hook && texts_contain(&object->hook->events, TEXT("pre-upgrade")) && pod_spec(object) &&
            text_contains(object->id.name, TEXT("crd"))) {
            return true;
        }
    }
    return false;
}

// What the installed CRD lacks for this resource; empty if nothing.
static Text shortfall(Arena *scratch, Validator *validator, const Object *resource, const Value *installed,
                      const Value *shipped, const Value **node) {
    Text version = api_version_version(resource->api_version);
    Texts served = definition_served_versions(scratch, installed);
    if (!texts_contain(&served, version)) {
        *node = value_at(resource->value, "apiVersion");
        return installed ? text_format(scratch, "the version %.*s", TEXT_ARG(version)) : TEXT("its kind");
    }
    Violations violations = validate_anew(validator, definition_schema(shipped, version),
                                          definition_schema(installed, version), resource->value);
    if (!violations.count) {
        return (Text){0};
    }
    *node = violations.items[0].node;
    return violation_path(scratch, resource->value, &violations.items[0]);
}

// `needed` gets each CRD that is reported.
static void check_resources(const Facts *facts, bool has_hook, Table *needed, Findings *findings) {
    Validator *validator = validator_new(needed->arena);
    for (size_t index = 0; index < facts->new_release->objects.count; index++) {
        const Object *resource = facts->new_release->objects.items[index];
        const Object *shipped =
            release_find_definition(facts->new_release, resource->id.group, resource->id.kind);
        if (!shipped || shipped->role != ROLE_DEFINITION || findings_fault(findings, resource->id)) {
            continue;
        }
        const Object *installed = release_find(facts->old_release, shipped->id);
        const Value *node = NULL;
        Text lacking = shortfall(needed->arena, validator, resource, installed ? installed->value : NULL,
                                 shipped->value, &node);
        // Helm looks every kind up before it runs any hook.
        if (!lacking.length || (has_hook && node != value_at(resource->value, "apiVersion"))) {
            continue;
        }
        Finding *finding = object_table_get(needed, shipped->id);
        if (finding) {
            finding_add_also(finding, resource->id);
            continue;
        }
        // Where the old release had the kind but no CRD for it, the cluster has one from elsewhere.
        bool certain = installed || !release_find(facts->old_release, resource->id);
        finding = findings_add_about(findings, RULE, certain ? SEVERITY_ERROR : SEVERITY_WARNING, resource,
                                     node, "needs the new CRD %.*s for %.*s, and Helm does not upgrade crds/",
                                     TEXT_ARG(shipped->id.name), TEXT_ARG(lacking));
        finding_set_fix(finding, FIX);
        object_table_put(needed, shipped->id, finding);
    }
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->deployer != DEPLOYER_ANY || !facts->old_release ||
        facts->new_release->format != RELEASE_CHART) {
        return;
    }
    SCRATCH(scratch);
    bool has_hook = has_upgrade_hook(facts->new_release);
    Table needed = {.arena = scratch};
    check_resources(facts, has_hook, &needed, findings);
    Finding *finding = NULL;
    for (size_t index = 0; index < facts->changes.count && !has_hook; index++) {
        const Change *change = facts->changes.items[index];
        if (!change->wanted || change->wanted->role != ROLE_DEFINITION ||
            object_table_get(&needed, change->id) ||
            (change->previous && same_but_for_prose(value_at(change->previous->value, "spec"),
                                                    value_at(change->wanted->value, "spec")))) {
            continue;
        }
        if (finding) {
            finding_add_also(finding, change->id);
            continue;
        }
        finding = findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, NULL,
                                     "%s crds/, which helm upgrade leaves alone",
                                     change->previous ? "changes in" : "is new in");
        finding_set_fix(finding, FIX);
    }
}

const Rule crds_not_upgraded_rule = {
    .id = RULE,
    .summary = "Helm will not install a chart's new or changed CRDs",
    .explanation =
        "Helm writes the `crds/` folder on the first install only. A later change there is a warning, and an "
        "error where the release itself uses a kind, version, field or value that the old CRD lacks. Changed "
        "descriptions do not count, nor does a chart with a pre-upgrade hook for its CRDs. Only `check` reports "
        "this: `refit apply` upgrades CRDs.",
    .example = "Version 2 of a chart adds `spec.retention` to a CRD in `crds/`, and sets it in a template.",
    .remedy =
        "Apply the CRDs with `kubectl apply --server-side` before `helm upgrade`, or use `refit apply`.",
    .check = check,
};
