#include "check/rule.h"

#include "base/semver_range.h"
#include "kube/operator.h"
#include "value/path.h"

#define RULE "operator-stuck"

#define KINDS_IN_BUNDLES                                                                                     \
    "CustomResourceDefinition Secret ConfigMap Service ServiceAccount Role RoleBinding ClusterRole "         \
    "ClusterRoleBinding PrometheusRule ServiceMonitor PodMonitor PodDisruptionBudget PriorityClass "         \
    "NetworkPolicy VerticalPodAutoscaler ConsoleYAMLSample ConsoleQuickStart ConsoleCLIDownload "            \
    "ConsoleLink ConsolePlugin"

typedef struct Subject {
    Arena *arena;
    const Facts *facts;
    const ReleaseBundle *bundle;
    const Value *csv;
    Findings *findings;
} Subject;

static Finding *report(const Subject *subject, Severity severity, const Value *node, Text fault) {
    return findings_add_about(subject->findings, RULE, severity, subject->bundle->csv, node, "%.*s",
                              TEXT_ARG(fault));
}

static void check_kinds(const Subject *subject) {
    for (size_t index = 0; index < subject->bundle->manifests.count; index++) {
        const Object *object = subject->bundle->manifests.items[index];
        if (!text_among(object->id.kind, KINDS_IN_BUNDLES)) {
            Finding *finding =
                findings_add_about(subject->findings, RULE, SEVERITY_ERROR, object,
                                   value_at(object->value, "kind"), "is of a kind that OLM does not install");
            finding_set_fix(finding, "take it out of the bundle, and have the operator create it");
        }
    }
}

static void check_owned(const Subject *subject) {
    Values names = value_select(subject->arena, subject->csv, "spec.customresourcedefinitions.owned[*].name");
    for (size_t index = 0; index < names.count; index++) {
        Text name = value_text(names.items[index]);
        ObjectId id = OBJECT_ID("apiextensions.k8s.io", "CustomResourceDefinition", TEXT(""), name);
        if (!release_find(subject->facts->new_release, id)) {
            Text fault =
                text_format(subject->arena, "owns the CRD %.*s, which is not in its bundle", TEXT_ARG(name));
            finding_set_fix(report(subject, SEVERITY_ERROR, names.items[index], fault),
                            "add the CRD to manifests/, or list it as required");
        }
    }
}

static void check_backends(const Subject *subject, const char *pattern) {
    const Release *release = subject->facts->new_release;
    Values definitions = value_select(subject->arena, subject->csv, pattern);
    for (size_t index = 0; index < definitions.count; index++) {
        const Value *named = value_at(definitions.items[index], "deploymentName");
        if (!release_find(release, OBJECT_ID("apps", "Deployment", release->namespace, value_text(named)))) {
            Text fault =
                text_format(subject->arena, "has no Deployment \"%.*s\" to serve this webhook or API",
                            TEXT_ARG(value_text(named)));
            finding_set_fix(report(subject, SEVERITY_ERROR, named ? named : definitions.items[index], fault),
                            "set deploymentName to one of spec.install.spec.deployments");
        }
    }
}

static void check_webhooks(const Subject *subject) {
    Values groups =
        value_select(subject->arena, subject->csv, "spec.webhookdefinitions[*].rules[*].apiGroups[*]");
    for (size_t index = 0; index < groups.count; index++) {
        if (text_among(value_text(groups.items[index]), "* " OLM_GROUP)) {
            Text fault = TEXT("has a webhook that could block OLM's own objects, which OLM refuses");
            finding_set_fix(report(subject, SEVERITY_ERROR, groups.items[index], fault),
                            "list the API groups that the webhook is for");
        }
    }
    const Value *conversion =
        value_find_item(value_at(subject->csv, "spec.webhookdefinitions"), "type", TEXT("ConversionWebhook"));
    if (conversion && (operator_supports(subject->csv, "OwnNamespace") ||
                       operator_supports(subject->csv, "SingleNamespace") ||
                       operator_supports(subject->csv, "MultiNamespace"))) {
        Text fault =
            TEXT("has a conversion webhook, which OLM v0 allows only with AllNamespaces as the one mode");
        finding_set_fix(report(subject, SEVERITY_ERROR, conversion, fault),
                        "set the other spec.installModes to supported: false");
    }
}

static void check_version(const Subject *subject) {
    const Value *given = value_at(subject->csv, "spec.version");
    const Value *range = value_get(value_at(subject->csv, "metadata.annotations"), TEXT("olm.skipRange"));
    Semver version = {0};
    if (given && !semver_parse_strict(value_text(given), &version)) {
        finding_set_fix(report(subject, SEVERITY_ERROR, given, TEXT("has a version that OLM cannot read")),
                        "give three numbers with no \"v\", such as 1.2.0");
    }
    if (value_text(range).length && semver_range_test(value_text(range), &version) == RANGE_INVALID) {
        finding_set_fix(
            report(subject, SEVERITY_WARNING, range, TEXT("has a skipRange that OLM cannot read")),
            "write whole versions with spaces between them, such as \">=1.2.0 <1.4.0\"");
    }
}

