#include "check/admission.h"
#include "check/ledger.h"

#include "kube/hook.h"
#include "kube/pod.h"
#include "kube/quota.h"

#include <math.h>

#define RULE "quota"

static void report_excess(const Account *account, const Change *change, long double need, Severity severity,
                          Findings *findings) {
    Arena *arena = findings->arena;
    Finding *finding = findings_add_about(
        findings, RULE, severity, change->wanted, value_at(change->wanted->value, "spec.replicas"),
        "does not fit in %s: %.*s would be %s, and the limit is %s",
        object_id_describe(arena, account->quota->id).data, TEXT_ARG(account->key),
        account_format(arena, account, need).data, account_format(arena, account, account->hard).data);
    finding_add_evidence(finding, "in use before the upgrade: %s",
                         account_format(arena, account, account->used).data);
    if (!account_exceeds(account, need - account->pruned)) {
        finding_add_evidence(finding,
                             "what leaves the release would make room, but is deleted only at the end");
    }
    finding_set_fix(finding, "ask for less, or raise the quota's %.*s to at least %s", TEXT_ARG(account->key),
                    account_format(arena, account, need).data);
}

static void check_totals(const Facts *facts, const Ledger *ledger, Findings *findings) {
    const Object *reported = NULL;
    for (size_t index = 0; index < ledger->accounts.count; index++) {
        const Account *account = &ledger->accounts.items[index];
        long double need = account->used + account->growth;
        if (account->quota == reported || !account->largest || account->growth <= 0 ||
            !account_exceeds(account, need)) {
            continue;
        }
        // Pods that are refused at first get in once the old ones are pruned, unless the deployer waits for
        // them.
        bool may_heal =
            pod_template(account->largest->wanted) && !account_exceeds(account, need - account->pruned);
        if (!may_heal || facts->deployer == DEPLOYER_REFIT) {
            report_excess(account, account->largest, need, may_heal ? SEVERITY_WARNING : SEVERITY_ERROR,
                          findings);
            reported = account->quota;
        }
    }
}

// A Job needs room for one pod at a time.
static void check_job(Future *future, const Ledger *ledger, const Change *change, Findings *findings) {
    const Hook *hook = change->wanted->hook;
    bool is_first = hook && texts_contain(&hook->events, facts_hook_event(future->facts, true));
    for (size_t index = 0; index < ledger->accounts.count; index++) {
        const Account *account = &ledger->accounts.items[index];
        long double cost = ledger_pod_cost(future->arena, ledger, account, change->wanted);
        long double others = is_first ? 0
                             : hook   ? account->growth - account->pruned
                                      : fminl(account->growth, 0);
        bool is_in_force = !is_first || !future_planned(future, account->quota->id) ||
                           !future_writes(future, account->quota->id);
        if (cost > 0 && is_in_force && account_exceeds(account, account->used + others + cost)) {
            report_excess(account, change, account->used + others + cost, SEVERITY_ERROR, findings);
            return;
        }
    }
}

static Text limits_fault(Future *future, const Ledger *ledger, const Change *change) {
    Arena *arena = future->arena;
    const Value *spec = limit_ranges_apply(arena, pod_spec(change->wanted), &ledger->ranges);
    for (size_t index = 0; index < ledger->ranges.count; index++) {
        Text breach = limit_range_breach(arena, spec, ledger->ranges.items[index]);
        if (breach.length) {
            return text_format(arena, "under %s, %s",
                               object_id_describe(arena, ledger->ranges.items[index]->id).data, breach.data);
        }
    }
    for (size_t index = 0; index < ledger->accounts.count; index++) {
        const Account *account = &ledger->accounts.items[index];
        const Value *container =
            quota_covers_pod(account->quota, spec) ? quota_unstated(arena, account->key, spec) : NULL;
        if (container) {
            return text_format(arena, "%s counts %.*s, which the container %.*s does not state",
                               object_id_describe(arena, account->quota->id).data, TEXT_ARG(account->key),
                               TEXT_ARG(value_text_at(container, "name")));
        }
    }
    return TEXT("");
}

