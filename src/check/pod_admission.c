#include "check/admission.h"

#include "kube/pod.h"
#include "kube/pod_security.h"

#define RULE "pod-admission"

// Whether the pod may be changed on its way in, or be exempt, in a way that only the server knows.
static bool may_be_mended(Future *future, const Objects *configurations, const Object *workload) {
    AdmissionRequest request = admission_of_pod(future, workload);
    for (size_t index = 0; index < configurations->count; index++) {
        const Object *configuration = configurations->items[index];
        const Value *webhooks = text_starts_with(configuration->id.kind, TEXT("Mutating"))
                                    ? value_at(configuration->value, "webhooks")
                                    : NULL;
        for (size_t item = 0; item < value_length(webhooks); item++) {
            if (webhook_intercepts(configuration, webhooks->items[item], &request) != INTERCEPTS_NEVER) {
                return true;
            }
        }
    }
    return value_at(pod_spec(workload), "runtimeClassName") != NULL;
}

static bool is_idle(const Object *workload) {
    return value_integer_at(workload->value, "spec.replicas", 1) == 0 ||
           value_true_at(workload->value, "spec.suspend");
}

static bool tightens(Future *future, Text namespace) {
    const Change *change = future_change(future, OBJECT_ID("", "Namespace", TEXT(""), namespace));
    const Object *before = change && change_writes(change) ? change_before(change) : NULL;
    return before && !text_equal(pod_security_level(before->value),
                                 pod_security_level(future_namespace(future, namespace)));
}

static void check_standards(Future *future, const Objects *configurations, const Change *change,
                            Findings *findings) {
    const Value *namespace = future_namespace(future, change->id.namespace);
    bool is_refused = admission_refusal_cause(&change->pod_refusal) == REFUSED_POD_SECURITY;
    bool starts = change_starts_pods(change);
    if (!is_refused && (!pod_security_level(namespace).length || change->admitted_pod ||
                        !(starts || tightens(future, change->id.namespace)))) {
        return;
    }
    const Object *workload = change->wanted;
    Violations violations =
        pod_security_violations(future->arena, pod_template(workload), namespace, future->facts->kube_minor);
    if (!violations.count && !is_refused) {
        return;
    }
    bool is_certain =
        starts && !is_idle(workload) && (is_refused || !may_be_mended(future, configurations, workload));
    Finding *finding =
        findings_add_about(findings, RULE, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING, workload,
                           violations.count ? violations.items[0].node : pod_spec(workload),
                           "%s: they break the Pod Security level %.*s of its namespace",
                           starts ? "cannot create its pods" : "will be unable to replace its pods",
                           TEXT_ARG(text_or(pod_security_level(namespace), TEXT("that is the default"))));
    Texts steps = {0};
    for (size_t index = 0; index < violations.count; index++) {
        VECTOR_PUSH(future->arena, &steps, violations.items[index].detail);
    }
    finding->fix = steps.count ? text_join(finding->arena, &steps, TEXT(",\n"))
                               : TEXT("set the fields that the server names");
    if (is_refused) {
        finding_add_evidence(finding, "%.*s", TEXT_ARG(admission_refusal_reason(&change->pod_refusal)));
    }
}

// The dry run met the policies of today, which the release itself may change.
static bool changes_policies(const Facts *facts) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        Text group = change->id.group;
        if ((change_writes(change) || change_deletes(change)) &&
            (text_among(group, "admissionregistration.k8s.io security.openshift.io") ||
             text_contains(group, TEXT("kyverno")) || text_contains(group, TEXT("gatekeeper")) ||
             text_contains(group, TEXT("kubewarden")))) {
            return true;
        }
    }
    return false;
}

static void check_trial(Future *future, const Change *change, Findings *findings) {
    RefusalCause cause = admission_refusal_cause(&change->pod_refusal);
    if ((cause != REFUSED_POLICY && cause != REFUSED_INVALID) || findings_fault(findings, change->id)) {
        return;
    }
    const Change *account = future_change(future, pod_account(change->wanted));
    bool is_stale =
        cause == REFUSED_POLICY && (changes_policies(future->facts) || (account && change_writes(account)));
    Finding *finding = findings_add_about(
        findings, RULE, is_stale || is_idle(change->wanted) ? SEVERITY_WARNING : SEVERITY_ERROR,
        change->wanted, pod_spec(change->wanted), "cannot create its pods: %.*s",
        TEXT_ARG(admission_refusal_reason(&change->pod_refusal)));
    finding_set_label(finding, "the workload is accepted, but a dry run of its pod is not");
    finding_set_fix(
        finding, cause == REFUSED_POLICY
                     ? "change the pod template to meet the policy, or have the policy exempt it"
                     : "correct the pod template; a LimitRange may have filled in a limit below its request");
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Objects configurations = admission_configurations(future);
    for (size_t index = 0; facts->operation != OPERATION_STATUS && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->wanted && pod_template(change->wanted) &&
            (!change->wanted->hook || facts_will_write(facts, change))) {
            check_standards(future, &configurations, change, findings);
            check_trial(future, change, findings);
        }
    }
}

const Rule pod_admission_rule = {
    .id = RULE,
    .summary = "A workload will be accepted, but its pods will be refused.",
    .explanation =
        "Pod Security, admission policies and webhooks judge pods, so a dry run of a Deployment passes and its "
        "ReplicaSet then fails to create any. `plan` makes a dry run of one pod of each changed template, hooks "
        "included. Where it cannot (no cluster, a namespace that is new or relabelled, no right to create pods), the "
        "pod is held to the level and version that its namespace enforces. The labels warn and audit stop nothing.",
    .example = "A container runs with no securityContext in a namespace with the label "
               "pod-security.kubernetes.io/enforce: restricted.",
    .remedy =
        "Set the fields that the finding lists, and make sure that the image can run as a user other than root. "
        "Lower the namespace's level only as a decision of its own.",
    .check = check,
};
