#include "check/violation.h"

#include "kube/api_versions.h"
#include "kube/hook.h"
#include "value/path.h"

#define RULE "schema"

static void advise(Finding *finding, const Object *object, const Violation *violation) {
    if (violation->suggestion.length) {
        finding->message = text_format(finding->arena, "%s; did you mean %.*s?", finding->message.data,
                                       TEXT_ARG(violation->suggestion));
        finding_set_fix(finding, "write %.*s", TEXT_ARG(violation->suggestion));
    } else if (violation->kind == VIOLATION_MISSING_FIELD) {
        finding_set_fix(finding, "add %.*s", TEXT_ARG(violation->key));
    } else if (violation->kind == VIOLATION_UNKNOWN_FIELD) {
        finding_set_fix(finding, "move or remove it; `kubectl explain %s --recursive` lists the fields",
                        text_shell_word(finding->arena, text_lower(finding->arena, object->id.kind)).data);
    } else if (violation->kind == VIOLATION_EXCLUSIVE) {
        finding_set_fix(finding, "keep one of the two");
    } else if (violation->kind == VIOLATION_TYPE && value_is(violation->node, VALUE_STRING) &&
               violation->expected <= SCHEMA_NUMBER) {
        finding_set_fix(finding, "write the value without quotes");
    } else {
        finding_set_fix(finding, "correct the value");
    }
}

static Finding *report(const Object *object, const Violation *violation, Findings *findings) {
    Text path = violation_path(findings->arena, object->value, violation);
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_ERROR, object, violation->node, "is invalid: %.*s %.*s",
                           TEXT_ARG(text_or(path, TEXT("it"))), TEXT_ARG(violation->problem));
    finding->field = path;
    finding->related = value_location(violation->other);
    advise(finding, object, violation);
    return finding;
}

// Mutating webhooks run before validation, and often fill in what a CRD requires.
static Table mutated_groups(Arena *arena, const Release *release) {
    Table groups = {.arena = arena};
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        if (!object_is(object, "MutatingWebhookConfiguration.admissionregistration.k8s.io")) {
            continue;
        }
        Values names = value_select(arena, object->value, "webhooks[*].rules[*].apiGroups[*]");
        for (size_t name = 0; name < names.count; name++) {
            table_add(&groups, value_text(names.items[name]));
        }
    }
    return groups;
}

typedef struct Context {
    const Facts *facts;
    Validator *validator;
    Table mutated_groups;
    Findings *findings;
} Context;

// Helm 3 sends these, and the server drops the field or takes the list as it is.
static bool passes_client_side(const Violation *violation) {
    return violation->kind == VIOLATION_UNKNOWN_FIELD || violation->kind == VIOLATION_REPEATED_KEY;
}

static bool is_certain(const Context *context, const Object *object, Schema schema,
                       const Violation *violation) {
    if (hook_is_only_test(object->hook) || (context->facts->client_side && passes_client_side(violation))) {
        return false;
    }
    // OLM drops unknown fields, and does not use server-side apply.
    if (context->facts->deployer == DEPLOYER_OLM && passes_client_side(violation)) {
        return false;
    }
    if (schema.custom) {
        return violation->kind != VIOLATION_MISSING_FIELD ||
               !table_get(&context->mutated_groups, object->id.group);
    }
    bool may_be_new = violation->kind == VIOLATION_UNKNOWN_FIELD || violation->kind == VIOLATION_CHOICE;
    return !may_be_new || context->facts->kube_minor <= api_newest_minor();
}

static void check_change(Context *context, const Change *change) {
    const Object *object = change->wanted;
    Schema schema = schemas_find(context->facts->schemas, object);
    Violations violations = validate(context->validator, schema, object->value);
    for (size_t index = 0; index < violations.count; index++) {
        const Violation *violation = &violations.items[index];
        // The server has the last word.
        if (change->accepted && !(context->facts->client_side && passes_client_side(violation))) {
            continue;
        }
        Finding *finding = yaml_typing_report(object, violation, context->findings);
        finding = finding ? finding : merge_invalid_report(object, violation, context->findings);
        finding = finding ? finding : report(object, violation, context->findings);
        finding->severity =
            is_certain(context, object, schema, violation) ? SEVERITY_ERROR : SEVERITY_WARNING;
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Context context = {facts, validator_new(scratch), mutated_groups(scratch, facts->new_release), findings};
    for (size_t index = 0; index < facts->changes.count; index++) {
        if (facts_send(facts, facts->changes.items[index])) {
            check_change(&context, facts->changes.items[index]);
        }
    }
}

const Rule schema_rule = {
    .id = RULE,
    .summary = "an object does not fit its kind's schema",
    .explanation =
        "A field is unknown, missing or of the wrong type, a name, label or quantity is invalid, or a selector "
        "does not match its own template. Built-in kinds are held to the Kubernetes version that is judged, "
        "custom resources to the CRDs of the release, of the cluster or of `--crds`. CEL rules are left to the "
        "server's dry run. An unknown field is a warning where Kubernetes is newer than refit's table, and in "
        "a release that Helm 3 applied last, which dropped such fields.",
    .example = "spec:\n"
               "  replica: 3   # replicas\n",
    .remedy = "Correct the field that the finding points at. If the field is newer than the version that is "
              "judged, pass the right `--kube-version`.",
    .check = check,
};
