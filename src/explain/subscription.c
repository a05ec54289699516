// Subscriptions, their InstallPlans and their CatalogSources.
#include "explain/kinds.h"
#include "explain/operator.h"
#include "explain/phrases.h"

// OLM reports an old version as unreferenced for as long as any upgrade takes.
#define UPGRADE_PATIENCE SECONDS(60)

// An InstallPlan says this for a minute before it fails, and for ever where a step is forbidden.
#define RETRYING "retrying execution due to error: "

static const Object *version_named(Inquiry *inquiry, const Object *subscription, const char *field) {
    Text name = value_text_at(subscription->value, field);
    return name.length
               ? inquiry_get(inquiry, OLM_ID("ClusterServiceVersion", subscription->id.namespace, name))
               : NULL;
}

static bool explain_lost_version(Inquiry *inquiry, const Object *subscription) {
    Text namespace = subscription->id.namespace;
    Text name = value_text_at(subscription->value, "status.installedCSV");
    if (!name.length || !text_equal(name, value_text_at(subscription->value, "status.currentCSV")) ||
        !operator_lacks(inquiry, OLM_ID("ClusterServiceVersion", namespace, name))) {
        return false;
    }
    Finding *finding = inquiry_blame(inquiry, operator_lost_blame(inquiry, namespace, name),
                                     "%s names the ClusterServiceVersion %s, which is gone",
                                     inquiry_name(inquiry, subscription->id), inquiry_quote(inquiry, name));
    Objects versions = inquiry_list(inquiry, SCOPE(OLM_GROUP, "ClusterServiceVersion", namespace));
    const char *leftover = "";
    for (size_t index = 0; index < versions.count; index++) {
        if (text_equal(operator_successor_name(versions.items[index]), name)) {
            finding_add_evidence(finding, "%s is left in phase Replacing",
                                 inquiry_name(inquiry, versions.items[index]->id));
            leftover = inquiry_format(inquiry, " %s",
                                      object_id_argument(inquiry->arena, versions.items[index]->id).data);
        }
    }
    finding_set_fix(
        finding,
        "save the Subscription, start afresh, and apply it again; the CRDs and their resources stay:\n"
        "kubectl delete%s %s",
        leftover, inquiry_argument(inquiry, subscription->id));
    return true;
}

static bool explain_source(Inquiry *inquiry, const Object *subscription, Text failure) {
    ObjectId id = subscription_catalog(subscription);
    if (operator_lacks(inquiry, id)) {
        Finding *finding =
            inquiry_blame(inquiry, (Blame){RULE_OPERATOR, OUTLOOK_OPEN}, "%s names %s, which does not exist",
                          inquiry_name(inquiry, subscription->id), inquiry_name(inquiry, id));
        finding_set_fix(
            finding,
            "correct spec.source and spec.sourceNamespace; to see the catalogs: kubectl get catalogsources -A");
        return true;
    }
    // Any catalog that the namespace can see stops its resolution.
    Text named = phrase_between(failure, "error using catalogsource ", ":");
    if (named.length) {
        text_cut(named, TEXT("/"), &id.namespace, &id.name);
    }
    Causes causes = inquiry_follow(inquiry, inquiry_get(inquiry, id));
    if (named.length) {
        causes_add_symptom(
            causes,
            inquiry_quote(inquiry, text_or(phrase_between(failure, "Error while dialing: ", "\""), failure)));
    }
    return causes_are_known(causes);
}

// With no OperatorGroup, OLM writes nothing at all.
static bool explain_groups(Inquiry *inquiry, const Object *subscription) {
    ObjectId scope = SCOPE(OLM_GROUP, "OperatorGroup", subscription->id.namespace);
    size_t count = inquiry_list(inquiry, scope).count;
    bool is_silent = !value_at(subscription->value, "status.installPlanRef") &&
                     !object_condition_holds(subscription->value, "ResolutionFailed") &&
                     snapshot_presence(inquiry->snapshot, scope) != PRESENCE_FORBIDDEN;
    if (count == 1 || (!count && !is_silent && !inquiry_knows_all(inquiry, scope))) {
        return false;
    }
    Blame blame = {RULE_OPERATOR, OUTLOOK_OPEN,
                   inquiry_format(inquiry, "groups %.*s", TEXT_ARG(scope.namespace))};
    Finding *finding = inquiry_blame(inquiry, blame, "%s cannot be installed: the namespace has %s",
                                     inquiry_name(inquiry, subscription->id),
                                     count ? "more than one OperatorGroup" : "no OperatorGroup");
    finding_set_fix(finding, "%s",
                    count ? "delete all but one"
                          : "create one; with an empty spec, its operators watch all namespaces");
    return true;
}

