#include "check/readiness.h"

#include "base/semver.h"
#include "kube/api_versions.h"
#include "kube/budget.h"
#include "kube/marks.h"
#include "kube/pool.h"
#include "value/json.h"

#define OLD_ROLE_LABEL "node-role.kubernetes.io/master"

enum {
    OLD_ROLE_LABEL_GOES = 24,
    LATE_PATCH = 99
};

static bool is_removed(Text api_version, Text kind, Text target) {
    return api_life(api_version, kind, (int)version_minor(target)).state == API_REMOVED;
}

bool api_goes_away(const ApiKind *kind, Text target) {
    return is_removed(kind->api_version, kind->kind, target);
}

static Text remedy(Arena *arena, Text api_version, Text kind, Text target) {
    Text successor = api_successor(api_version, kind, (int)version_minor(target));
    return successor.length ? text_format(arena, "move it to %.*s", TEXT_ARG(successor))
                            : TEXT("remove it: nothing takes its place");
}

// One finding for each kind, with the other objects as its evidence.
static void check_stored_apis(const Readiness *readiness, const Release *release, Findings *findings) {
    Arena *arena = findings->arena;
    Table reported = {.arena = arena};
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        if (!is_removed(object->api_version, object->id.kind, readiness->target)) {
            continue;
        }
        Finding *finding = table_get(&reported, object->id.kind);
        if (finding) {
            finding_add_evidence(finding, "so does %s", object_id_describe(arena, object->id).data);
            continue;
        }
        finding = findings_add_about(findings, "removed-api", SEVERITY_ERROR, object, NULL,
                                     "of the release %.*s/%.*s uses %.*s, which %.*s does not serve",
                                     TEXT_ARG(release->namespace), TEXT_ARG(release->name),
                                     TEXT_ARG(object->api_version), TEXT_ARG(readiness->target));
        finding_set_fix(finding, "upgrade the release before the cluster, and %s",
                        remedy(arena, object->api_version, object->id.kind, readiness->target).data);
        table_put(&reported, object->id.kind, finding);
    }
}

static bool admits(const SemverConstraint *constraint, Text version) {
    Semver target = {0};
    (void)semver_parse(version, &target);
    // A provider's suffix, as in 1.31.2-gke.1, is no prerelease.
    target.prerelease = TEXT("");
    bool admits_first = semver_satisfies(&target, constraint);
    // A bare minor stands for whichever patch is the newest.
    target.patch =
        text_find(version, TEXT(".")) == text_find_last(version, TEXT(".")) ? LATE_PATCH : target.patch;
    return admits_first || semver_satisfies(&target, constraint);
}

static void check_chart(const Readiness *readiness, const Release *release, Findings *findings) {
    Text wanted = value_text_at(release->chart, "metadata.kubeVersion");
    Error error;
    const SemverConstraint *constraint =
        wanted.length ? semver_constraint_parse(findings->arena, wanted, &error) : NULL;
    if (constraint && !admits(constraint, readiness->target)) {
        Finding *finding =
            findings_add(findings, "version-skew", SEVERITY_ERROR,
                         "the chart of the release %.*s/%.*s has kubeVersion %.*s, which excludes %.*s",
                         TEXT_ARG(release->namespace), TEXT_ARG(release->name), TEXT_ARG(wanted),
                         TEXT_ARG(readiness->target));
        finding_set_fix(finding, "first upgrade the release to a chart that supports %.*s",
                        TEXT_ARG(readiness->target));
    }
}

// Who last wrote the object through that version, apart from the control plane.
static Text writer_through(const Object *object, Text api_version) {
    const Value *entries = value_at(object->value, "metadata.managedFields");
    for (size_t index = 0; index < value_length(entries); index++) {
        Text manager = value_text_at(entries->items[index], "manager");
        if (text_equal(value_text_at(entries->items[index], "apiVersion"), api_version) &&
            !text_starts_with(manager, TEXT("kube-")) &&
            !text_starts_with(manager, TEXT("api-priority-and-fairness"))) {
            return manager;
        }
    }
    return TEXT("");
}

static void check_kind(const Readiness *readiness, const ApiKind *kind, Findings *findings) {
    Arena *arena = findings->arena;
    Objects objects =
        snapshot_list(arena, readiness->cluster, (ObjectId){.group = kind->group, .kind = kind->kind});
    bool vanishes =
        !api_successor(kind->api_version, kind->kind, (int)version_minor(readiness->target)).length;
    Table writers = {.arena = arena};
    for (size_t index = 0; index < objects.count; index++) {
        Text writer = writer_through(objects.items[index], kind->api_version);
        if ((vanishes || writer.length) && !findings_fault(findings, objects.items[index]->id) &&
            table_add(&writers, writer)) {
            Finding *finding = findings_add_about(
                findings, "removed-api", vanishes ? SEVERITY_ERROR : SEVERITY_WARNING, objects.items[index],
                NULL, "was written by %.*s as %.*s, which %.*s does not serve",
                TEXT_ARG(text_or(writer, TEXT("a client"))), TEXT_ARG(kind->api_version),
                TEXT_ARG(readiness->target));
            MarkedOwner owner = marks_owner(objects.items[index]->value);
            if (owner.name.length) {
                finding_add_evidence(finding, "it belongs to the release %.*s/%.*s",
                                     TEXT_ARG(owner.namespace), TEXT_ARG(owner.name));
            }
            finding_set_fix(finding, "in whatever writes it, %s",
                            remedy(arena, kind->api_version, kind->kind, readiness->target).data);
        }
    }
}

