#include "check/rule.h"

#define RULE "replicas-reset"
#define HORIZONTAL "HorizontalPodAutoscaler.autoscaling"

// Autoscalers, by the identity of what they scale.
static Table autoscalers_of(Arena *arena, const Release *release) {
    Table autoscalers = {.arena = arena};
    for (size_t index = 0; release && index < release->objects.count; index++) {
        Object *object = release->objects.items[index];
        if (!object_is(object, HORIZONTAL " ScaledObject.keda.sh")) {
            continue;
        }
        const Value *target = value_at(object->value, "spec.scaleTargetRef");
        ObjectId id = {api_version_group(text_or(value_text_at(target, "apiVersion"), TEXT("apps/v1"))),
                       text_or(value_text_at(target, "kind"), TEXT("Deployment")), object->id.namespace,
                       value_text_at(target, "name")};
        object_table_put(&autoscalers, id, object);
    }
    return autoscalers;
}

static void check_fixed(const Object *workload, const Object *autoscaler, Findings *findings) {
    bool horizontal = object_is(autoscaler, HORIZONTAL);
    const Value *replicas = value_at(workload->value, "spec.replicas");
    int64_t most =
        value_integer_at(autoscaler->value, horizontal ? "spec.maxReplicas" : "spec.maxReplicaCount", 100);
    if (value_integer(replicas, most) >= most) {
        return;
    }
    Finding *finding = findings_add_about(
        findings, RULE, SEVERITY_WARNING, workload, replicas,
        "sets replicas although %.*s %.*s scales it, so each upgrade scales it down to %lld",
        TEXT_ARG(autoscaler->id.kind), TEXT_ARG(autoscaler->id.name), (long long)value_integer(replicas, 0));
    finding_set_fix(finding,
                    "leave spec.replicas out, and make that one upgrade with refit apply or at a quiet time");
}

static void check_removed(const Change *change, bool was_scaled, Findings *findings) {
    int64_t before = value_integer_at(change->previous->value, "spec.replicas", -1);
    if (before > 1 || (before >= 0 && was_scaled)) {
        Finding *finding =
            findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, NULL,
                               "no longer sets replicas, so this upgrade can scale it down to one pod");
        finding_place_path(finding, change->wanted, TEXT("spec.replicas"));
        finding_set_fix(finding,
                        "upgrade with refit apply, which keeps an autoscaled count, or at a quiet time");
    }
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->deployer != DEPLOYER_ANY) {
        return;
    }
    SCRATCH(scratch);
    Table autoscalers = autoscalers_of(scratch, facts->new_release);
    Table earlier = autoscalers_of(scratch, facts->old_release);
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!change->wanted) {
            continue;
        }
        const Object *autoscaler = object_table_get(&autoscalers, change->id);
        if (!value_is(value_at(change->wanted->value, "spec.replicas"), VALUE_NULL)) {
            if (autoscaler) {
                check_fixed(change->wanted, autoscaler, findings);
            }
        } else if (change->action == ACTION_UPDATE &&
                   (autoscaler || object_is(change->wanted, "Deployment.apps StatefulSet.apps"))) {
            check_removed(change, object_table_get(&earlier, change->id) != NULL, findings);
        }
    }
}

const Rule replicas_reset_rule = {
    .id = RULE,
    .summary = "the upgrade throws away the replica count that an autoscaler chose",
    .explanation =
        "Where a HorizontalPodAutoscaler or a KEDA ScaledObject scales a workload that also sets `spec.replicas`, "
        "Helm and kubectl write that number back at every upgrade, under full load. Taking the field out resets "
        "it once more, to one. Only `check` reports this: `refit apply` keeps the live count of an autoscaled "
        "workload.",
    .example = "kind: Deployment\n"
               "spec:\n"
               "  replicas: 2   # an autoscaler has it at 40\n",
    .remedy =
        "Leave `spec.replicas` out of an autoscaled workload. Make the upgrade that removes it with `refit "
        "apply`, or at a quiet time.",
    .check = check,
};