static const struct {
    const char *opening;
    const char *fault; // takes what follows the opening
    const char *closing;
    const char *fix;
} RESOLUTIONS[] = {
    {"no operators found in channel ", "its catalog has no channel ", " of package",
     "choose a channel that the package has"},
    {"no operators found in package ", "its catalog has no package ", " in the",
     "correct spec.name or spec.source"},
    {"no operators found with name ", "its channel has no version ", " in channel",
     "correct or remove spec.startingCSV"},
    {"requires an operator providing an API with ", "nothing provides the API with ", ", subscription",
     "add a catalog that has an operator for it"},
    {"requires an operator with package: ", "nothing provides the package ", ", subscription",
     "add a catalog that has it"},
    {"", "OLM cannot resolve it: ", "\n",
     "correct the Subscription or its catalog; `refit operator path` shows what the catalog offers"},
};

static void explain_resolution(Inquiry *inquiry, const Object *subscription, const Value *condition) {
    Text message =
        text_without_prefix(value_text_at(condition, "message"), TEXT("constraints not satisfiable: "));
    size_t row = 0;
    while (*RESOLUTIONS[row].opening && !has_phrase(message, RESOLUTIONS[row].opening)) {
        row++;
    }
    bool is_known = *RESOLUTIONS[row].opening;
    if (!is_known && has_phrase(message, "exists and is not referenced by a subscription") &&
        inquiry_age(inquiry, subscription->value, "status.lastUpdated") < UPGRADE_PATIENCE) {
        return;
    }
    // One failure is written on every Subscription of the namespace, and its clauses come in any order.
    Text subject =
        is_known ? phrase_between(message, RESOLUTIONS[row].opening, RESOLUTIONS[row].closing) : message;
    Text culprit = phrase_between(message, "referenced by subscription ", ",");
    if (culprit.length && !text_equal(culprit, subscription->id.name) &&
        inquiry_follow(inquiry,
                       inquiry_get(inquiry, OLM_ID("Subscription", subscription->id.namespace, culprit)))
            .count) {
        return;
    }
    Blame blame = {RULE_OPERATOR, OUTLOOK_OPEN,
                   inquiry_format(inquiry, "resolution %.*s", TEXT_ARG(subscription->id.namespace))};
    Finding *finding =
        inquiry_blame(inquiry, blame, "%s is stuck: %s%s", inquiry_name(inquiry, subscription->id),
                      RESOLUTIONS[row].fault, inquiry_quote(inquiry, subject));
    if (is_known) {
        finding_add_evidence(finding, "ResolutionFailed: %s", inquiry_quote(inquiry, message));
    }
    finding_set_fix(finding, "%s", RESOLUTIONS[row].fix);
}

static bool explain_unpacking(Inquiry *inquiry, const Object *subscription) {
    const Value *value = subscription->value;
    bool has_failed = object_condition_holds(value, "BundleUnpackFailed");
    if (!has_failed && !object_condition_holds(value, "BundleUnpacking")) {
        return false;
    }
    Text namespace = subscription_catalog(subscription).namespace;
    Objects jobs = operator_labelled(inquiry, SCOPE("batch", "Job", namespace),
                                     "operatorframework.io/bundle-unpack-ref", TEXT(""));
    if (!causes_are_known(inquiry_follow_all(inquiry, &jobs)) && has_failed) {
        Finding *finding = inquiry_blame(
            inquiry, (Blame){RULE_OPERATOR, OUTLOOK_FINAL}, "%s is stuck: %s",
            inquiry_name(inquiry, subscription->id),
            inquiry_quote_at(inquiry, object_condition(value, "BundleUnpackFailed"), "message"));
        finding_set_fix(finding,
                        "make the bundle's image available, then delete the failed unpack Job in %s and the "
                        "ConfigMap of its name",
                        inquiry_quote(inquiry, namespace));
    }
    return true;
}

