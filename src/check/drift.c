#include "check/rule.h"

#define RULE "drift"

static bool is_missing(const Facts *facts, const Change *change) {
    return change->action == ACTION_CREATE && change->previous && change->previous->role == ROLE_MAIN &&
           change->wanted->role == ROLE_MAIN && !change->uncertain &&
           snapshot_presence(facts->cluster, change->id) == PRESENCE_ABSENT &&
           !value_at(change->previous->value, "spec.ttlSecondsAfterFinished");
}

static Finding *check_fields(const Facts *facts, const Change *change, Severity severity,
                             Findings *findings) {
    Finding *finding = NULL;
    for (size_t index = 0; index < change->drifts.count; index++) {
        const FieldDrift *drift = &change->drifts.items[index];
        // Before a write, a controller's field is an ownership-conflict.
        if (!drift->by_hand && facts->operation != OPERATION_STATUS) {
            continue;
        }
        Text what = text_format(findings->arena, "%.*s was %s%.*s", TEXT_ARG(drift->path),
                                drift->manager.length ? "changed by " : "removed", TEXT_ARG(drift->manager));
        if (finding) {
            finding_add_evidence(finding, "%s", what.data);
            continue;
        }
        finding = findings_add_about(findings, RULE, severity, change->wanted, NULL,
                                     "differs from the release: %s", what.data);
        finding_place_path(finding, change->wanted, drift->path);
    }
    return finding;
}

static void check(const Facts *facts, Findings *findings) {
    // OLM gives what it makes names of its own, and puts it back by itself.
    if (facts->deployer == DEPLOYER_OLM) {
        return;
    }
    bool reports = facts->operation == OPERATION_STATUS;
    Severity severity = reports ? SEVERITY_ERROR : SEVERITY_WARNING;
    for (size_t index = 0; facts->cluster && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        Finding *finding = is_missing(facts, change)
                               ? findings_add_about(findings, RULE, severity, change->wanted, NULL,
                                                    "is missing from the cluster")
                               : check_fields(facts, change, severity, findings);
        if (finding) {
            finding_set_fix(finding, "%s",
                            reports ? "apply the release again to put it back"
                                    : "this run puts it back; to keep the change, make it in the release");
        }
    }
}

const Rule drift_rule = {
    .id = RULE,
    .summary = "the cluster differs from the release",
    .explanation =
        "An object of the release is gone, or a field that the release sets was changed or removed by somebody "
        "else. `plan` and `apply` warn and put it back; `status` reports it as an error. Fields that the release "
        "does not set, the server's defaults, changes made by admission, an autoscaler's replica count and Jobs "
        "that delete themselves are no drift.",
    .example = "kubectl set image deployment/web web=web:hotfix",
    .remedy = "Apply again, or make the same change in the release.",
    .check = check,
};