static Text metric_label(Text line, const char *name) {
    Text before;
    Text value;
    if (!text_cut(line, text_of(name), &before, &value)) {
        return TEXT("");
    }
    text_cut(value, TEXT("\""), &value, &before);
    return value;
}

static void check_requests(const Readiness *readiness, Findings *findings) {
    Texts requested = {0};
    Text rest = readiness->metrics;
    Text line;
    while (text_next(&rest, '\n', &line)) {
        int64_t removed = text_starts_with(line, TEXT("apiserver_requested_deprecated_apis{"))
                              ? version_minor(metric_label(line, "removed_release=\""))
                              : -1;
        if (removed > 0 && removed <= version_minor(readiness->target)) {
            VECTOR_PUSH(findings->arena, &requested,
                        text_format(findings->arena, "%.*s in %.*s/%.*s",
                                    TEXT_ARG(metric_label(line, ",resource=\"")),
                                    TEXT_ARG(metric_label(line, "group=\"")),
                                    TEXT_ARG(metric_label(line, ",version=\""))));
        }
    }
    if (requested.count) {
        Finding *finding =
            findings_add(findings, "removed-api", SEVERITY_WARNING,
                         "since the API server started, clients have asked for what %.*s does not serve: %s",
                         TEXT_ARG(readiness->target), texts_abridge(findings->arena, &requested).data);
        finding_set_fix(
            finding,
            "find them in the audit log, by the annotation k8s.io/removed-release, and upgrade them");
    }
}

static void check_versions(const Readiness *readiness, Findings *findings) {
    const Discovery *discovery = readiness->cluster->discovery;
    int64_t target = version_minor(readiness->target);
    if (target < discovery->minor || target > discovery->minor + 1) {
        Finding *finding = findings_add(
            findings, "version-skew", SEVERITY_ERROR, "the control plane cannot go from %.*s to %.*s: it %s",
            TEXT_ARG(discovery->git_version), TEXT_ARG(readiness->target),
            target < discovery->minor ? "does not go back a minor" : "moves one minor at a time");
        finding_set_fix(finding, "the next step is v1.%d", discovery->minor + 1);
    }
    Objects nodes =
        snapshot_list(findings->arena, readiness->cluster, OBJECT_ID("", "Node", TEXT(""), TEXT("")));
    Table versions = {.arena = findings->arena};
    for (size_t index = 0; index < nodes.count; index++) {
        Text kubelet = value_text_at(nodes.items[index]->value, "status.nodeInfo.kubeletVersion");
        if (version_minor(kubelet) >= 0 && target - version_minor(kubelet) > kubelet_skew(target) &&
            table_add(&versions, kubelet)) {
            Finding *finding =
                findings_add_about(findings, "version-skew", SEVERITY_ERROR, nodes.items[index], NULL,
                                   "runs %.*s, more than %lld minors behind %.*s", TEXT_ARG(kubelet),
                                   (long long)kubelet_skew(target), TEXT_ARG(readiness->target));
            finding_set_fix(finding, "first bring the nodes of this version to %.*s",
                            TEXT_ARG(discovery->git_version));
        }
    }
}

static void report_budget(const Object *budget, const Object *pod, Findings *findings) {
    const Value *status = value_at(budget->value, "status");
    int64_t expected = value_integer_at(status, "expectedPods", 1);
    // One that is closed only because a pod is down may open again.
    bool is_lasting = budget_is_closed(budget, expected);
    Finding *finding =
        findings_add_about(findings, "drain-blocked", is_lasting ? SEVERITY_ERROR : SEVERITY_WARNING, budget,
                           NULL, "allows no eviction%s, so the drain of %.*s would hang on %s",
                           is_lasting ? "" : " now", TEXT_ARG(value_text_at(pod->value, "spec.nodeName")),
                           object_id_describe(findings->arena, pod->id).data);
    finding_add_evidence(finding, "%lld of its %lld pods are healthy, and it wants %lld",
                         (long long)value_integer_at(status, "currentHealthy", 0), (long long)expected,
                         (long long)value_integer_at(status, "desiredHealthy", 0));
    finding_set_fix(finding, "%s",
                    is_lasting ? "add a replica, or set maxUnavailable: 1"
                               : "repair its pods, or set unhealthyPodEvictionPolicy: AlwaysAllow");
}