// What is wrong further down comes first: the Subscription's own conditions are then only symptoms.
void explain_subscription(Inquiry *inquiry, const Object *subscription) {
    ObjectId plan_id = subscription_plan(subscription);
    const Object *plan = plan_id.name.length ? inquiry_get(inquiry, plan_id) : NULL;
    const Object *installed = version_named(inquiry, subscription, "status.installedCSV");
    const Value *resolution = object_condition_holds(subscription->value, "ResolutionFailed")
                                  ? object_condition(subscription->value, "ResolutionFailed")
                                  : NULL;
    inquiry_follow(inquiry, plan);
    inquiry_follow(inquiry, version_named(inquiry, subscription, "status.currentCSV"));
    inquiry_follow(inquiry, installed);
    bool is_replacing = installed && !text_is(value_text_at(installed->value, "status.phase"), "Succeeded");
    if (causes_are_known(inquiry_found(inquiry)) || explain_lost_version(inquiry, subscription) ||
        explain_source(inquiry, subscription, value_text_at(resolution, "message")) ||
        explain_groups(inquiry, subscription) || explain_unpacking(inquiry, subscription)) {
        return;
    }
    if (resolution && !is_replacing) {
        explain_resolution(inquiry, subscription, resolution);
    }
}

static const char *planned_versions(Inquiry *inquiry, const Object *plan) {
    Texts names = value_texts(inquiry->arena, value_at(plan->value, "spec.clusterServiceVersionNames"));
    return inquiry_some(inquiry, &names);
}

void explain_install_plan(Inquiry *inquiry, const Object *plan) {
    ObjectId subscription = install_plan_subscription(plan);
    if (subscription.name.length) {
        inquiry_get(inquiry, subscription);
    }
    Health health = health_of(inquiry->arena, plan, inquiry->snapshot);
    Text message = value_text_at(plan->value, "status.message");
    const char *subject =
        inquiry_format(inquiry, "%s (%s)", inquiry_name(inquiry, plan->id), planned_versions(inquiry, plan));
    if (health.state == HEALTH_HELD) {
        Finding *finding = inquiry_blame(inquiry, (Blame){RULE_OPERATOR, OUTLOOK_OPEN, .mild = true},
                                         "%s waits for approval", subject);
        finding_set_fix(finding, "to check it and approve it: refit operator upgrade %s",
                        inquiry_argument(inquiry, subscription));
    } else if (health.state == HEALTH_FAILED) {
        const char *retry = inquiry_format(inquiry, "then have OLM try again: kubectl delete %s",
                                           inquiry_argument(inquiry, plan->id));
        operator_blame_failure(inquiry, plan, subject, health.detail, OUTLOOK_FINAL, retry);
    } else if (text_starts_with(message, TEXT(RETRYING))) {
        operator_blame_failure(inquiry, plan, subject, text_without_prefix(message, TEXT(RETRYING)),
                               OUTLOOK_OPEN, "");
    }
}

void explain_catalog_source(Inquiry *inquiry, const Object *catalog) {
    Health health = health_of(inquiry->arena, catalog, inquiry->snapshot);
    if (health.state == HEALTH_READY) {
        return;
    }
    Objects pods = operator_labelled(inquiry, SCOPE("", "Pod", catalog->id.namespace), "olm.catalogSource",
                                     catalog->id.name);
    const Value *connection = value_at(catalog->value, "status.connectionState");
    Text said = value_text_at(catalog->value, "status.message");
    if (causes_are_known(inquiry_follow_all(inquiry, &pods)) ||
        (!said.length && !text_is(value_text_at(connection, "lastObservedState"), "TRANSIENT_FAILURE"))) {
        return;
    }
    Finding *finding = inquiry_blame(inquiry, (Blame){RULE_OPERATOR, OUTLOOK_OPEN},
                                     "%s cannot be reached: %s", inquiry_name(inquiry, catalog->id),
                                     inquiry_quote(inquiry, text_or(said, health.detail)));
    if (connection) {
        finding_add_evidence(finding, "its address is %s", inquiry_quote_at(inquiry, connection, "address"));
    }
    finding_set_fix(finding,
                    "restore its server, or delete it: OLM resolves nothing in the namespaces that see it");
}
