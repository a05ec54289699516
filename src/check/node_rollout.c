#include "check/future.h"

#include "kube/fleet.h"
#include "kube/machine_template.h"
#include "kube/quantity.h"
#include "kube/topology.h"
#include "value/json.h"
#include "value/path.h"

#define RULE "node-rollout"

// A write to a pool, or to a Cluster with a topology.
typedef struct Move {
    Future *future;
    Findings *findings;
    const Change *change;
    const Object *pool;
    Text from; // empty for a new pool
    Text to;
    const Value *version; // the node
} Move;

static bool changes_version(const Move *move) {
    return move->from.length && move->to.length && !versions_agree(move->from, move->to);
}

static const Object *as_it_was(const Facts *facts, ObjectId id) {
    return facts->cluster ? snapshot_get(facts->cluster, id) : release_find(facts->old_release, id);
}

// Only kubeadm takes the kubelet from the image, and even there a command may install another at boot.
static bool installs_kubelet(const Move *move) {
    ObjectId bootstrap = pool_bootstrap_template(move->pool);
    const Object *holder =
        is_control_plane(move->pool->id) ? move->pool : future_get(move->future, bootstrap);
    Text kind = is_control_plane(move->pool->id) ? move->pool->id.kind : bootstrap.kind;
    if (kind.length && !text_starts_with(kind, TEXT("Kubeadm"))) {
        return true;
    }
    const char *path = holder == move->pool ? "spec.kubeadmConfigSpec.preKubeadmCommands"
                                            : "spec.template.spec.preKubeadmCommands";
    Text commands = holder ? json_text(move->future->arena, value_at(holder->value, path)) : TEXT("");
    return text_contains(commands, TEXT("install")) &&
           (text_contains(commands, TEXT("kubelet")) || text_contains(commands, TEXT("kubeadm")));
}

static void check_image(const Move *move) {
    const Object *before = change_before(move->change);
    ObjectId id = pool_template(move->pool);
    const Object *template = changes_version(move) ? future_get(move->future, id) : NULL;
    const Value *image = template ? machine_template_image(template, move->from) : NULL;
    if (!image || text_names_version(value_text(image), move->to)) {
        return;
    }
    const Object *old = as_it_was(move->future->facts, pool_template(before));
    bool is_old_version = text_names_version(value_text(image), move->from);
    if (!is_old_version &&
        (!old || !value_equal(image, machine_template_image(old, move->from)) || installs_kubelet(move))) {
        return;
    }
    Arena *arena = move->future->arena;
    Text path =
        text_without_prefix(value_path_to(arena, template->value, image), TEXT("spec.template.spec."));
    Finding *finding = findings_add_about(move->findings, RULE, SEVERITY_ERROR, move->pool, move->version,
                                          "moves to %.*s, but %s still pins the image of %.*s: %s",
                                          TEXT_ARG(move->to), object_id_describe(arena, id).data,
                                          TEXT_ARG(move->from), json_text(arena, image).data);
    finding_set_fix(
        finding,
        "refer to a new template with the new image in the same write;\n`refit nodes upgrade` makes one with --template-set %s=IMAGE",
        text_shell_word(arena, path).data);
}

static bool stands_later(const Release *release, const Object *first, const Object *second) {
    for (size_t index = 0; release->format != RELEASE_CHART && index < release->objects.count; index++) {
        if (release->objects.items[index] == first || release->objects.items[index] == second) {
            return release->objects.items[index] == second;
        }
    }
    // Helm sorts the kinds that it does not know by name.
    return text_compare(first->id.kind, second->id.kind) > 0;
}

static void check_template(const Move *move, ObjectId id, const char *path) {
    const Facts *facts = move->future->facts;
    Arena *arena = move->future->arena;
    const Value *name = value_at(value_at(move->pool->value, path), "name");
    const Change *change = future_change(move->future, id);
    if (id.name.length && future_lacks(move->future, id)) {
        Finding *finding = findings_add_about(
            move->findings, RULE, SEVERITY_ERROR, move->pool, name, "can make no machine: %s %s",
            object_id_describe(arena, id).data, change ? "is deleted by the upgrade" : "does not exist");
        finding_set_fix(finding, "add the template to the release, or correct its name");
    } else if (facts->deployer == DEPLOYER_ANY && change && change->action == ACTION_CREATE &&
               move->change->action == ACTION_UPDATE &&
               stands_later(facts->new_release, change->wanted, move->pool)) {
        Finding *finding =
            findings_add_about(move->findings, RULE, SEVERITY_WARNING, move->pool, name,
                               "is applied before its new template, %s, so its rollout may stick",
                               object_id_describe(arena, id).data);
        finding_set_fix(finding, "apply the template first, as `refit apply` does whatever the order");
    }
}

