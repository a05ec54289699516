// ClusterServiceVersions, and OLM v1's ClusterExtensions.
#include "explain/operator.h"

#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/selector.h"
#include "value/path.h"

// A new version lacks its requirements until the rest of its InstallPlan is written.
#define REQUIREMENTS_PATIENCE SECONDS(15)
// By then OLM has also given up on the plan's steps. Only another operator's APIService may still come.
#define REQUIREMENTS_HOPE SECONDS(60)

bool operator_lacks(Inquiry *inquiry, ObjectId id) {
    return inquiry_lacks(inquiry, id) ||
           (!inquiry->snapshot->discovery && !inquiry_get(inquiry, id) &&
            inquiry_list(inquiry, (ObjectId){id.group, id.kind, id.namespace}).count);
}

Objects operator_labelled(Inquiry *inquiry, ObjectId scope, const char *label, Text value) {
    Objects all = inquiry_list(inquiry, scope);
    Objects found = {0};
    for (size_t index = 0; index < all.count; index++) {
        Text given = object_label(all.items[index]->value, label);
        if (value.length ? text_equal(given, value) : given.length > 0) {
            VECTOR_PUSH(inquiry->arena, &found, all.items[index]);
        }
    }
    return found;
}

Text operator_successor_name(const Object *csv) {
    return phrase_between(value_text_at(csv->value, "status.message"), "being replaced by csv: ", " ");
}

Blame operator_lost_blame(Inquiry *inquiry, Text namespace, Text name) {
    return (Blame){RULE_OPERATOR, OUTLOOK_OPEN,
                   inquiry_format(inquiry, "lost %.*s/%.*s", TEXT_ARG(namespace), TEXT_ARG(name))};
}

static const struct {
    const char *phrases;
    const char *rule;
    const char *fix;
} FAILURES[] = {
    {"listed as a stored version|storedVersionRemoval", "crd-incompatible",
     "with a version that has both, write every resource again and take the old version out of the CRD's "
     "status.storedVersions; never delete the CRD"},
    {"error validating existing CRs", "crd-incompatible",
     "change the resources that are named to fit the new schema"},
    {"validating upgrade for CRD", "crd-incompatible",
     "choose a version that keeps the schema, or set spec.install.preflight.crdUpgradeSafety.enforcement to None"},
    {"field is immutable", "immutable-field", "delete the object that is named, unless it holds data"},
    {"pre-authorization failed", "rbac-gap", "grant its service account the rights that are named"},
    {"no matches for kind|could not find the requested resource|not found on the cluster", "removed-api",
     "choose a version that is made for this Kubernetes, or install the missing CRD"},
    {"no bundles found|error upgrading from currently installed", RULE_OPERATOR,
     "choose a channel or version that the installed one leads to: `refit operator path` shows them"},
    {"InstallModeType not supported", RULE_OPERATOR,
     "change the OperatorGroup's targetNamespaces to a mode that it supports"},
    {"intersecting operatorgroups|owner conflict|conflicting CRD owner", "ownership-conflict",
     "remove the other operator that provides the same API"},
    {"not upgradeable", RULE_OPERATOR, "do what the running operator asks for in its OperatorCondition"},
};

void operator_blame_failure(Inquiry *inquiry, const Object *object, const char *subject, Text message,
                            Outlook outlook, const char *advice) {
    size_t row = 0;
    while (row < COUNT_OF(FAILURES) && !has_phrase(message, FAILURES[row].phrases)) {
        row++;
    }
    bool is_known = row < COUNT_OF(FAILURES);
    if (!is_known && explain_refusal(inquiry, object, message, 0)) {
        return;
    }
    Finding *finding = inquiry_blame(inquiry, (Blame){is_known ? FAILURES[row].rule : RULE_OPERATOR, outlook},
                                     "%s is stuck: %s", subject, inquiry_quote(inquiry, message));
    finding_set_fix(finding, "%s%s%s", is_known ? FAILURES[row].fix : "correct what OLM reports",
                    *advice ? ";\n" : "", advice);
}

