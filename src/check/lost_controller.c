#include "check/lost_controller.h"

#include "check/future.h"
#include "check/grants.h"
#include "kube/pod.h"

// One that the control plane does not remove by itself.
static Text foreign_finalizer(const Object *object) {
    const Value *finalizers = value_at(object->value, "metadata.finalizers");
    for (size_t index = 0; index < value_length(finalizers); index++) {
        Text name = value_text(finalizers->items[index]);
        if (!text_contains(name, TEXT("kubernetes.io/")) &&
            !text_contains(name, TEXT("apiextensions.k8s.io")) &&
            !text_among(name, "kubernetes orphan foregroundDeletion")) {
            return name;
        }
    }
    return TEXT("");
}

static bool may_update(Future *future, const Table *accounts, const Object *workload, ObjectId id) {
    const Grants *grants = object_table_get(accounts, pod_account(workload));
    Text resource = future_resource(future, id);
    return grants_allow(grants, TEXT("update"), id.group, resource, id.namespace) ||
           grants_allow(grants, TEXT("patch"), id.group, resource, id.namespace);
}

// The departing workload that could remove the finalizer, where no remaining one can. Its rights tell; where
// they are not in the release, that the kind's definition leaves with it.
static const Object *lost_controller(Future *future, const Table *before, const Table *after, ObjectId id) {
    const Facts *facts = future->facts;
    const Object *entitled = NULL;
    const Object *departing = NULL;
    bool any_stays = false;
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!object_id_is(change->id, "Deployment.apps StatefulSet.apps DaemonSet.apps")) {
            continue;
        }
        if (change->wanted && may_update(future, after, change->wanted, id)) {
            return NULL;
        }
        any_stays = any_stays || change->wanted;
        if (change->action == ACTION_DELETE) {
            departing = change->previous;
            entitled = may_update(future, before, departing, id) ? departing : entitled;
        }
    }
    bool was_ours = release_find_definition(facts->old_release, id.group, id.kind) != NULL;
    return entitled ? entitled : was_ours && !any_stays ? departing : NULL;
}

void lost_controller_check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Table kinds = {.arena = scratch};
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        Text finalizer =
            change->action == ACTION_DELETE ? foreign_finalizer(change_before(change)) : TEXT("");
        if (!finalizer.length || !table_add(&kinds, change->id.kind)) {
            continue;
        }
        Table before = grants_of(scratch, facts->old_release);
        Table after = grants_of(scratch, facts->new_release);
        const Object *controller = lost_controller(future, &before, &after, change->id);
        if (controller) {
            Finding *finding = findings_add_about(
                findings, "stuck-finalizer", SEVERITY_WARNING, change->previous, NULL,
                "may never go: it has the finalizer %.*s, and its controller, %s, is deleted with it",
                TEXT_ARG(finalizer), object_id_describe(scratch, controller->id).data);
            finding_set_fix(finding, "remove the %.*s first, and the controller in a later upgrade",
                            TEXT_ARG(change->id.kind));
        }
    }
}