static void check_step(const Move *move) {
    int64_t from = version_minor(move->from);
    int64_t to = version_minor(move->to);
    if (!changes_version(move) || from < 0 || to < 0 || to == from || to == from + 1) {
        return;
    }
    Finding *finding = findings_add_about(
        move->findings, RULE, SEVERITY_ERROR, move->pool, move->version,
        "cannot go from %.*s to %.*s: a control plane %s", TEXT_ARG(move->from), TEXT_ARG(move->to),
        to < from ? "does not go back a minor" : "moves one minor at a time");
    if (to > from) {
        finding_set_fix(finding, "upgrade to the newest patch of v1.%lld first", (long long)from + 1);
    } else {
        finding_set_fix(finding, "keep the minor, or restore the cluster from a backup");
    }
}

static const Object *control_plane_of(Future *future, const Object *workers) {
    Text name = pool_cluster_name(workers);
    const Object *cluster =
        future_get(future, OBJECT_ID(CLUSTER_API, "Cluster", workers->id.namespace, name));
    if (cluster) {
        return future_get(future, cluster_control_plane(cluster));
    }
    Objects planes = future_list(
        future, OBJECT_ID(CONTROL_PLANES, "KubeadmControlPlane", workers->id.namespace, TEXT("")));
    for (size_t index = 0; index < planes.count; index++) {
        Text owner = pool_cluster_name(planes.items[index]);
        if (text_equal(owner, name) || (!owner.length && planes.count == 1)) {
            return planes.items[index];
        }
    }
    return NULL;
}

// `workers` is their version: before the upgrade where the control plane moves first, or else after it.
static void check_skew(const Move *move, const Object *pool, Text workers, Text served) {
    int64_t lag = version_minor(served) - version_minor(workers);
    if (version_minor(served) < 0 || version_minor(workers) < 0 ||
        (lag >= 0 && lag <= kubelet_skew(version_minor(served)))) {
        return;
    }
    Finding *finding = findings_add_about(
        move->findings, RULE, SEVERITY_ERROR, move->pool, move->version,
        "breaks the version skew policy: the workers of %.*s at %.*s would be %s the control plane at %.*s",
        TEXT_ARG(pool->id.name), TEXT_ARG(workers), lag < 0 ? "ahead of" : "too far behind",
        TEXT_ARG(served));
    finding_set_fix(finding, "%s",
                    lag < 0 ? "upgrade the control plane first"
                            : "bring these workers nearer to the control plane first");
}

static void check_workers_behind(const Move *move) {
    Objects pools = future_list(
        move->future, OBJECT_ID(CLUSTER_API, "MachineDeployment", move->pool->id.namespace, TEXT("")));
    for (size_t index = 0; changes_version(move) && index < pools.count; index++) {
        const Object *before = as_it_was(move->future->facts, pools.items[index]->id);
        const Object *plane = control_plane_of(move->future, pools.items[index]);
        if (before && plane && object_id_equal(plane->id, move->pool->id) && pool_replicas(before) &&
            version_minor(pool_version(before)) < version_minor(move->to)) {
            check_skew(move, before, pool_version(before), move->to);
        }
    }
}

static void check_strategy(const Move *move) {
    const Value *strategy = value_at(move->pool->value, pool_strategy_path(move->pool));
    if (pool_max_surge(move->pool) > 0 || !pool_replicas(move->pool)) {
        return;
    }
    if (is_control_plane(move->pool->id) && pool_replicas(move->pool) < 3) {
        Finding *finding = findings_add_about(
            move->findings, RULE, SEVERITY_ERROR, move->pool, strategy,
            "has %lld machine%s, so with maxSurge: 0 etcd would lose its quorum when the first one goes",
            (long long)pool_replicas(move->pool), text_plural((size_t)pool_replicas(move->pool)));
        finding_set_fix(
            finding,
            "scale it to 3, or allow it one extra machine (`refit nodes upgrade`: --control-plane-max-surge 1)");
    } else if (pool_max_unavailable(move->pool) <= 0 &&
               !value_text_at(strategy, "rollingUpdate.maxUnavailable").length) {
        Finding *finding =
            findings_add_about(move->findings, RULE, SEVERITY_ERROR, move->pool, strategy,
                               "can replace no machine, since maxSurge and maxUnavailable are both 0");
        finding_set_fix(finding, "set one of them to 1");
    }
}