// OLM's other words in this state, "missing deployment", only mean that it still belongs to the old version.
static bool explain_selector(Inquiry *inquiry, const Object *csv, Text message) {
    Text name = phrase_between(message, "Deployment.apps \"", "\"");
    if (!name.length || !has_phrase(message, "spec.selector") || !has_phrase(message, "field is immutable")) {
        return false;
    }
    ObjectId id = OBJECT_ID("apps", "Deployment", csv->id.namespace, name);
    const Object *running = inquiry_get(inquiry, id);
    if (operator_lacks(inquiry, id)) {
        return true;
    }
    if (running) {
        inquiry_enter(inquiry, running);
    }
    Finding *finding = inquiry_blame(inquiry, (Blame){"immutable-field", OUTLOOK_FINAL},
                                     "%s changes the selector of %s, which is immutable",
                                     inquiry_quote(inquiry, csv->id.name), inquiry_name(inquiry, id));
    finding->field = TEXT("spec.selector");
    const Value *wanted =
        value_find_item(value_at(csv->value, "spec.install.spec.deployments"), "name", name);
    finding_add_evidence(
        finding, "it asks for %s",
        inquiry_quote(inquiry, selector_format(inquiry->arena, value_at(wanted, "spec.selector"))));
    if (running) {
        finding_add_evidence(
            finding, "%s still runs, with %s",
            inquiry_quote(inquiry, object_label(running->value, "olm.owner")),
            inquiry_quote(inquiry,
                          selector_format(inquiry->arena, value_at(running->value, "spec.selector"))));
        inquiry_leave(inquiry);
    }
    finding_add_evidence(finding, "OLM retries without end, and installs no later version while both exist");
    finding_set_fix(finding,
                    "accept a short outage of the operator, and OLM creates it anew: kubectl delete %s\n"
                    "do not delete the ClusterServiceVersion",
                    inquiry_argument(inquiry, id));
    return true;
}

static void quote_unmet(Inquiry *inquiry, Finding *finding, const Value *requirement) {
    if (text_is(value_text_at(requirement, "status"), "Present")) {
        return;
    }
    const Value *rule = value_find_item(value_at(requirement, "dependents"), "status", TEXT("NotSatisfied"));
    finding_add_evidence(finding, "%s %s: %s", inquiry_quote_at(inquiry, requirement, "kind"),
                         inquiry_quote_at(inquiry, requirement, "name"),
                         inquiry_quote_at(inquiry, requirement, "message"));
    if (rule) {
        finding_add_evidence(finding, "it lacks the %s", inquiry_quote_at(inquiry, rule, "message"));
    }
}

static void explain_requirements(Inquiry *inquiry, const Object *csv) {
    Objects plans = inquiry_find(inquiry, SCOPE(OLM_GROUP, "InstallPlan", csv->id.namespace),
                                 "spec.clusterServiceVersionNames[*]", csv->id.name);
    Milliseconds age = inquiry_age(inquiry, csv->value, "metadata.creationTimestamp");
    if (causes_are_known(inquiry_follow_all(inquiry, &plans)) || age < REQUIREMENTS_PATIENCE) {
        return;
    }
    const Value *requirements = value_at(csv->value, "status.requirementStatus");
    bool may_come = age < REQUIREMENTS_HOPE || value_find_item(requirements, "kind", TEXT("APIService"));
    Finding *finding = inquiry_blame(inquiry, (Blame){RULE_OPERATOR, may_come ? OUTLOOK_OPEN : OUTLOOK_FINAL},
                                     "%s lacks what it requires", inquiry_name(inquiry, csv->id));
    for (size_t index = 0; index < value_length(requirements); index++) {
        quote_unmet(inquiry, finding, requirements->items[index]);
    }
    finding_set_fix(finding, "provide what is missing; OLM then goes on by itself");
}

