#include "check/rule.h"

#include "check/operator_owner.h"
#include "check/shared_definition.h"
#include "kube/marks.h"
#include "kube/platform.h"

#define RULE "ownership-conflict"

// Its old release is planned together with this one, and lets go of it.
static bool moves_within_the_graph(const Facts *facts, const Change *change) {
    for (size_t index = 0; facts->graph && index < facts->graph->count; index++) {
        const Release *other = facts->graph->items[index];
        if (marks_name_release(change->live->value, other) && !release_find(other, change->id)) {
            return true;
        }
    }
    return false;
}

static bool check_object(const Facts *facts, const Change *change, Findings *findings) {
    const Object *wanted = change->wanted;
    MarkedOwner owner = marks_owner(change->live->value);
    // Helm refuses what it has not marked, and so a chart does here.
    bool unmarked = !owner.name.length && facts->new_release->format == RELEASE_CHART &&
                    wanted->role == ROLE_MAIN && (!change->previous || change->uncertain);
    bool foreign = owner.name.length && !marks_name_release(change->live->value, facts->new_release) &&
                   !moves_within_the_graph(facts, change);
    if (facts->take_ownership || (!unmarked && !foreign)) {
        return false;
    }
    Finding *finding = unmarked ? findings_add_about(findings, RULE, SEVERITY_ERROR, wanted, NULL,
                                                     "exists, and is not part of this release")
                                : findings_add_about(findings, RULE, SEVERITY_ERROR, wanted, NULL,
                                                     "belongs to the release %.*s in namespace %.*s",
                                                     TEXT_ARG(owner.name), TEXT_ARG(owner.namespace));
    finding_set_fix(finding, "%s,\nor take it over, if nothing else needs it as it is: %.*s --take-ownership",
                    wanted->role == ROLE_DEFINITION
                        ? "upgrade it through that release, and add --skip-crds here"
                        : "give it another name",
                    TEXT_ARG(facts->command));
    return true;
}

static void check_fields(const Facts *facts, const Change *change, Findings *findings) {
    const FieldDrift *first = NULL;
    size_t count = 0;
    for (size_t index = 0; !facts->force_conflicts && index < change->drifts.count; index++) {
        if (!change->drifts.items[index].by_hand) {
            first = count++ ? first : &change->drifts.items[index];
        }
    }
    if (!first) {
        return;
    }
    Text more = count > 1 ? text_format(findings->arena, " and %zu more", count - 1) : TEXT("");
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, NULL,
                                          "sets %.*s%s, which %.*s has set to something else",
                                          TEXT_ARG(first->path), text_data(more), TEXT_ARG(first->manager));
    finding_place_path(finding, change->wanted, first->path);
    finding_set_fix(
        finding,
        "leave the field to %.*s by taking it out of the release,\nor take it: %.*s --force-conflicts",
        TEXT_ARG(first->manager), TEXT_ARG(facts->command));
}

// Helm leaves no marks on a hook or on what it installs from crds/, and then refuses to take either over.
static void check_promotion(const Change *change, Findings *findings) {
    const Object *previous = change->previous;
    if (!previous || previous->role == ROLE_MAIN || change->wanted->role != ROLE_MAIN ||
        marks_owner(previous->value).name.length ||
        text_contains(object_annotation(previous->value, "helm.sh/hook-delete-policy"),
                      TEXT("hook-succeeded"))) {
        return;
    }
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, NULL,
                           "was %s, so it exists without Helm's marks and Helm will refuse to take it over",
                           previous->role == ROLE_HOOK ? "a hook" : "in crds/");
    finding_set_fix(finding, "upgrade once with --take-ownership, or give it another name");
}

static void check_siblings(const Facts *facts, const Change *change, Findings *findings) {
    for (size_t index = 0; facts->graph && facts->graph->items[index] != facts->new_release; index++) {
        const Object *other = release_find(facts->graph->items[index], change->id);
        if (other && other->role == ROLE_MAIN && change->wanted->role == ROLE_MAIN) {
            Finding *finding =
                findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, NULL,
                                   "is also part of %.*s", TEXT_ARG(facts->graph->items[index]->name));
            finding->related = value_location(other->value);
            finding_set_fix(finding, "keep it in one of the two");
            return;
        }
    }
}

static void check_platform(const Facts *facts, Findings *findings) {
    Text owner = platform_owner(facts->old_release);
    Text claimant = platform_owner(facts->new_release);
    if (facts->cluster && !facts->take_ownership && owner.length && claimant.length &&
        !text_equal(owner, claimant)) {
        Finding *finding = findings_add(
            findings, RULE, SEVERITY_ERROR, "the release %.*s/%.*s belongs to the platform %.*s",
            TEXT_ARG(facts->new_release->namespace), TEXT_ARG(facts->new_release->name), TEXT_ARG(owner));
        finding_set_fix(
            finding,
            "give the component another release or namespace,\nor move it here: %.*s --take-ownership",
            TEXT_ARG(facts->command));
    }
}

static void check(const Facts *facts, Findings *findings) {
    check_platform(facts, findings);
    if (facts->deployer == DEPLOYER_OLM || operator_owner_check(facts, findings)) {
        return;
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!change->wanted || change->wanted->role == ROLE_HOOK) {
            continue;
        }
        if (facts->graph && facts->graph->count > 1) {
            check_siblings(facts, change, findings);
        }
        if (!facts->cluster && facts->new_release->format == RELEASE_CHART) {
            check_promotion(change, findings);
        } else if (change->live && change_writes(change) && !check_object(facts, change, findings) &&
                   !shared_definition_check(facts, change, findings)) {
            check_fields(facts, change, findings);
        }
    }
}

const Rule ownership_conflict_rule = {
    .id = RULE,
    .summary = "an object or a field belongs to somebody else",
    .explanation =
        "Two releases that write one object undo each other's changes, and the first to be uninstalled deletes "
        "it for both. A field that a controller manages would be set back by it. Plain manifests take over "
        "objects that belong to no release; a chart, like Helm, does not. A value that both sides agree on, an "
        "autoscaler's replica count, an empty placeholder such as a caBundle, and edits made by hand are no "
        "conflict. A CRD in crds/ is one only where it would change. Helm does not mark those, so one of "
        "them counts as another's where the chart's copy has fewer fields and the chart itself did not change it.",
    .example = "Two releases each hold a ConfigMap named settings in the same namespace.",
    .remedy =
        "Rename the object, or leave the field out. `--take-ownership` moves an object to this release, and "
        "`--force-conflicts` takes a field from its controller.",
    .check = check,
};