static void check_room(const Move *move) {
    const Text key = TEXT("count/machines." CLUSTER_API);
    Objects quotas = snapshot_list(move->future->arena, move->future->facts->cluster,
                                   OBJECT_ID("", "ResourceQuota", move->pool->id.namespace, TEXT("")));
    for (size_t index = 0;
         pool_max_surge(move->pool) > 0 && !pool_max_unavailable(move->pool) && index < quotas.count;
         index++) {
        const Value *hard = value_get(value_at(quotas.items[index]->value, "spec.hard"), key);
        const Value *used = value_get(value_at(quotas.items[index]->value, "status.used"), key);
        long double most = 0;
        long double count = 0;
        if (hard && used && quantity_parse(hard, &most) && quantity_parse(used, &count) && count >= most) {
            Finding *finding = findings_add_about(
                move->findings, RULE, SEVERITY_ERROR, move->pool, move->version,
                "needs an extra machine, and %s allows no more than the %.0Lf that exist",
                object_id_describe(move->future->arena, quotas.items[index]->id).data, count);
            finding_set_fix(finding, "raise the quota, or set maxSurge: 0 with maxUnavailable: 1");
        }
    }
}

static void check_present_state(const Move *move, const Fleets *fleets) {
    Fleet *fleet = NULL;
    const Pool *pool = fleets_find_pool(fleets, move->pool->id, &fleet);
    if (!pool || !changes_version(move) || !pool->machines.count || pool->is_paused) {
        return;
    }
    Health health = pool_health(move->future->arena, pool);
    if (health.state == HEALTH_READY) {
        return;
    }
    // A control plane that goes on from half way skips a minor, or loses a member that it cannot spare.
    bool is_risky = is_control_plane(move->pool->id) && pool->done < pool->machines.count &&
                    (version_minor(move->to) > version_minor(move->from) || !pool_max_surge(move->pool));
    Finding *finding = findings_add_about(move->findings, RULE, is_risky ? SEVERITY_ERROR : SEVERITY_WARNING,
                                          move->pool, move->version, "has not settled at %.*s: %.*s",
                                          TEXT_ARG(move->from), TEXT_ARG(health.detail));
    finding_set_fix(finding, "let that rollout finish first: refit nodes status %s -n %s",
                    text_shell_word(finding->arena, fleet->name).data,
                    text_shell_word(finding->arena, fleet->namespace).data);
}

// Where a stuck rollout is allowed to go a machine short, its controller deletes an old one that works.
static void check_lost_spare(const Move *move, const Fleets *fleets) {
    Fleet *fleet = NULL;
    const Pool *pool = fleets_find_pool(fleets, move->pool->id, &fleet);
    if (!pool || pool_max_unavailable(move->pool) <= pool_max_unavailable(pool->object) ||
        changes_version(move) || !object_id_equal(pool_template(move->pool), pool_template(pool->object))) {
        return;
    }
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        if (machine->state == MACHINE_STARTING && pool->done + 1 < pool->machines.count) {
            Finding *finding =
                findings_add_about(move->findings, RULE, SEVERITY_WARNING, move->pool, move->version,
                                   "would lose a working machine at once, and keep %.*s, which has no node",
                                   TEXT_ARG(machine->object->id.name));
            finding_set_fix(finding,
                            "if that one is stuck, clear it first: refit nodes status names the cause");
            return;
        }
    }
}

// Whether the class, fed with the new topology, would choose this image again.
static bool keeps_image(const Move *move, const Value *image) {
    Arena *arena = move->future->arena;
    const Object *before = change_before(move->change);
    const Value *old = value_at(before->value, "spec.topology");
    const Value *new = value_at(move->pool->value, "spec.topology");
    Text quoted = json_text(arena, image);
    if (text_contains(json_text(arena, old), quoted)) {
        return text_contains(json_text(arena, new), quoted);
    }
    ObjectId id = topology_class(move->pool);
    const Object *class = future_get(move->future, id);
    return class && !class_follows_version(class) && !future_writes(move->future, id) &&
           object_id_equal(id, topology_class(before)) &&
           value_equal(value_at(old, "variables"), value_at(new, "variables"));
}

