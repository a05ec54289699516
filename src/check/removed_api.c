#include "check/rule.h"

#include "kube/api_versions.h"
#include "kube/pod.h"
#include "kube/schema.h"

#define RULE "removed-api"
#define MASTER_LABEL "node-role.kubernetes.io/master"

enum {
    FIRST_MINOR_WITHOUT_MASTER = 24
};

static const Value *version_node(const Object *object) {
    return value_at(object->value, "apiVersion");
}

static void advise_move(Finding *finding, const Facts *facts, const Object *object) {
    Text successor = api_successor(object->api_version, object->id.kind, facts->kube_minor);
    const char *other_way =
        facts->kube_minor ? ""
                          : ",\nor pass --kube-version if the cluster runs another version of Kubernetes";
    if (successor.length) {
        finding_set_fix(finding, "write it as %.*s%s", TEXT_ARG(successor), other_way);
    } else {
        finding_set_fix(finding, "take it out of the release: no other API has this kind%s", other_way);
    }
}

static void report_built_in(const Facts *facts, const Object *object, ApiLife life, Findings *findings) {
    Text reason = TEXT("the cluster does not serve");
    Severity severity = SEVERITY_ERROR;
    if (life.state == API_REMOVED) {
        reason = text_format(findings->arena, "Kubernetes 1.%d removed", life.removed);
    } else if (life.state == API_NOT_YET && life.introduced > schemas_minor(facts->schemas)) {
        reason = text_format(findings->arena, "needs Kubernetes 1.%d", life.introduced);
    } else if (!facts->cluster) {
        reason = text_format(findings->arena, "Kubernetes 1.%d does not serve by default",
                             schemas_minor(facts->schemas));
        severity = life.state == API_OPTIONAL ? SEVERITY_WARNING : SEVERITY_ERROR;
    }
    advise_move(findings_add_about(findings, RULE, severity, object, version_node(object),
                                   "uses %.*s, which %.*s", TEXT_ARG(object->api_version), TEXT_ARG(reason)),
                facts, object);
}

// No Kubernetes ever had this kind in this version, so it is a slip of the pen, unless it is too new.
static void report_unknown(const Facts *facts, const Object *object, Findings *findings) {
    bool certain = facts->cluster || facts->kube_minor <= api_newest_minor();
    Finding *finding = findings_add_about(findings, "schema", certain ? SEVERITY_ERROR : SEVERITY_WARNING,
                                          object, version_node(object), "is invalid: %.*s has no kind %.*s",
                                          TEXT_ARG(object->api_version), TEXT_ARG(object->id.kind));
    Text successor = api_successor(object->api_version, object->id.kind, facts->kube_minor);
    Text nearest = successor.length ? successor : api_nearest_kind(object->id.kind);
    if (nearest.length) {
        finding->message =
            text_format(finding->arena, "%s; did you mean %.*s?", finding->message.data, TEXT_ARG(nearest));
        finding_place(finding, object, value_at(object->value, successor.length ? "apiVersion" : "kind"));
        finding_set_fix(finding, "write %.*s", TEXT_ARG(nearest));
    } else {
        finding_set_fix(finding, "correct the apiVersion or the kind");
    }
}

static void check_version_served(const Object *object, const Object *definition, Findings *findings) {
    Text version = api_version_version(object->api_version);
    Texts served = definition_served_versions(findings->arena, definition->value);
    if (texts_contain(&served, version)) {
        return;
    }
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_ERROR, object, version_node(object),
                           "uses %.*s, which its CRD does not serve", TEXT_ARG(object->api_version));
    finding->related = value_location(value_at(definition->value, "spec.versions"));
    finding_set_fix(finding, "write it in a version that is served: %.*s",
                    TEXT_ARG(text_or(text_join(finding->arena, &served, TEXT(", ")), TEXT("there is none"))));
}

