#include "rollout/scaling.h"

#include "kube/managed_fields.h"

#define SCALERS "HorizontalPodAutoscaler.autoscaling ScaledObject.keda.sh"
#define AUTOSCALING_MANAGER "kube-controller-manager"

struct Scalers {
    const Plan *plan;
    Table scaled; // by kind, namespace and name
    Table abandoned;
};

static void add_target(Table *targets, const Object *scaler) {
    const Value *target = value_at(scaler->value, "spec.scaleTargetRef");
    ObjectId id = {.kind = text_or(value_text_at(target, "kind"), TEXT("Deployment")),
                   .namespace = scaler->id.namespace,
                   .name = value_text_at(target, "name")};
    object_table_put(targets, id, targets);
}

static ObjectId live_scalers(Text namespace) {
    return OBJECT_ID("autoscaling", "HorizontalPodAutoscaler", namespace, TEXT(""));
}

Scalers *scaling_find(Arena *arena, const Plan *plan) {
    Scalers *scalers = ARENA_NEW(arena, Scalers);
    *scalers = (Scalers){plan, {.arena = arena}, {.arena = arena}};
    for (size_t index = 0; index < plan->parts.count; index++) {
        const Tasks *tasks = &plan->parts.items[index]->tasks;
        for (size_t position = 0; position < tasks->count; position++) {
            const Change *change = &tasks->items[position]->change;
            if (object_id_is(change->id, SCALERS)) {
                add_target(change->wanted ? &scalers->scaled : &scalers->abandoned, change_object(change));
            }
        }
    }
    Objects live = snapshot_list(arena, plan->cluster, live_scalers(TEXT("")));
    for (size_t index = 0; index < live.count; index++) {
        if (!plan_find(plan, live.items[index]->id)) {
            add_target(&scalers->scaled, live.items[index]);
        }
    }
    return scalers;
}

// The manager that has set the count through the scale subresource, unless that was a person.
static Text scaling_manager(const Value *live) {
    const Value *entries = value_at(live, "metadata.managedFields");
    for (size_t index = 0; index < value_length(entries); index++) {
        Text manager = value_text_at(entries->items[index], "manager");
        if (text_is(value_text_at(entries->items[index], "subresource"), "scale") &&
            !managed_fields_by_hand(manager)) {
            return manager;
        }
    }
    return TEXT("");
}

static bool is_scaled(const Scalers *scalers, const Change *change, Text manager) {
    ObjectId id = change->id;
    id.group = TEXT("");
    if (object_table_get(&scalers->scaled, id)) {
        return true;
    }
    bool all_known = snapshot_presence(scalers->plan->cluster, live_scalers(id.namespace)) == PRESENCE_ABSENT;
    return manager.length && !object_table_get(&scalers->abandoned, id) &&
           !(all_known && text_is(manager, AUTOSCALING_MANAGER));
}

void scaling_leave_count(const Scalers *scalers, Task *task) {
    Change *change = &task->change;
    Value *live = value_at(change->live->value, "spec.replicas");
    Value *spec = value_at(change->body, "spec");
    const Value *wanted = value_at(spec, "replicas");
    Text manager = scaling_manager(change->live->value);
    if (!live || !value_is(spec, VALUE_MAP) || !is_scaled(scalers, change, manager)) {
        return;
    }
    // A count of zero turns a HorizontalPodAutoscaler off, so that is the release's to set and to lift.
    const Value *previous = change->previous ? value_at(change->previous->value, "spec.replicas") : NULL;
    if (wanted && !value_equal(wanted, previous) &&
        (!value_integer(wanted, 1) || !value_integer(previous, 1))) {
        return;
    }
    // Its last holder cannot let go of the count without resetting it.
    if (manager.length) {
        value_remove(spec, TEXT("replicas"));
    } else {
        value_set(scalers->plan->arena, spec, "replicas", live);
    }
}

FieldDrifts scaling_without_drift(FieldDrifts drifts) {
    size_t kept = 0;
    for (size_t index = 0; index < drifts.count; index++) {
        FieldDrift drift = drifts.items[index];
        if (!text_is(drift.path, "spec.replicas") || !text_is(drift.manager, AUTOSCALING_MANAGER)) {
            drifts.items[kept++] = drift;
        }
    }
    drifts.count = kept;
    return drifts;
}
