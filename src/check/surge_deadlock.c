#include "check/ledger.h"
#include "check/surge.h"

#include "kube/pod.h"
#include "value/path.h"

#define RULE "surge-deadlock"

static Finding *report(const Change *change, Severity severity, const Value *node, Text reason,
                       Findings *findings) {
    Finding *finding =
        findings_add_about(findings, RULE, severity, change->wanted, node,
                           "%s roll: no old pod may stop before a new one is ready, and %.*s",
                           severity == SEVERITY_ERROR ? "cannot" : "may not", TEXT_ARG(reason));
    finding_set_fix(finding,
                    "let an old pod go first: set %s.rollingUpdate to {maxSurge: 0, maxUnavailable: 1}",
                    object_is(change->wanted, "DaemonSet.apps") ? "updateStrategy" : "strategy");
    return finding;
}

static Objects known_nodes(Future *future, bool *are_all) {
    ObjectId scope = OBJECT_ID("", "Node", TEXT(""), TEXT(""));
    *are_all = snapshot_presence(future->facts->cluster, scope) == PRESENCE_ABSENT;
    return snapshot_list(future->arena, future->facts->cluster, scope);
}

// ReadWriteOnce is per node, and binds only storage that has to be attached.
static bool may_be_attached_elsewhere(Future *future, const Change *change, ObjectId claim_id) {
    const Snapshot *cluster = future->facts->cluster;
    const Value *spec = pod_spec(change->wanted);
    bool are_all = false;
    Objects nodes = known_nodes(future, &are_all);
    if ((are_all && nodes.count <= 1) || value_at(spec, "nodeName") ||
        value_at(spec, "affinity.podAffinity") ||
        value_get(value_at(spec, "nodeSelector"), TEXT("kubernetes.io/hostname"))) {
        return false;
    }
    const Object *claim = snapshot_get(cluster, claim_id);
    Text name = claim ? value_text_at(claim->value, "spec.volumeName") : TEXT("");
    const Object *volume = snapshot_get(cluster, OBJECT_ID("", "PersistentVolume", TEXT(""), name));
    const Value *source = volume ? value_at(volume->value, "spec") : NULL;
    return !value_at(source, "hostPath") && !value_at(source, "local") && !value_at(source, "nfs");
}

static bool check_claims(Future *future, const Change *change, Findings *findings) {
    Values names =
        value_select(future->arena, pod_spec(change->wanted), "volumes[*].persistentVolumeClaim.claimName");
    const Value *old_volumes = value_at(pod_spec(change_before(change)), "volumes");
    for (size_t index = 0; index < names.count; index++) {
        ObjectId id =
            OBJECT_ID("", "PersistentVolumeClaim", change->id.namespace, value_text(names.items[index]));
        const Object *claim = future_get(future, id);
        const Value *modes = claim ? value_at(claim->value, "spec.accessModes") : NULL;
        if (value_length(modes) != 1 ||
            !value_find_item(old_volumes, "persistentVolumeClaim.claimName", id.name)) {
            continue;
        }
        bool is_exclusive = value_has_text(modes, TEXT("ReadWriteOncePod"));
        if (is_exclusive ||
            (value_has_text(modes, TEXT("ReadWriteOnce")) && object_is(change->wanted, "Deployment.apps") &&
             may_be_attached_elsewhere(future, change, id))) {
            Text reason = text_format(future->arena, "both need the claim %.*s, which only one %s can use",
                                      TEXT_ARG(id.name), is_exclusive ? "pod" : "node");
            report(change, is_exclusive ? SEVERITY_ERROR : SEVERITY_WARNING, names.items[index], reason,
                   findings);
            return true;
        }
    }
    return false;
}

