#include "check/ledger.h"

#include "kube/placement.h"
#include "kube/pod.h"
#include "kube/quantity.h"
#include "kube/quota.h"

long double ledger_pod_cost(Arena *arena, const Ledger *ledger, const Account *account,
                            const Object *workload) {
    const Value *spec = pod_spec(workload);
    if (spec && ledger->ranges.count) {
        spec = limit_ranges_apply(arena, spec, &ledger->ranges);
    }
    return spec && quota_covers_pod(account->quota, spec) ? quota_pod_usage(account->key, spec) : 0;
}

bool account_exceeds(const Account *account, long double amount) {
    // Sums of thousandths are not exact in binary.
    return amount - account->hard > 1e-6L + account->hard * 1e-14L;
}

Text account_format(Arena *arena, const Account *account, long double amount) {
    return resource_format(arena, account->key, amount);
}

int64_t change_replicas(const Change *change) {
    const Value *sent = change->body ? change->body : change->wanted->value;
    const Value *replicas = value_at(sent, "spec.replicas");
    if (replicas && pod_replicas(change->wanted)) {
        return value_integer(replicas, 1);
    }
    return pod_replicas(change->live && !replicas ? change->live : change->wanted);
}

// Pods that a quota has refused so far do not count in its use.
static int64_t existing_pods(const Object *workload) {
    bool has_status =
        value_at(workload->value, "status.observedGeneration") && !object_is(workload, "DaemonSet.apps");
    return has_status ? value_integer_at(workload->value, "status.replicas", 0) : pod_replicas(workload);
}

static long double usage(Future *future, const Ledger *ledger, const Account *account, const Object *object,
                         int64_t pods) {
    SCRATCH(scratch);
    bool is_scoped = value_at(account->quota->value, "spec.scopes") ||
                     value_at(account->quota->value, "spec.scopeSelector");
    long double own =
        is_scoped ? 0 : quota_object_usage(account->key, object, future_resource(future, object->id));
    return own + (pods ? (long double)pods * ledger_pod_cost(scratch, ledger, account, object) : 0);
}

static void book(Future *future, const Ledger *ledger, Account *account, const Changes *changes,
                 bool is_measured) {
    long double largest = 0;
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        const Object *before = future->facts->cluster ? change->live : change_before(change);
        long double was = before ? usage(future, ledger, account, before, existing_pods(before)) : 0;
        account->used += is_measured ? 0 : (double)was;
        account->pruned += change->action == ACTION_DELETE ? (double)was : 0;
        long double growth =
            change_writes(change)
                ? usage(future, ledger, account, change->wanted, change_replicas(change)) - was
                : 0;
        account->growth += (double)growth;
        if (growth > largest) {
            largest = growth;
            account->largest = change;
        }
    }
}

static void open_accounts(Future *future, Ledger *ledger, const Object *quota) {
    Changes changes = {0};
    for (size_t index = 0; index < future->facts->changes.count; index++) {
        Change *change = future->facts->changes.items[index];
        if (text_equal(change->id.namespace, quota->id.namespace) && !change_object(change)->hook) {
            VECTOR_PUSH(future->arena, &changes, change);
        }
    }
    const Object *live = snapshot_get(future->facts->cluster, quota->id);
    const Value *hard = value_at(quota->value, "spec.hard");
    for (size_t index = 0; index < value_member_count(hard); index++) {
        Text key = hard->members[index].key;
        const Value *measure = live ? value_get(value_at(live->value, "status.used"), key) : NULL;
        long double limit = 0;
        long double used = 0;
        if (quantity_parse(hard->members[index].value, &limit)) {
            bool is_measured = measure && quantity_parse(measure, &used);
            Account account = {quota, key, (double)limit, (double)used};
            book(future, ledger, &account, &changes, is_measured);
            VECTOR_PUSH(future->arena, &ledger->accounts, account);
        }
    }
}

static Ledger *ledger_for(Table *ledgers, Text namespace) {
    if (!table_get(ledgers, namespace)) {
        table_put(ledgers, namespace, ARENA_NEW(ledgers->arena, Ledger));
    }
    return table_get(ledgers, namespace);
}

Table ledgers_of(Future *future) {
    Table ledgers = {.arena = future->arena};
    Objects ranges = future_list(future, OBJECT_ID("", "LimitRange", TEXT(""), TEXT("")));
    for (size_t index = 0; index < ranges.count; index++) {
        Ledger *ledger = ledger_for(&ledgers, ranges.items[index]->id.namespace);
        VECTOR_PUSH(future->arena, &ledger->ranges, ranges.items[index]);
    }
    Objects quotas = future_list(future, OBJECT_ID("", "ResourceQuota", TEXT(""), TEXT("")));
    for (size_t index = 0; index < quotas.count; index++) {
        open_accounts(future, ledger_for(&ledgers, quotas.items[index]->id.namespace), quotas.items[index]);
    }
    return ledgers;
}

bool change_rescales(const Change *change) {
    return change_writes(change) && pod_template(change->wanted) &&
           change_replicas(change) != (change_before(change) ? pod_replicas(change_before(change)) : 0);
}
