// The node rollouts of Cluster API.
#include "explain/board/subject.h"

#include "kube/fleet.h"

// A machine's bar runs from its creation to its node, or from its deletion to now.
static void add_machine(Canvas *canvas, Subject *subject, const Machine *machine) {
    const Value *value = machine->object->value;
    Span span = {.id = machine->object->id,
                 .start = canvas->snapshot->time - machine->since,
                 .standing = machine->is_stuck ? STANDING_FAILING : STANDING_ROLLING};
    if (machine->state == MACHINE_DELETING) {
        span.id.kind = TEXT("Deleting");
    } else if (machine->state == MACHINE_READY) {
        Milliseconds joined =
            time_parse(value_text_at(machine_node_condition(machine->object), "lastTransitionTime"));
        span.start = time_parse(value_text_at(value, "metadata.creationTimestamp"));
        span.end = joined > span.start ? joined : span.start;
        span.standing = STANDING_DONE;
    }
    if (machine->state != MACHINE_READY || machine->is_current) {
        subject_add_span(canvas, subject, span);
    }
}

static void add_cluster(Canvas *canvas, const Fleet *fleet) {
    static const char *const verdicts[] = {[HEALTH_READY] = "Finished",
                                           [HEALTH_HELD] = "Waiting",
                                           [HEALTH_PROGRESSING] = "Rolling",
                                           [HEALTH_FAILED] = "Failed"};
    Arena *arena = canvas->arena;
    Subject *subject = subject_add(canvas, "cluster", TEXT("cluster"), fleet->namespace, fleet->name);
    Health health = fleet_health(arena, fleet);
    FleetProgress progress = fleet_progress(fleet);
    subject_judge(subject, standing_of(health.state), verdicts[health.state], health.detail);
    subject->is_upgrading = health.state == HEALTH_PROGRESSING;
    subject->done = (size_t)progress.done;
    subject->total = (size_t)progress.total;
    subject->unit = "machine";
    subject->asked = fleet_objects(arena, fleet);
    Texts versions = {0};
    for (size_t index = 0; index < fleet->pools.count; index++) {
        const Pool *pool = fleet->pools.items[index];
        if (!texts_contain(&versions, pool_version(pool->object))) {
            VECTOR_PUSH(arena, &versions, pool_version(pool->object));
        }
        for (size_t machine = 0; machine < pool->machines.count; machine++) {
            add_machine(canvas, subject, &pool->machines.items[machine]);
        }
    }
    subject->version = text_or(pool_version(fleet->cluster), text_join(arena, &versions, TEXT(", ")));
    for (size_t index = 0; index < subject->asked.count; index++) {
        object_table_put(&canvas->claimed, subject->asked.items[index], subject);
    }
    const Value *described = fleet_to_value(arena, fleet);
    value_set(arena, subject->more, "secondsLeft", value_at(described, "secondsLeft"));
    value_set(arena, subject->detail, "pools", value_at(described, "pools"));
}

void board_add_clusters(Canvas *canvas) {
    const BoardQuery *query = canvas->query;
    ObjectIds scopes = fleet_scopes(canvas->arena, canvas->snapshot, query->namespace);
    for (size_t index = 0; index < scopes.count; index++) {
        canvas_presence(canvas, scopes.items[index]);
    }
    Fleets fleets = fleets_of(canvas->arena, canvas->snapshot, query->namespace, query->stuck_after);
    for (size_t index = 0; index < fleets.count; index++) {
        add_cluster(canvas, fleets.items[index]);
    }
}
