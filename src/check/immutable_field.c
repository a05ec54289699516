#include "check/rule.h"

#include "kube/immutable.h"
#include "kube/pod.h"
#include "kube/quantity.h"
#include "kube/selector.h"
#include "value/json.h"
#include "value/path.h"

#define RULE "immutable-field"

// A Job that removes itself within this time is gone before any upgrade.
enum {
    BRIEF_JOB_SECONDS = 3600,
    LONGEST_QUOTE = 60
};

static const char *const REFUSAL_PHRASES[] = {
    "immutable",    "may not change",    "cannot change", "may not be changed",
    "can't modify", "cannot be changed", "updates to ",   "may not be updated",
};

static bool says_immutable(Text message) {
    for (size_t index = 0; index < COUNT_OF(REFUSAL_PHRASES); index++) {
        if (text_contains(message, text_of(REFUSAL_PHRASES[index]))) {
            return true;
        }
    }
    return false;
}

// The cause's message starts with the refused value, which may hold any word, and ends with the reason.
static const Value *immutable_cause(const Refusal *refusal) {
    for (size_t index = 0; index < value_length(refusal->causes); index++) {
        Text message = value_text_at(refusal->causes->items[index], "message");
        size_t colon = text_find_last(message, TEXT(": "));
        if (says_immutable(colon == TEXT_NOT_FOUND ? message : text_from(message, colon))) {
            return refusal->causes->items[index];
        }
    }
    return NULL;
}

// Whether the release tells its deployer to delete the object and create it anew.
static bool is_recreated(const Value *object) {
    return object_annotation(object, "argocd.argoproj.io/hook").length ||
           object_annotation(object, "kots.io/hook-delete-policy").length ||
           text_contains(object_annotation(object, "argocd.argoproj.io/sync-options"), TEXT("Force=true")) ||
           text_contains(object_annotation(object, "kapp.k14s.io/update-strategy"), TEXT("replace")) ||
           text_equal_fold(object_annotation(object, "kustomize.toolkit.fluxcd.io/force"), TEXT("enabled"));
}

static Text recreate_command(Arena *arena, const Facts *facts, const Change *change) {
    Text command = facts->deployer == DEPLOYER_REFIT ? facts->command : (Text){0};
    if (!command.length) {
        command = text_format(arena, "refit apply NAME %.*s",
                              TEXT_ARG(text_shell_word(arena, facts->new_release->source)));
    }
    Text argument = object_id_argument(arena, change->id);
    return text_format(arena, "%.*s --recreate %.*s", TEXT_ARG(command), TEXT_ARG(argument));
}

static void advise(Finding *finding, const Facts *facts, const Change *change) {
    const Object *object = change->wanted;
    if (object_is(object, "PersistentVolumeClaim PersistentVolume " KIND_DEFINITION)) {
        finding_set_fix(finding, "keep the old value: deleting it to make the change would delete its data");
        return;
    }
    if (facts->deployer == DEPLOYER_OLM) {
        finding_set_fix(finding,
                        "keep the old value, or give the %.*s a new name: OLM then deletes the old one",
                        TEXT_ARG(object->id.kind));
        return;
    }
    const char *first = "keep the old value";
    const char *second = "delete it and create it anew";
    if (text_is(finding->field, "spec.selector") && pod_template(object)) {
        first = "keep the old selector (new labels can still go on the pods)";
        second = "accept a short outage";
    } else if (object_is(object, "StatefulSet.apps")) {
        second = "replace the StatefulSet, keeping its pods and its claims as they are";
    } else if (object_is(object, "Job.batch")) {
        first = "put the version in the Job's name, or set ttlSecondsAfterFinished";
        second = "run it again";
    } else if (text_is(finding->field, "data")) {
        first = "give the new content a new name";
    }
    Text command = recreate_command(finding->arena, facts, change);
    finding_set_fix(finding, "%s,\nor %s: %.*s", first, second, TEXT_ARG(command));
}