static void check_limits(Future *future, const Ledger *ledger, const Change *change, Findings *findings) {
    RefusalCause cause = admission_refusal_cause(&change->pod_refusal);
    // A pod that got as far as the quota's totals has passed the rest.
    if (change->admitted_pod || cause == REFUSED_QUOTA_EXCEEDED) {
        return;
    }
    Text fault = ledger ? limits_fault(future, ledger, change) : TEXT("");
    fault = cause == REFUSED_LIMITS ? text_or(fault, admission_refusal_reason(&change->pod_refusal)) : fault;
    if (!fault.length) {
        return;
    }
    // A LimitRange that could not be read may supply what seems to be missing.
    ObjectId ranges = OBJECT_ID("", "LimitRange", change->id.namespace, TEXT(""));
    bool is_certain = cause == REFUSED_LIMITS ||
                      snapshot_presence(future->facts->cluster, ranges) == PRESENCE_ABSENT ||
                      (ledger && ledger->ranges.count);
    is_certain = is_certain && value_integer_at(change->wanted->value, "spec.replicas", 1) != 0;
    Finding *finding = findings_add_about(findings, RULE, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING,
                                          change->wanted, value_at(pod_spec(change->wanted), "containers"),
                                          "cannot create its pods: %.*s", TEXT_ARG(fault));
    finding_set_fix(
        finding,
        "set the container's requests and limits within what this allows: kubectl describe limitrange,quota -n %s",
        text_shell_word(finding->arena, change->id.namespace).data);
}

static void check_refusal(Future *future, const Change *change, const Table *faulted, Findings *findings) {
    RefusalCause cause = admission_refusal_cause(&change->refusal);
    if ((cause != REFUSED_QUOTA_EXCEEDED && cause != REFUSED_LIMITS) ||
        table_get(faulted, change->id.namespace) || future_changes_limits(future, change->id.namespace)) {
        return;
    }
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, NULL, "is refused: %.*s",
                           TEXT_ARG(admission_refusal_reason(&change->refusal)));
    finding_set_fix(finding, "ask for less, or raise the limit: kubectl describe limitrange,quota -n %s",
                    text_shell_word(finding->arena, change->id.namespace).data);
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->operation == OPERATION_STATUS) {
        return;
    }
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Table ledgers = ledgers_of(future);
    Table faulted = {.arena = scratch};
    for (size_t index = 0; index < ledgers.count; index++) {
        size_t count = findings->count;
        check_totals(facts, ledgers.entries[index].value, findings);
        if (findings->count > count) {
            table_add(&faulted, ledgers.entries[index].key);
        }
    }
    for (size_t index = 0; (ledgers.count || facts->cluster) && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!facts_will_write(facts, change)) {
            continue;
        }
        const Ledger *ledger = table_get(&ledgers, change->id.namespace);
        check_refusal(future, change, &faulted, findings);
        if (change_starts_pods(change)) {
            check_limits(future, ledger, change, findings);
        }
        bool runs_once = object_is(change->wanted, "Job.batch") ||
                         (change->wanted->hook && object_is(change->wanted, "Pod"));
        if (ledger && runs_once && change_starts_pods(change) && !table_get(&faulted, change->id.namespace) &&
            !value_true_at(change->wanted->value, "spec.suspend")) {
            check_job(future, ledger, change, findings);
        }
    }
}

const Rule quota_rule = {
    .id = RULE,
    .summary = "A ResourceQuota or a LimitRange leaves no room for the new release.",
    .explanation =
        "A quota judges pods one at a time, so a workload that outgrows it is accepted and then stays short of pods. "
        "The rule adds up what the whole upgrade needs (pods with their LimitRange defaults, hooks, claims and counted "
        "objects) under each quota's scopes. It also reports a container that breaks a LimitRange, or that leaves out a "
        "request or limit that a quota counts. Where only the extra pod of a rolling update does not fit, the finding "
        "is surge-deadlock.",
    .example = "A Deployment goes from 2 to 5 replicas of 1Gi each, in a namespace whose quota is 4Gi.",
    .remedy =
        "Lower the replicas or the requests, state the missing ones, or raise the quota to the amount in the finding.",
    .check = check,
};