// A bundle with no edges at all leaves them to its catalog.
static void check_succession(const Subject *subject, const Value *old) {
    Edges edges = operator_edges(subject->csv);
    Text name = value_text_at(old, "metadata.name");
    Semver version;
    bool is_known = semver_parse(value_text_at(old, "spec.version"), &version);
    if ((edges.replaces.length || edges.skip_range.length) &&
        !text_equal(name, subject->bundle->csv->id.name) &&
        !edges_lead_from(&edges, name, is_known ? &version : NULL)) {
        Text fault =
            text_format(subject->arena, "neither replaces nor skips %.*s, so OLM does not go straight to it",
                        TEXT_ARG(name));
        finding_set_fix(
            report(subject, SEVERITY_NOTE, value_at(subject->csv, "spec.replaces"), fault),
            "to check the steps between them: refit operator path CATALOG PACKAGE --from VERSION");
    }
}

static void check_mode(const Subject *subject) {
    const Facts *facts = subject->facts;
    const char *mode = operator_mode(facts->new_release->namespace, subject->bundle->watched);
    const Value *modes = value_at(subject->csv, "spec.installModes");
    if (value_length(modes) && !operator_supports(subject->csv, mode)) {
        Text fault = text_format(subject->arena, "does not support the install mode %s", mode);
        finding_set_fix(report(subject, SEVERITY_ERROR, modes, fault), "choose other namespaces to watch, %s",
                        facts->deployer == DEPLOYER_OLM ? "in the OperatorGroup" : "with --watch-namespace");
    }
}

static void check_lost_modes(const Subject *subject, const Value *old) {
    Values modes = value_select(subject->arena, old, "spec.installModes[*].type");
    Texts lost = {0};
    for (size_t index = 0; index < modes.count; index++) {
        const char *mode = text_string(subject->arena, value_text(modes.items[index]));
        if (operator_supports(old, mode) && !operator_supports(subject->csv, mode)) {
            VECTOR_PUSH(subject->arena, &lost, text_of(mode));
        }
    }
    if (lost.count) {
        Text fault =
            text_format(subject->arena, "drops the install mode %s: upgrades fail where that is used",
                        text_join(subject->arena, &lost, TEXT(" and ")).data);
        finding_set_fix(report(subject, SEVERITY_WARNING, value_at(subject->csv, "spec.installModes"), fault),
                        "keep the mode, or have users change their OperatorGroup first");
    }
}

static void check_kube_version(const Subject *subject) {
    const Value *least = value_at(subject->csv, "spec.minKubeVersion");
    int minor = subject->facts->kube_minor;
    Semver version;
    if (minor && semver_parse(value_text(least), &version) && version.minor > (uint64_t)minor) {
        Finding *finding =
            findings_add_about(subject->findings, "version-skew", SEVERITY_ERROR, subject->bundle->csv, least,
                               "needs Kubernetes %.*s, not 1.%d", TEXT_ARG(value_text(least)), minor);
        finding_set_fix(finding, "upgrade the cluster first, or stay on an earlier version");
    }
}

static void note_plain_versions(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change_writes(change) && object_is(change->wanted, KIND_OPERATOR_VERSION)) {
            Finding *finding =
                findings_add_about(findings, RULE, SEVERITY_NOTE, change->wanted, NULL,
                                   "is read as a plain object: its Deployments are not checked");
            finding_set_fix(finding, "to check them, name the folder of its bundle");
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    const ReleaseBundle *bundle = facts->new_release->bundle;
    if (!bundle || facts->new_release->incomplete) {
        note_plain_versions(facts, findings);
        return;
    }
    Subject subject = {scratch, facts, bundle, bundle->csv->value, findings};
    const ReleaseBundle *old = facts->old_release ? facts->old_release->bundle : NULL;
    check_owned(&subject);
    check_backends(&subject, "spec.webhookdefinitions[*]");
    check_backends(&subject, "spec.apiservicedefinitions.owned[*]");
    check_kube_version(&subject);
    if (facts->cluster) {
        check_mode(&subject);
    } else if (old) {
        check_lost_modes(&subject, old->csv->value);
    }
    if (facts->deployer == DEPLOYER_OLM) {
        check_kinds(&subject);
        check_webhooks(&subject);
        check_version(&subject);
    }
    if (old && !facts->follows_catalog) {
        check_succession(&subject, old->csv->value);
    }
}

const Rule operator_stuck_rule = {
    .id = RULE,
    .summary = "OLM cannot install an operator, or move it to the next version",
    .explanation =
        "In a bundle: a kind that OLM does not install, an owned CRD that is missing, a webhook that OLM "
        "refuses, or an install mode that is no longer supported. In a catalog: a channel with several heads, "
        "no path from the installed version, or a dependency that nothing provides; the Subscription then "
        "looks healthy and never moves. In a cluster: what holds a Subscription, InstallPlan, "
        "ClusterServiceVersion or ClusterExtension back, where no other rule names it.",
    .example = "schema: olm.channel\n"
               "name: release-2.5\n"
               "entries:\n"
               "  - name: hub.v2.5.0\n"
               "    replaces: hub.v2.4.0   # and 2.3.2 is installed\n",
    .remedy = "Repair the bundle or the catalog, or step through the channels that `refit operator path` "
              "suggests. After a passing fault, delete the failed InstallPlan. Never delete the CRDs.",
    .check = check,
};