static void label_change(Finding *finding, const Object *before, const ImmutableChange *change) {
    if (text_is(change->field, "spec.selector") && value_at(before->value, "spec.selector")) {
        Text selector = selector_format(finding->arena, value_at(before->value, "spec.selector"));
        finding_set_label(finding, "the selector was %.*s", TEXT_ARG(selector));
        return;
    }
    if (!change->before) {
        finding_set_label(finding, "%s", change->after ? "was not set" : "changes");
        return;
    }
    Text was = json_text(finding->arena, change->before);
    was = was.length > LONGEST_QUOTE ? TEXT("different") : was;
    if (change->after) {
        finding_set_label(finding, "was %.*s", TEXT_ARG(was));
    } else {
        finding_set_label(finding, "%.*s is gone; it was %.*s", TEXT_ARG(change->path), TEXT_ARG(was));
    }
}

static void report_refusal(const Facts *facts, const Change *change, const Value *cause, Findings *findings) {
    Text field = value_text_at(cause, "field");
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, NULL,
                                          "cannot be updated: the API server does not let %.*s change",
                                          TEXT_ARG(text_or(field, TEXT("a field"))));
    finding_place_path(finding, change->wanted, field);
    advise(finding, facts, change);
}

// Admission refuses it, not validation, so the table of fields does not have it.
static void check_growth(const Facts *facts, const Change *change, Findings *findings) {
    const Value *before = change_before(change)->value;
    const Value *size = value_at(change->wanted->value, "spec.resources.requests.storage");
    const Object *class =
        release_find(facts->new_release, OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""),
                                                   value_text_at(before, "spec.storageClassName")));
    bool is_refused = facts->cluster
                          ? refusal_says(&change->refusal, "pvc can be resized")
                          : class && !value_true_at(class->value, "allowVolumeExpansion") &&
                                !quantity_equal(size, value_at(before, "spec.resources.requests.storage"));
    if (is_refused && !findings_fault(findings, change->id)) {
        finding_set_fix(findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, size,
                                           "cannot grow: it has no storage class that allows expansion"),
                        "keep the old size, or set allowVolumeExpansion on the class if its driver can");
    }
}

// The server puts the old address back, so a Service that says nothing of it stays headless.
static void check_headless(const Facts *facts, const Change *change, Findings *findings) {
    const Value *spec = value_at(change->wanted->value, "spec");
    Text type = text_or(value_text_at(spec, "type"), TEXT("ClusterIP"));
    if (!text_is(value_text_at(change->previous->value, "spec.clusterIP"), "None") ||
        value_text_at(spec, "clusterIP").length || value_length(value_at(spec, "clusterIPs")) ||
        text_is(type, "ExternalName") || findings_fault(findings, change->id) ||
        (facts->deployer == DEPLOYER_ANY && is_recreated(change->wanted->value)) ||
        (change->live && !text_is(value_text_at(change->live->value, "spec.clusterIP"), "None"))) {
        return;
    }
    bool is_accepted = text_is(type, "ClusterIP");
    Finding *finding = findings_add_about(findings, RULE, is_accepted ? SEVERITY_WARNING : SEVERITY_ERROR,
                                          change->wanted, spec, "drops clusterIP: None, but stays headless%s",
                                          is_accepted ? "" : ", which its new type rules out");
    advise(finding, facts, change);
}

static void check_update(Arena *scratch, const Facts *facts, const Change *change, Findings *findings) {
    const Object *before = change_before(change);
    int64_t lifetime = value_integer_at(before->value, "spec.ttlSecondsAfterFinished", -1);
    bool may_be_gone = !facts->cluster && lifetime >= 0;
    if ((may_be_gone && lifetime <= BRIEF_JOB_SECONDS) ||
        (facts->deployer == DEPLOYER_ANY && is_recreated(change->wanted->value))) {
        return;
    }
    const Value *cause = immutable_cause(&change->refusal);
    ImmutableChanges changes =
        immutable_changes(scratch, before, change->wanted, change->previous, facts->schemas);
    for (size_t index = 0; index < changes.count; index++) {
        const ImmutableChange *found = &changes.items[index];
        bool certain = cause || (found->certain && !may_be_gone);
        Finding *finding =
            findings_add_about(findings, RULE, certain ? SEVERITY_ERROR : SEVERITY_WARNING, change->wanted,
                               NULL, "%s be updated: its %.*s changes", certain ? "cannot" : "may not",
                               TEXT_ARG(text_or(text_of(found->noun), found->field)));
        finding_place_path(finding, change->wanted, found->path);
        finding->field = text_copy(finding->arena, found->field);
        label_change(finding, before, found);
        advise(finding, facts, change);
    }
    if (cause && !changes.count) {
        report_refusal(facts, change, cause, findings);
    }
    if (object_id_is(change->id, "PersistentVolumeClaim")) {
        check_growth(facts, change, findings);
    }
}

