// Finds objects that have to give something up before another can have it.
#include "rollout/stages.h"

#include "kube/pod.h"
#include "value/path.h"

#include <inttypes.h>

static void add_ports(Arena *arena, Texts *held, const Value *root, const char *ports, const char *field,
                      const char *what) {
    Values found = value_select(arena, root, ports);
    for (size_t index = 0; index < found.count; index++) {
        int64_t port = value_integer_at(found.items[index], field, 0);
        if (port) {
            VECTOR_PUSH(arena, held, text_format(arena, "%s %" PRId64, what, port));
        }
    }
}

static void add_routes(Arena *arena, Texts *held, const Value *ingress) {
    const Value *rules = value_at(ingress, "spec.rules");
    for (size_t index = 0; index < value_length(rules); index++) {
        Values paths = value_select(arena, rules->items[index], "http.paths[*].path");
        for (size_t position = 0; position < paths.count; position++) {
            VECTOR_PUSH(arena, held,
                        text_format(arena, "the route %.*s%.*s",
                                    TEXT_ARG(value_text_at(rules->items[index], "host")),
                                    TEXT_ARG(value_text(paths.items[position]))));
        }
    }
}

// A volume that attaches to one node only would keep a new pod on another node from starting.
static void add_claims(Arena *arena, const Plan *plan, Texts *held, const Object *object) {
    Values names = value_select(arena, pod_spec(object), "volumes[*].persistentVolumeClaim.claimName");
    for (size_t index = 0; index < names.count; index++) {
        ObjectId id =
            OBJECT_ID("", "PersistentVolumeClaim", object->id.namespace, value_text(names.items[index]));
        const Object *claim = snapshot_get(plan->cluster, id);
        const Value *modes = claim ? value_at(claim->value, "spec.accessModes") : NULL;
        if (value_length(modes) == 1 &&
            text_starts_with(value_text(modes->items[0]), TEXT("ReadWriteOnce"))) {
            VECTOR_PUSH(arena, held, object_id_describe(arena, id));
        }
    }
}

// What only one object can have at a time, in words.
static Texts holdings(Arena *arena, const Plan *plan, const Object *object) {
    Texts held = {0};
    if (object_is(object, "Service")) {
        Text address = value_text_at(object->value, "spec.clusterIP");
        add_ports(arena, &held, object->value, "spec.ports[*]", "nodePort", "node port");
        add_ports(arena, &held, object->value, "spec", "healthCheckNodePort", "node port");
        if (address.length && !text_is(address, "None")) {
            VECTOR_PUSH(arena, &held, text_format(arena, "the address %.*s", TEXT_ARG(address)));
        }
    } else if (object_is(object, "Ingress.networking.k8s.io")) {
        add_routes(arena, &held, object->value);
    } else if (object_is(object, "Deployment.apps StatefulSet.apps DaemonSet.apps Pod")) {
        const Value *spec = pod_spec(object);
        add_ports(arena, &held, spec, "containers[*].ports[*]",
                  value_true_at(spec, "hostNetwork") ? "containerPort" : "hostPort", "host port");
        add_claims(arena, plan, &held, object);
    }
    return held;
}

static void note_given_up(Arena *arena, const Plan *plan, Table *given_up, Task *task) {
    const Change *change = &task->change;
    Texts held = holdings(arena, plan, change->live);
    Object after = {change->id, change->live->api_version, (Value *)change->result};
    Texts kept = holdings(arena, plan, change->wanted ? &after : NULL);
    for (size_t index = 0; index < held.count; index++) {
        if (!texts_contain(&kept, held.items[index])) {
            table_put(given_up, held.items[index], task);
        }
    }
}

static void claim_holdings(Arena *arena, const Plan *plan, const Table *given_up, Task *task) {
    Texts needed = holdings(arena, plan, task->change.wanted);
    for (size_t index = 0; index < needed.count; index++) {
        Task *holder = table_get(given_up, needed.items[index]);
        if (holder && holder != task) {
            VECTOR_PUSH(plan->arena, &task->awaits, holder);
            holder->leaves_first = !holder->change.wanted;
            holder->change.note =
                text_format(plan->arena, "it goes first, because %s needs %s",
                            object_id_describe(arena, task->change.id).data, needed.items[index].data);
        }
    }
}

void find_holders(Plan *plan) {
    SCRATCH(scratch);
    for (size_t index = 0; index < plan->parts.count; index++) {
        const Tasks *tasks = &plan->parts.items[index]->tasks;
        Table given_up = {.arena = scratch};
        for (size_t position = 0; position < tasks->count; position++) {
            Task *task = tasks->items[position];
            if (task->change.live && (change_writes(&task->change) || change_deletes(&task->change))) {
                note_given_up(scratch, plan, &given_up, task);
            }
        }
        for (size_t position = 0; given_up.count && position < tasks->count; position++) {
            if (change_writes(&tasks->items[position]->change)) {
                claim_holdings(scratch, plan, &given_up, tasks->items[position]);
            }
        }
    }
}
