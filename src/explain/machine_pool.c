// Clusters, control planes and MachineDeployments.
#include "explain/machines.h"

#include "explain/phrases.h"

#include <inttypes.h>

#define RULE "node-rollout"

// A controller that is at work sees a change well within this time.
#define USUAL_PICKUP SECONDS(15)

const Fleets *inquiry_fleets(Inquiry *inquiry, Text namespace) {
    Text key = text_format(inquiry->arena, "fleets of %.*s", TEXT_ARG(namespace));
    Fleets *fleets = table_get(&inquiry->indexes, key);
    if (!fleets) {
        ObjectIds scopes = fleet_scopes(inquiry->arena, inquiry->snapshot, namespace);
        for (size_t index = 0; index < scopes.count; index++) {
            inquiry_knows_all(inquiry, scopes.items[index]);
        }
        fleets = ARENA_NEW(inquiry->arena, Fleets);
        *fleets = fleets_of(inquiry->arena, inquiry->snapshot, namespace, inquiry->question->stuck_after);
        table_put(&inquiry->indexes, key, fleets);
    }
    return fleets;
}

bool fleet_speaks_for(Inquiry *inquiry, const Object *object) {
    ObjectId owner = object_id_from_value(object_controller(object->value));
    owner.namespace = object->id.namespace;
    return text_ends_with(object->id.group, TEXT(CLUSTER_API)) && !object_is(object, KIND_MACHINE) &&
           (is_pool(owner) || object_id_is(owner, KIND_MACHINE)) && inquiry_get(inquiry, owner);
}

void explain_under_way(Inquiry *inquiry, ObjectId id, Text detail) {
    Blame blame = {"not-ready", OUTLOOK_UNKNOWN,
                   inquiry_format(inquiry, "%s rolls", inquiry_name(inquiry, id)), .benign = true};
    Finding *finding = inquiry_blame(inquiry, blame, "%s is rolling out: %s", inquiry_name(inquiry, id),
                                     inquiry_quote(inquiry, detail));
    finding_set_fix(finding, "follow it with: refit nodes status --watch -n %s",
                    text_shell_word(inquiry->arena, id.namespace).data);
}

static bool is_early(Inquiry *inquiry, const Object *object, Milliseconds usual) {
    Milliseconds given = inquiry->question->stuck_after;
    return spec_age(inquiry, object) < (given && given < usual ? given : usual);
}

// The conditions keep up where the controller has seen the change and failed at it.
static bool is_unseen(const Object *object) {
    const Value *condition = cluster_api_condition(object, "Available");
    int64_t observed = value_integer_at(object->value, "status.observedGeneration", 0);
    int64_t generation = value_integer_at(object->value, "metadata.generation", 0);
    return observed < generation && value_integer_at(condition, "observedGeneration", 0) < generation;
}

static void blame_controller(Inquiry *inquiry, const Object *object, const char *fault) {
    if (is_control_plane(object->id) && !text_is(object->id.kind, "KubeadmControlPlane")) {
        explain_silent_controller(inquiry, object, fault);
        return;
    }
    const char *stem = is_control_plane(object->id) ? "capi-kubeadm-control-plane" : "capi";
    Text namespace = text_of(inquiry_format(inquiry, "%s-system", stem));
    Objects pods = inquiry_list(inquiry, SCOPE("", "Pod", namespace));
    const char *name = inquiry_name(inquiry, object->id);
    if (pods.count && explain_controller(inquiry, pods.items[0],
                                         inquiry_format(inquiry, "so %s is not reconciled", name))) {
        return;
    }
    bool is_fresh = is_early(inquiry, object, USUAL_PICKUP);
    Blame blame = {"controller-stalled", is_fresh ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN, .mild = is_fresh};
    Finding *finding = inquiry_blame(inquiry, blame, "%s has not been picked up by %s-controller-manager: %s",
                                     name, stem, fault);
    if (pods.count) {
        finding_add_evidence(finding, "its controller is %s", inquiry_name(inquiry, pods.items[0]->id));
    }
    finding_add_evidence(finding, "it asks for %s", inquiry_quote(inquiry, pool_version(object)));
    finding_set_fix(
        finding,
        "read the controller's log, and restart it if it hangs; the rollout then goes on by itself:\n"
        "kubectl logs deployment/%s-controller-manager -n %s\nkubectl rollout restart deployment/%s-controller-manager -n %s",
        stem, namespace.data, stem, namespace.data);
}

static bool explain_unseen(Inquiry *inquiry, const Object *object) {
    if (!is_unseen(object)) {
        return false;
    }
    blame_controller(inquiry, object,
                     inquiry_format(inquiry, "generation is %" PRId64 ", observedGeneration %" PRId64,
                                    value_integer_at(object->value, "metadata.generation", 0),
                                    value_integer_at(object->value, "status.observedGeneration", 0)));
    return true;
}