static void explain_replacement(Inquiry *inquiry, const Object *csv, Text successor) {
    ObjectId id = OLM_ID("ClusterServiceVersion", csv->id.namespace, successor);
    inquiry_follow(inquiry, inquiry_get(inquiry, id));
    if (operator_lacks(inquiry, id)) {
        Finding *finding = inquiry_blame(inquiry, operator_lost_blame(inquiry, id.namespace, successor),
                                         "%s is left in phase Replacing: its successor %s is gone",
                                         inquiry_name(inquiry, csv->id), inquiry_quote(inquiry, successor));
        finding_set_fix(
            finding,
            "delete it and its Subscription, and subscribe again; the CRDs and their resources stay");
    }
}

// An operator that runs well may still leave what it manages behind.
static void follow_managed(Inquiry *inquiry, const Object *csv) {
    ObjectIds scopes = operator_managed_scopes(inquiry->arena, csv->value, inquiry->snapshot->discovery);
    for (size_t index = 0; index < scopes.count; index++) {
        Objects resources = inquiry_list(inquiry, scopes.items[index]);
        inquiry_follow_all(inquiry, &resources);
    }
}

void explain_operator_version(Inquiry *inquiry, const Object *csv) {
    const Value *failure = operator_last_failure(csv->value);
    Text reason = value_text_at(failure ? failure : value_at(csv->value, "status"), "reason");
    Text message = value_text_at(failure ? failure : value_at(csv->value, "status"), "message");
    if (operator_is_copy(csv->value) || explain_selector(inquiry, csv, message)) {
        return;
    }
    if (operator_successor_name(csv).length) {
        explain_replacement(inquiry, csv, operator_successor_name(csv));
        return;
    }
    Objects deployments =
        operator_labelled(inquiry, SCOPE("apps", "Deployment", csv->id.namespace), "olm.owner", csv->id.name);
    bool is_refused =
        text_among(reason, "UnsupportedOperatorGroup InterOperatorGroupOwnerConflict OwnerConflict "
                           "InvalidInstallModes InvalidInstallStrategy InvalidWebhookDescription "
                           "InstallComponentFailedNoRetry");
    if (!is_refused && causes_are_known(inquiry_follow_all(inquiry, &deployments))) {
        return;
    }
    if (text_is(reason, "RequirementsNotMet")) {
        explain_requirements(inquiry, csv);
    } else if (failure || text_is(reason, "OperatorConditionNotUpgradeable")) {
        operator_blame_failure(inquiry, csv, inquiry_name(inquiry, csv->id), message,
                               is_refused ? OUTLOOK_FINAL : OUTLOOK_OPEN, "");
    } else if (text_is(value_text_at(csv->value, "status.phase"), "Succeeded") &&
               !inquiry->question->survey && !inquiry->question->during_rollout) {
        follow_managed(inquiry, csv);
    }
}

// OLM v1 may call an extension installed as soon as its objects are written.
void explain_extension(Inquiry *inquiry, const Object *extension) {
    const Value *progress = object_condition(extension->value, "Progressing");
    Text reason = value_text_at(progress, "reason");
    Objects deployments = operator_labelled(
        inquiry, SCOPE("apps", "Deployment", value_text_at(extension->value, "spec.namespace")),
        "olm.operatorframework.io/owner-name", extension->id.name);
    if (explain_stall(inquiry, extension) || (causes_are_known(inquiry_follow_all(inquiry, &deployments)) &&
                                              !text_among(reason, "Retrying Blocked"))) {
        return;
    }
    if (progress && !text_among(reason, "Succeeded RollingOut")) {
        operator_blame_failure(inquiry, extension, inquiry_name(inquiry, extension->id),
                               value_text_at(progress, "message"),
                               text_is(reason, "Retrying") ? OUTLOOK_OPEN : OUTLOOK_FINAL, "");
    }
}