static void report_undefined(const Facts *facts, const Object *object, Findings *findings) {
    Text version = api_version_version(object->api_version);
    Text service = text_format(findings->arena, "%.*s.%.*s", TEXT_ARG(version), TEXT_ARG(object->id.group));
    if (discovery_group_failed(facts->cluster->discovery, object->id.group) ||
        release_find(facts->new_release,
                     OBJECT_ID("apiregistration.k8s.io", "APIService", TEXT(""), service))) {
        return;
    }
    // An operator that is installed first may bring the CRD with it.
    Severity severity = facts->new_release->needs.count ? SEVERITY_WARNING : SEVERITY_ERROR;
    Finding *finding = findings_add_about(
        findings, RULE, severity, object, version_node(object),
        "uses %.*s, which neither the cluster nor the release defines for it", TEXT_ARG(object->api_version));
    finding_set_fix(finding, "install its CustomResourceDefinition first, or add it to the release");
}

static void check_api(const Facts *facts, const Object *object, Findings *findings) {
    const Object *definition = schemas_definition(facts->schemas, object->id);
    const Discovery *discovery = facts->cluster ? facts->cluster->discovery : NULL;
    if (definition) {
        check_version_served(object, definition, findings);
        return;
    }
    if (discovery_find(discovery, object->id.group, api_version_version(object->api_version),
                       object->id.kind)) {
        return;
    }
    ApiLife life = api_life(object->api_version, object->id.kind, facts->kube_minor);
    if (life.state != API_UNKNOWN) {
        if (discovery || life.state != API_SERVED) {
            report_built_in(facts, object, life, findings);
        }
    } else if (api_group_is_built_in(object->id.group)) {
        report_unknown(facts, object, findings);
    } else if (discovery && !facts->new_release->incomplete) {
        report_undefined(facts, object, findings);
    }
}

static void check_node_label(const Facts *facts, const Object *object, Findings *findings) {
    const Value *label = value_get(value_at(pod_spec(object), "nodeSelector"), TEXT(MASTER_LABEL));
    if (label && schemas_minor(facts->schemas) >= FIRST_MINOR_WITHOUT_MASTER) {
        finding_set_fix(findings_add_about(findings, RULE, SEVERITY_WARNING, object, label,
                                           "selects nodes by " MASTER_LABEL ", which kubeadm 1.24 removed"),
                        "select node-role.kubernetes.io/control-plane");
    }
}

// Helm reads its stored manifest with the cluster's present APIs, and fails where one is gone.
static void check_stored_manifest(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->old_release->objects.count; index++) {
        const Object *object = facts->old_release->objects.items[index];
        if (object->role != ROLE_MAIN || findings_fault(findings, object->id) ||
            api_life(object->api_version, object->id.kind, facts->kube_minor).state != API_REMOVED) {
            continue;
        }
        Finding *finding = findings_add_about(
            findings, RULE, SEVERITY_WARNING, object, version_node(object),
            "is %.*s in the old release, which Helm cannot upgrade from on Kubernetes 1.%d",
            TEXT_ARG(object->api_version), facts->kube_minor);
        finding_set_fix(finding, "upgrade the release before the cluster, or upgrade it with refit apply");
        return;
    }
}

static void check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!facts_send(facts, change) || change->accepted) {
            continue;
        }
        check_api(facts, change->wanted, findings);
        if (!facts->cluster) {
            check_node_label(facts, change->wanted, findings);
        }
    }
    if (facts->deployer == DEPLOYER_ANY && facts->kube_minor && facts->old_release &&
        facts->old_release->format == RELEASE_CHART) {
        check_stored_manifest(facts, findings);
    }
}

const Rule removed_api_rule = {
    .id = RULE,
    .summary = "an object uses an API version that is not served",
    .explanation =
        "The version has been removed from Kubernetes or from the kind's CRD, is not there yet, or has no CRD "
        "at all. `plan` asks the cluster; `check` judges against `--kube-version`, or else the newest version "
        "that refit knows. `check` also warns of a removed API in a chart's old release, which stops Helm, and "
        "of a selector for the node label `" MASTER_LABEL "`.",
    .example = "apiVersion: policy/v1beta1   # removed in Kubernetes 1.25\n"
               "kind: PodDisruptionBudget\n",
    .remedy =
        "Write the object in the version that the finding names; some fields may differ. Upgrade releases "
        "before the cluster.",
    .check = check,
};