static void check_eviction(const Readiness *readiness, const Object *pod, Table *reported,
                           Findings *findings) {
    SCRATCH(scratch);
    Objects budgets = budgets_of_pod(scratch, readiness->cluster, pod);
    if (!budgets.count || object_table_get(reported, budgets.items[0]->id) ||
        (budgets.count == 1 && !budget_holds_pod(budgets.items[0], pod))) {
        return;
    }
    object_table_put(reported, budgets.items[0]->id, reported);
    if (budgets.count == 1) {
        report_budget(budgets.items[0], pod, findings);
        return;
    }
    Finding *finding =
        findings_add_about(findings, "drain-blocked", SEVERITY_ERROR, pod, NULL,
                           "is under two budgets, %.*s and %.*s, so it cannot be evicted",
                           TEXT_ARG(budgets.items[0]->id.name), TEXT_ARG(budgets.items[1]->id.name));
    finding_set_fix(finding, "narrow a selector, or remove one of the budgets");
}

static bool selects_old_role(const Object *pod) {
    SCRATCH(scratch);
    const Value *spec = value_at(pod->value, "spec");
    Text affinity = json_text(
        scratch, value_at(spec, "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"));
    return value_get(value_at(spec, "nodeSelector"), TEXT(OLD_ROLE_LABEL)) ||
           (text_contains(affinity, TEXT(OLD_ROLE_LABEL)) &&
            !text_contains(affinity, TEXT("node-role.kubernetes.io/control-plane")));
}

static bool is_drained(const Readiness *readiness, const Object *pod) {
    const Texts *nodes = readiness->replaced_nodes;
    return drain_evicts(pod) &&
           (!nodes || (!text_is(object_label(pod->value, CLUSTER_API "/drain"), "skip") &&
                       texts_contain(nodes, value_text_at(pod->value, "spec.nodeName"))));
}

static bool asks_to_stay(const Object *pod) {
    return text_is(object_label(pod->value, CLUSTER_API "/drain"), "wait-completed") ||
           text_is(object_annotation(pod->value, "karpenter.sh/do-not-disrupt"), "true");
}

static void warn_of(Findings *findings, const char *rule, const Texts *pods, const char *fault,
                    const char *fix) {
    if (pods->count) {
        Finding *finding = findings_add(findings, rule, SEVERITY_WARNING, "%s: %s", fault,
                                        texts_abridge(findings->arena, pods).data);
        finding_set_fix(finding, "%s", fix);
    }
}

static void check_pods(const Readiness *readiness, Findings *findings) {
    Arena *arena = findings->arena;
    Objects pods = snapshot_list(arena, readiness->cluster, OBJECT_ID("", "Pod", TEXT(""), TEXT("")));
    bool loses_label = readiness->cluster->discovery->minor < OLD_ROLE_LABEL_GOES &&
                       version_minor(readiness->target) >= OLD_ROLE_LABEL_GOES;
    Table reported = {.arena = arena};
    Texts bare = {0};
    Texts pinned = {0};
    Texts awaited = {0};
    for (size_t index = 0; index < pods.count; index++) {
        const Object *pod = pods.items[index];
        if (loses_label && selects_old_role(pod)) {
            VECTOR_PUSH(arena, &pinned, object_id_describe(arena, pod->id));
        }
        if (is_drained(readiness, pod)) {
            check_eviction(readiness, pod, &reported, findings);
            if (asks_to_stay(pod) || !object_controller(pod->value)) {
                VECTOR_PUSH(arena, asks_to_stay(pod) ? &awaited : &bare, object_id_describe(arena, pod->id));
            }
        }
    }
    warn_of(findings, "drain-blocked", &bare,
            "a drain stops at pods that no controller would make again, or loses them",
            "run them from a Deployment or a Job, or delete them first");
    warn_of(findings, "drain-blocked", &awaited,
            "a drain by Cluster API or Karpenter waits until these end, as they ask",
            "let them finish first, or take their label or annotation off");
    warn_of(findings, "removed-api", &pinned,
            "kubeadm 1.24 drops the label " OLD_ROLE_LABEL ", which these select",
            "select node-role.kubernetes.io/control-plane instead");
}

static void check_apis(const Readiness *readiness, Findings *findings) {
    for (size_t index = 0; index < readiness->releases.count; index++) {
        check_stored_apis(readiness, readiness->releases.items[index], findings);
        check_chart(readiness, readiness->releases.items[index], findings);
    }
    const Discovery *discovery = readiness->cluster->discovery;
    for (size_t index = 0; index < discovery->kinds.count; index++) {
        if (api_goes_away(discovery->kinds.items[index], readiness->target)) {
            check_kind(readiness, discovery->kinds.items[index], findings);
        }
    }
    check_requests(readiness, findings);
}

void readiness_check(const Readiness *readiness, Findings *findings) {
    if (!readiness->replaced_nodes) {
        check_versions(readiness, findings);
    }
    // An upgrade that leaves the API server at its minor takes nothing away.
    if (!readiness->replaced_nodes ||
        version_minor(readiness->target) != readiness->cluster->discovery->minor) {
        check_apis(readiness, findings);
    }
    check_pods(readiness, findings);
}