static void blame_pause(Inquiry *inquiry, const Object *paused, const Pool *pool) {
    bool is_pending = pool && pool->done < pool->machines.count;
    const char *state = "";
    if (pool) {
        state = inquiry_format(
            inquiry, is_pending ? ", with machines that do not yet run %s" : " at %s, with no change pending",
            inquiry_quote(inquiry, pool_version(pool->object)));
    }
    const char *name = inquiry_name(inquiry, paused->id);
    Finding *finding = inquiry_blame(inquiry, (Blame){RULE, OUTLOOK_OPEN, name, .mild = !is_pending},
                                     "%s is paused%s", name, state);
    const char *argument = inquiry_argument(inquiry, paused->id);
    if (value_true_at(paused->value, "spec.paused")) {
        finding_set_fix(
            finding, "when it is to go on: kubectl patch %s --type=merge -p '{\"spec\":{\"paused\":false}}'",
            argument);
    } else {
        finding_set_fix(finding, "when it is to go on: kubectl annotate %s " CLUSTER_API "/paused-",
                        argument);
    }
}

static bool explain_template(Inquiry *inquiry, const Object *pool, ObjectId template) {
    Text said = value_text_at(cluster_api_condition(pool, "ScalingUp"), "message");
    bool is_said = has_phrase(said, inquiry_format(inquiry, "%.*s does not exist", TEXT_ARG(template.kind)));
    if (!template.name.length || inquiry_get(inquiry, template) ||
        !(is_said || inquiry_lacks(inquiry, template))) {
        return false;
    }
    Finding *finding = inquiry_blame(inquiry, (Blame){RULE, OUTLOOK_OPEN},
                                     "%s can make no machine: its template, %s, does not exist",
                                     inquiry_name(inquiry, pool->id), inquiry_name(inquiry, template));
    if (is_said) {
        finding_add_evidence(finding, "%s", inquiry_quote(inquiry, said));
    }
    finding_set_fix(
        finding,
        "create the template, or point the pool at one that exists; the controller notices at its next retry, "
        "which may take minutes");
    return true;
}

// Preflight checks speak on the MachineSet that they hold back, and nowhere else.
static bool explain_preflight(Inquiry *inquiry, const Fleet *fleet, const Pool *pool) {
    const Pool *first = fleet->pools.items[0];
    Text served = is_control_plane(first->object->id) ? pool_version(first->object) : TEXT("");
    bool is_ahead = served.length && version_minor(pool_version(pool->object)) > version_minor(served);
    Text said = {0};
    for (size_t index = 0; !said.length && index < pool->sets.count; index++) {
        said = value_text_at(cluster_api_condition(pool->sets.items[index], "ScalingUp"), "message");
        said = has_phrase(said, "is blocked") ? said : TEXT("");
    }
    // It is the control plane's turn, and that has its own finding if it sticks.
    if (!is_ahead &&
        (!said.length || (first != pool && pool_health(inquiry->arena, first).state != HEALTH_READY))) {
        return false;
    }
    const char *name = inquiry_name(inquiry, pool->object->id);
    Blame blame = {RULE, is_ahead ? OUTLOOK_FINAL : OUTLOOK_OPEN,
                   .mild = !is_ahead && is_early(inquiry, pool->object, pool->patience)};
    Finding *finding =
        is_ahead
            ? inquiry_blame(inquiry, blame,
                            "%s is blocked by version skew: it asks for %s, and the control plane is at %s",
                            name, inquiry_quote(inquiry, pool_version(pool->object)),
                            inquiry_quote(inquiry, served))
            : inquiry_blame(inquiry, blame, "%s may make no machine: a preflight check fails", name);
    Text line;
    while (text_next(&said, '\n', &line)) {
        finding_add_evidence(finding, "%s", inquiry_quote(inquiry, line));
    }
    finding_set_fix(finding, "%s",
                    is_ahead ? "upgrade the control plane first; the workers then go on by themselves"
                             : "mend what the check names");
    return true;
}

static Milliseconds quiet_time(Inquiry *inquiry, const Pool *pool) {
    Milliseconds quiet = spec_age(inquiry, pool->object);
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        Milliseconds since = machine->state == MACHINE_READY ? machine->since - pool->usual : 0;
        quiet = since < quiet ? since : quiet;
    }
    for (size_t index = 0; index < pool->sets.count; index++) {
        Milliseconds age = inquiry_age(inquiry, pool->sets.items[index]->value, "metadata.creationTimestamp");
        quiet = age < quiet ? age : quiet;
    }
    return quiet;
}