static bool check_quota(Future *future, const Ledger *ledger, const Change *change, Findings *findings) {
    Arena *arena = future->arena;
    for (size_t index = 0; ledger && index < ledger->accounts.count; index++) {
        const Account *account = &ledger->accounts.items[index];
        long double cost = ledger_pod_cost(arena, ledger, account, change->wanted);
        long double old_cost = ledger_pod_cost(arena, ledger, account, change_before(change));
        int64_t replicas = change_replicas(change);
        // The old pods stay, as many as are still wanted, while the other changes take effect.
        long double own_growth =
            cost * (long double)replicas - old_cost * (long double)pod_replicas(change_before(change));
        long double others = account->growth - own_growth;
        long double scaling = old_cost * (long double)(replicas - pod_replicas(change_before(change)));
        long double held = account->used + (scaling < 0 ? scaling : 0) + (others < 0 ? others : 0);
        // The last step is the hardest where the pods grow: all the new ones beside one old one.
        long double last = cost > old_cost ? (cost - old_cost) * (long double)(replicas - 1) : 0;
        bool fits_in_the_end =
            !account_exceeds(account, account->used + account->growth) || account->growth <= 0;
        if (cost > 0 && fits_in_the_end && account_exceeds(account, held + cost + last)) {
            Text reason =
                text_format(arena, "%s has no room for an extra pod: %.*s would be %s, and the limit is %s",
                            object_id_describe(arena, account->quota->id).data, TEXT_ARG(account->key),
                            account_format(arena, account, held + cost + last).data,
                            account_format(arena, account, account->hard).data);
            report(change, SEVERITY_ERROR, NULL, reason, findings);
            return true;
        }
    }
    return false;
}

// Whether the new pod cannot share a node with one of the old ones, wherever they run.
static Obstacle own_rivalry(Arena *arena, const Change *change) {
    Object node = {.value = value_new_map(arena)};
    Object old = {.id = change->id, .value = pod_template(change_before(change))};
    Value *pod = value_copy(arena, pod_template(change->wanted));
    Value *spec = value_ensure_map(arena, pod, "spec");
    value_remove(spec, TEXT("nodeName"));
    value_remove(spec, TEXT("nodeSelector"));
    value_remove(value_ensure_map(arena, spec, "affinity"), TEXT("nodeAffinity"));
    value_set_text(arena, value_ensure_map(arena, pod, "metadata.labels"), "pod-template-hash", TEXT("new"));
    Object *rivals[] = {&old};
    return placement_obstacle(arena, pod, change->id.namespace, &node, &(Objects){rivals, 1, 1});
}

// Nodes may be added, or pods moved, to make room.
static bool may_get_room(const Facts *facts, const Change *change, const Berth *berth) {
    if (value_at(berth->node->value, "spec.providerID") ||
        value_at(pod_spec(change->wanted), "priorityClassName")) {
        return true;
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *other = facts->changes.items[index];
        if (other->action != ACTION_UPDATE || !other->live || !pod_template(other->wanted)) {
            continue;
        }
        bool shrinks = pod_request(pod_spec(other->wanted), TEXT("cpu")) <
                           pod_request(pod_spec(other->live), TEXT("cpu")) ||
                       pod_request(pod_spec(other->wanted), TEXT("memory")) <
                           pod_request(pod_spec(other->live), TEXT("memory"));
        bool moves =
            berth->obstacle.kind == OBSTACLE_ROOM ? shrinks : other->restarts && !surge_is_needed(other);
        if (change_replicas(other) < pod_replicas(other->live) || (other != change && moves)) {
            return true;
        }
    }
    return false;
}

static void check_unseen_nodes(Future *future, const Change *change, Findings *findings) {
    Obstacle rivalry = own_rivalry(future->arena, change);
    if (rivalry.kind != OBSTACLE_PORT && rivalry.kind != OBSTACLE_ANTI_AFFINITY) {
        return;
    }
    const char *cause = rivalry.kind == OBSTACLE_PORT ? "a host port" : "required anti-affinity";
    const Value *spec = pod_spec(change->wanted);
    bool is_pinned =
        object_is(change->wanted, "DaemonSet.apps") ||
        (value_at(spec, "nodeName") &&
         value_equal(value_at(spec, "nodeName"), value_at(pod_spec(change_before(change)), "nodeName")));
    Text reason =
        is_pinned ? text_format(future->arena, "%s keeps the two off the node that they must share", cause)
                  : text_format(future->arena, "because of %s the new one needs a spare node: %lld in all",
                                cause, (long long)change_replicas(change) + 1);
    report(change, is_pinned ? SEVERITY_ERROR : SEVERITY_WARNING, NULL, reason, findings);
}