static void check_topology(const Move *move, const Fleets *fleets) {
    const Fleet *fleet = fleets_find(fleets, move->pool->id.namespace, move->pool->id.name);
    if (version_minor(move->to) < version_minor(move->from) ||
        !class_plans_steps(future_get(move->future, topology_class(move->pool)))) {
        check_step(move);
    }
    for (size_t index = 0; fleet && changes_version(move) && index < fleet->pools.count; index++) {
        const Object *pool = fleet->pools.items[index]->object;
        const Object *template = as_it_was(move->future->facts, pool_template(pool));
        const Value *image = template && topology_manages(move->pool, pool)
                                 ? machine_template_image(template, move->from)
                                 : NULL;
        // A field that holds just the version tells the provider what to look up.
        if (text_names_version(value_text(image), move->from) && !text_equal(value_text(image), move->from) &&
            keeps_image(move, image)) {
            Finding *finding =
                findings_add_about(move->findings, RULE, SEVERITY_ERROR, move->pool, move->version,
                                   "moves to %.*s, but would keep the image %.*s", TEXT_ARG(move->to),
                                   TEXT_ARG(value_text(image)));
            finding_set_fix(
                finding,
                "change the variable that holds it (`refit nodes upgrade`: --set-variable NAME=IMAGE), or give\n"
                "the class a patch that chooses the image by builtin.controlPlane.version and the like");
            return;
        }
    }
}

static void check_move(const Move *move, const Fleets *fleets) {
    if (!is_pool(move->pool->id)) {
        check_topology(move, fleets);
        return;
    }
    check_template(move, pool_template(move->pool), pool_template_path(move->pool));
    check_template(move, pool_bootstrap_template(move->pool), "spec.template.spec.bootstrap.configRef");
    if (!change_writes(move->change)) {
        return;
    }
    check_image(move);
    check_strategy(move);
    check_present_state(move, fleets);
    check_lost_spare(move, fleets);
    if (changes_version(move)) {
        check_room(move);
    }
    if (is_control_plane(move->pool->id)) {
        check_step(move);
        check_workers_behind(move);
    } else if (changes_version(move) || !move->from.length) {
        check_skew(move, move->pool, move->to, pool_version(control_plane_of(move->future, move->pool)));
    }
}

static void check_edit(const Change *change, Findings *findings) {
    if (change->action != ACTION_UPDATE || !change->previous || change->refusal.status ||
        !text_ends_with(change->id.group, TEXT("." CLUSTER_API)) ||
        !(text_ends_with(change->id.kind, TEXT("MachineTemplate")) ||
          text_ends_with(change->id.kind, TEXT("ConfigTemplate"))) ||
        value_equal(value_at(change->previous->value, "spec.template.spec"),
                    value_at(change->wanted->value, "spec.template.spec"))) {
        return;
    }
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted,
                           value_at(change->wanted->value, "spec.template.spec"),
                           "is edited in place, which replaces no machine, and which most providers refuse");
    finding_set_fix(finding, "give the changed template a new name, and point the pool at it");
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Fleets fleets = facts->cluster ? fleets_of(scratch, facts->cluster, TEXT(""), 0) : (Fleets){0};
    for (size_t index = 0; facts->operation != OPERATION_STATUS && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (drives_machines(change->wanted)) {
            Move move = {future,
                         findings,
                         change,
                         change->wanted,
                         pool_version(change_before(change)),
                         pool_version(change->wanted),
                         value_at(change->wanted->value, pool_version_path(change->wanted))};
            check_move(&move, &fleets);
        } else {
            check_edit(change, findings);
        }
    }
}

const Rule node_rollout_rule = {
    .id = RULE,
    .summary = "A rollout of Cluster API machines cannot work, or has stuck.",
    .explanation =
        "Beforehand: a new version whose machine template still pins the old image, a template that is missing or edited in "
        "place, a control plane that skips a minor, workers ahead of it or too far behind, a strategy that costs etcd its "
        "quorum, a quota with no room for the extra machine, or an earlier rollout that has not finished. While it runs: a "
        "pause, an error of the provider or the bootstrap, a machine that has no node after three times what its siblings "
        "took, a node with the wrong version, or a deletion that a hook, a budget or a volume holds. Providers that look "
        "the image up by version, or install the kubelet at boot, need no new template.",
    .example =
        "A MachineDeployment goes from v1.21.8 to v1.22.9, and its template still has the image ubuntu-2004-kube-v1.21.8.",
    .remedy =
        "Create the new template first, then change version and reference together, the control plane before the "
        "workers; `refit nodes upgrade` does so. For a stuck machine, mend the cause and then run `refit nodes replace`.",
    .check = check,
};