static bool names_version(const Member *label, const Release *release) {
    Text chart_version = value_text_at(release->chart, "metadata.version");
    Text value = value_text(label->value);
    // Some charts freeze such a label at an old value on purpose, to keep their upgrades working.
    if (release->format == RELEASE_CHART && !text_is(label->key, "app.kubernetes.io/version")) {
        Text app_version = value_text_at(release->chart, "metadata.appVersion");
        return (text_contains(chart_version, TEXT(".")) && text_ends_with(value, chart_version)) ||
               (text_contains(app_version, TEXT(".")) && text_equal(value, app_version));
    }
    return text_among(label->key, "app.kubernetes.io/version helm.sh/chart") &&
           text_contains(value, TEXT("."));
}

static bool check_labels(const Facts *facts, const Object *object, const Value *labels, const char *place,
                         Findings *findings) {
    for (size_t index = 0; index < value_member_count(labels); index++) {
        if (names_version(&labels->members[index], facts->new_release)) {
            Finding *finding =
                findings_add_about(findings, RULE, SEVERITY_WARNING, object, labels->members[index].value,
                                   "has a version in its %s, so its next upgrade will be refused", place);
            finding_set_label(finding, "cannot change once the object exists");
            finding_set_fix(finding, "take the label out before the object is first installed; "
                                     "where it is installed already, keep the label at this value");
            return true;
        }
    }
    return false;
}

static void check_version_labels(Arena *scratch, const Facts *facts, const Object *object,
                                 Findings *findings) {
    if (!object_is(object, "Deployment.apps StatefulSet.apps DaemonSet.apps") ||
        check_labels(facts, object, value_at(object->value, "spec.selector.matchLabels"), "selector",
                     findings)) {
        return;
    }
    Values labels = value_select(scratch, object->value, "spec.volumeClaimTemplates[*].metadata.labels");
    for (size_t index = 0; index < labels.count; index++) {
        if (check_labels(facts, object, labels.items[index], "claim template", findings)) {
            return;
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!change->wanted || change->wanted->role == ROLE_HOOK) {
            continue;
        }
        if (change->action == ACTION_CREATE) {
            check_version_labels(scratch, facts, change->wanted, findings);
        } else if (change->action == ACTION_UPDATE && !change->accepted && change_before(change)) {
            check_update(scratch, facts, change, findings);
        }
        if (change->previous && change->action != ACTION_CREATE && change->action != ACTION_REPLACE &&
            object_id_is(change->id, "Service")) {
            check_headless(facts, change, findings);
        }
    }
}

const Rule immutable_field_rule = {
    .id = RULE,
    .summary = "the upgrade changes a field that cannot change",
    .explanation =
        "The API server refuses to change some fields once an object exists: a workload's selector, most of "
        "a StatefulSet's spec, a Job's template, a Service's cluster address, a binding's role, a claim's "
        "class, the data of an immutable ConfigMap, a custom resource's field with the rule `self == oldSelf`, "
        "and others. The upgrade then stops half applied. Defaults, equal quantities and key order are no "
        "change; hooks and Jobs that delete themselves are passed over. A new object with a version in its "
        "selector or claim template is a warning, because its next upgrade will fail.",
    .example = "selector:\n"
               "  matchLabels:\n"
               "    name: hub-operator\n"
               "    control-plane: hub-operator   # new in this release\n",
    .remedy = "Keep the old value, or rename the object if it holds no state. `refit apply --recreate "
              "KIND/NAME` deletes the object and creates it anew; a StatefulSet keeps its pods and claims, "
              "which are not resized. Never delete a claim to change it.",
    .check = check,
};