static void check_nodes(Future *future, const Change *change, Findings *findings) {
    bool exclusive = false;
    bool are_all = false;
    if (!surge_competes(change, &exclusive)) {
        return;
    }
    Objects nodes = known_nodes(future, &are_all);
    if (object_is(change->wanted, "DaemonSet.apps") || (!are_all && !nodes.count)) {
        if (exclusive) {
            check_unseen_nodes(future, change, findings);
        }
        return;
    }
    SCRATCH(scratch);
    Berth berth = are_all ? surge_find_berth(scratch, future->facts->cluster, change) : (Berth){0};
    if (berth.is_found || berth.unread.count || !berth.node || !berth.eligible) {
        return;
    }
    Text reason = text_format(scratch, "no node takes an extra one: %.*s %.*s", TEXT_ARG(berth.node->id.name),
                              TEXT_ARG(berth.obstacle.detail));
    Finding *finding =
        report(change, may_get_room(future->facts, change, &berth) ? SEVERITY_WARNING : SEVERITY_ERROR, NULL,
               reason, findings);
    finding_add_evidence(finding, "%zu of %zu nodes would take the pod if they were empty", berth.eligible,
                         nodes.count);
}

// Anti-affinity that turns from preferred to required leaves pods without a place, whatever the strategy.
static bool check_domains(Future *future, const Change *change, Findings *findings) {
    Object pod = {.id = change->id, .value = pod_template(change->wanted)};
    const Value *terms = surge_anti_affinity(pod.value);
    if (!terms || !change->live || surge_anti_affinity(pod_template(change->live))) {
        return false;
    }
    bool are_all = false;
    Objects nodes = known_nodes(future, &are_all);
    for (size_t index = 0; are_all && index < value_length(terms); index++) {
        Text key = value_text_at(terms->items[index], "topologyKey");
        Table domains = {.arena = future->arena};
        for (size_t node = 0; node < nodes.count; node++) {
            Text domain = value_text(value_get(value_at(nodes.items[node]->value, "metadata.labels"), key));
            if (placement_obstacle(future->arena, pod.value, pod.id.namespace, nodes.items[node], NULL)
                    .kind == OBSTACLE_NONE) {
                table_add(&domains, domain);
            }
        }
        if (domains.count && !table_get(&domains, TEXT("")) &&
            change_replicas(change) > (int64_t)domains.count &&
            affinity_term_matches(terms->items[index], pod.value, pod.id.namespace, &pod)) {
            bool may_grow = value_at(nodes.items[0]->value, "spec.providerID") != NULL;
            Finding *finding = findings_add_about(
                findings, RULE, may_grow ? SEVERITY_WARNING : SEVERITY_ERROR, change->wanted,
                terms->items[index], "now requires a %.*s of its own for each of %lld pods, and there %s %zu",
                TEXT_ARG(key), (long long)change_replicas(change), domains.count == 1 ? "is" : "are",
                domains.count);
            finding_set_fix(finding, "make the anti-affinity preferred, lower the replicas, or add nodes");
            return true;
        }
    }
    return false;
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->operation == OPERATION_STATUS) {
        return;
    }
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Table ledgers = ledgers_of(future);
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->action != ACTION_UPDATE || !change_starts_pods(change) ||
            check_domains(future, change, findings)) {
            continue;
        }
        if (surge_is_needed(change) && !surge_is_undone(facts->cluster, change) &&
            !check_claims(future, change, findings) &&
            !check_quota(future, table_get(&ledgers, change->id.namespace), change, findings)) {
            check_nodes(future, change, findings);
        }
    }
}

const Rule surge_deadlock_rule = {
    .id = RULE,
    .summary = "A rolling update needs an extra pod that cannot run.",
    .explanation =
        "With 1 to 3 replicas, the default strategy stops no old pod until a new one is ready. That never happens if "
        "the extra pod needs the old one's claim or host port, is kept off every node by anti-affinity, or fits in no "
        "quota or node. A ReadWriteOnce claim is only a warning, since both pods may land on one node; so is a lack of "
        "room where nodes may be added or pods preempted. Recreate, StatefulSets and templates that do not change are "
        "passed over.",
    .example = "A Deployment with one replica and a hostPort gets a new image, on a cluster with one node.",
    .remedy =
        "Set maxSurge: 0 with maxUnavailable: 1, or the strategy Recreate; or add quota or a node. If the rollout "
        "is stuck already, scale the old ReplicaSet down and accept the gap.",
    .check = check,
};
