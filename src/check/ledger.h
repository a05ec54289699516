// Each limit of each ResourceQuota, with what the upgrade adds to its use. With no cluster, only the release
// is counted, so the use is a lower bound.
#pragma once

#include "check/future.h"

// Its amounts are doubles, since an arena does not align memory for a long double.
typedef struct Account {
    const Object *quota;
    Text key; // of spec.hard
    double hard;
    double used;           // before the upgrade
    double growth;         // once all is written, and nothing is pruned yet; may be negative
    double pruned;         // given back at the end
    const Change *largest; // the change that grows the most; NULL where none grows
} Account;

typedef struct Ledger {
    Objects ranges; // the namespace's LimitRanges
    VECTOR(Account) accounts;
} Ledger;

// A table from namespace to Ledger, for those that have a quota or a LimitRange.
Table ledgers_of(Future *future);

// What one of the workload's pods takes from the account.
long double ledger_pod_cost(Arena *arena, const Ledger *ledger, const Account *account,
                            const Object *workload);

// Whether the amount is above the account's limit.
bool account_exceeds(const Account *account, long double amount);

Text account_format(Arena *arena, const Account *account, long double amount);

// The pods that the workload will keep: where the release leaves their number out, as many as now.
int64_t change_replicas(const Change *change);

// Whether it makes a workload, or changes the number of its pods.
bool change_rescales(const Change *change);