// No machine is on its way in or out, and yet the pool is not done.
static void explain_standstill(Inquiry *inquiry, const Pool *pool, Health health) {
    Milliseconds quiet = quiet_time(inquiry, pool);
    if (quiet < pool->patience || !pool_template(pool->object).name.length) {
        explain_under_way(inquiry, pool->object->id, health.detail);
        return;
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){RULE, OUTLOOK_OPEN}, "%s has replaced no machine for %s: %s",
                      inquiry_name(inquiry, pool->object->id), inquiry_duration(inquiry, quiet),
                      inquiry_quote(inquiry, health.detail));
    static const char *const telling[] = {"ScalingUp", "ScalingDown", "EtcdClusterHealthy",
                                          "ControlPlaneComponentsHealthy", "MachinesCreated"};
    for (size_t index = 0; index < COUNT_OF(telling); index++) {
        Text said = value_text_at(cluster_api_condition(pool->object, telling[index]), "message");
        if (said.length) {
            finding_add_evidence(finding, "%s: %s", telling[index], inquiry_quote(inquiry, said));
        }
    }
    finding_set_fix(finding, "read the log of its controller, and: kubectl describe %s",
                    inquiry_argument(inquiry, pool->object->id));
}

void explain_pool(Inquiry *inquiry, const Object *object) {
    Fleet *fleet = NULL;
    const Pool *pool = fleets_find_pool(inquiry_fleets(inquiry, object->id.namespace), object->id, &fleet);
    Health health = pool ? pool_health(inquiry->arena, pool) : (Health){0};
    if (!pool || health.state == HEALTH_READY) {
        return;
    }
    if (pool->is_paused) {
        blame_pause(inquiry, cluster_api_is_paused(object) ? object : fleet->cluster, pool);
        return;
    }
    if (health.state == HEALTH_HELD || explain_template(inquiry, object, pool_template(object)) ||
        explain_template(inquiry, object, pool_bootstrap_template(object))) {
        return;
    }
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        if (machine->state != MACHINE_READY) {
            inquiry_follow(inquiry, machine->object);
        }
    }
    if (!causes_are_known(inquiry_found(inquiry)) && !explain_unseen(inquiry, object) &&
        !explain_preflight(inquiry, fleet, pool)) {
        explain_standstill(inquiry, pool, health);
    }
}

static void explain_topology(Inquiry *inquiry, const Fleet *fleet) {
    Health health = fleet_health(inquiry->arena, fleet);
    const Value *reconciled = cluster_api_condition(fleet->cluster, "TopologyReconciled");
    if (health.state != HEALTH_PROGRESSING || explain_unseen(inquiry, fleet->cluster)) {
        return;
    }
    Text reason = value_text_at(reconciled, "reason");
    // Since Cluster API 1.12 every upgrade has one reason, and only the message tells what holds it.
    if (!has_phrase(reason, "Failed|Hook|Deferred|Blocking") &&
        !has_phrase(value_text_at(reconciled, "message"), "are blocking|deferred using")) {
        explain_under_way(inquiry, fleet->cluster->id, health.detail);
        return;
    }
    Finding *finding = inquiry_blame(
        inquiry, (Blame){RULE, OUTLOOK_OPEN}, "%s does not pass its version on to its pools: %s",
        inquiry_name(inquiry, fleet->cluster->id), inquiry_quote(inquiry, reason));
    finding_add_evidence(finding, "%s", inquiry_quote_at(inquiry, reconciled, "message"));
    finding_set_fix(
        finding,
        "mend its ClusterClass or variables, or release the hook or annotation that holds the upgrade");
}

void explain_cluster(Inquiry *inquiry, const Object *cluster) {
    const Fleet *fleet =
        fleets_find(inquiry_fleets(inquiry, cluster->id.namespace), cluster->id.namespace, cluster->id.name);
    if (!fleet || (!fleet->pools.count && !pool_version(cluster).length)) {
        explain_resource(inquiry, cluster);
        return;
    }
    if (cluster_api_is_paused(cluster)) {
        const Pool *pending = NULL;
        for (size_t index = 0; !pending && index < fleet->pools.count; index++) {
            pending = fleet->pools.items[index]->done < fleet->pools.items[index]->machines.count
                          ? fleet->pools.items[index]
                          : NULL;
        }
        blame_pause(inquiry, cluster, pending);
        return;
    }
    for (size_t index = 0; index < fleet->pools.count; index++) {
        inquiry_follow(inquiry, fleet->pools.items[index]->object);
    }
    if (!inquiry_found(inquiry).count && pool_version(cluster).length) {
        explain_topology(inquiry, fleet);
    }
}
