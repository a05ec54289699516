#include "rollout/nodes.h"

#include "base/interrupt.h"
#include "kube/machine_template.h"
#include "rollout/run.h"

#define USUAL_GAP SECONDS(3)
#define READING_TIME SECONDS(30)

enum {
    MOST_REPLACEMENTS = 3
};

// The wait for the legs that roll side by side.
typedef struct Vigil {
    NodesPlan *plan;
    const Leg *legs;
    size_t count;
    Table phases;   // of each machine, as last said
    Texts replaced; // the uids of those that this run has deleted
    size_t machines;
    bool is_cut_off;
    Milliseconds moved; // when a machine last came or went
} Vigil;

static const Pool *pool_of_leg(const Fleet *fleet, const Leg *leg) {
    for (size_t index = 0; index < fleet->pools.count; index++) {
        if (object_id_equal(fleet->pools.items[index]->object->id, leg->object->id)) {
            return fleet->pools.items[index];
        }
    }
    return NULL;
}

static bool covers(const Vigil *vigil, ObjectId id) {
    for (size_t index = 0; index < vigil->count; index++) {
        if (!is_pool(vigil->legs[index].object->id) || object_id_equal(vigil->legs[index].object->id, id)) {
            return true;
        }
    }
    return false;
}

static Health leg_health(Arena *arena, const Fleet *fleet, const Leg *leg) {
    const Pool *pool = pool_of_leg(fleet, leg);
    const Object *live = is_pool(leg->object->id) ? (pool ? pool->object : NULL) : fleet->cluster;
    if (!live) {
        return (Health){.state = HEALTH_PROGRESSING, .detail = TEXT("it has been deleted")};
    }
    // The watch may not have brought our own write yet.
    if (!text_equal(pool_version(live), pool_version(leg->object)) ||
        !text_equal(pool_template(live).name, pool_template(leg->object).name)) {
        return (Health){.state = HEALTH_PROGRESSING,
                        .detail = text_format(arena, "it asks for %.*s", TEXT_ARG(pool_version(live)))};
    }
    return pool ? pool_health(arena, pool) : fleet_health(arena, fleet);
}

static void tell_phase(Run *run, Vigil *vigil, const Machine *machine, bool is_first) {
    Text name = machine->object->id.name;
    const char *said = table_get(&vigil->phases, name);
    Text phase = machine_phase(machine);
    if (said && text_is(phase, said)) {
        return;
    }
    table_put(&vigil->phases, text_copy(run->arena, name), (char *)text_string(run->arena, phase));
    vigil->moved = clock_steady();
    if (!is_first || machine->state != MACHINE_READY) {
        run_say(run, "machine %.*s (%.*s) is %.*s", TEXT_ARG(name), TEXT_ARG(machine->version),
                TEXT_ARG(phase));
    }
}

// Says whether all the legs are done.
static bool show(Run *run, Vigil *vigil, const Fleet *fleet, Milliseconds started) {
    SCRATCH(scratch);
    bool is_first = !vigil->phases.count;
    size_t machines = 0;
    for (size_t index = 0; index < fleet->pools.count; index++) {
        const Pool *pool = fleet->pools.items[index];
        for (size_t item = 0; covers(vigil, pool->object->id) && item < pool->machines.count; item++) {
            tell_phase(run, vigil, &pool->machines.items[item], is_first);
            machines++;
        }
    }
    vigil->moved = machines == vigil->machines ? vigil->moved : clock_steady();
    vigil->machines = machines;
    VECTOR(Waiting) waiting = {0};
    for (size_t index = 0; index < vigil->count; index++) {
        Health health = leg_health(scratch, fleet, &vigil->legs[index]);
        if (health.state != HEALTH_READY) {
            VECTOR_PUSH(scratch, &waiting,
                        (Waiting){vigil->legs[index].object->id, health.detail, clock_steady() - started});
        }
    }
    FleetProgress progress = fleet_progress(fleet);
    run->progress->view(run->progress, &(ProgressView){waiting.items, waiting.count, (size_t)progress.done,
                                                       (size_t)progress.total});
    return !waiting.count;
}

static bool concerns(const Vigil *vigil, const Cause *cause) {
    bool is_concerned =
        covers(vigil, cause->finding->object) || object_id_is(cause->finding->object, KIND_CLUSTER);
    for (size_t index = 0; index < cause->finding->chain.count; index++) {
        is_concerned = is_concerned || covers(vigil, cause->finding->chain.items[index]);
    }
    return is_concerned;
}

static const Machine *first_replaceable(const Vigil *vigil, const FleetView *view) {
    SCRATCH(scratch);
    const Fleet *fleet = view->fleets.items[0];
    for (size_t index = 0; index < fleet->pools.count; index++) {
        const Pool *pool = fleet->pools.items[index];
        for (size_t item = 0; covers(vigil, pool->object->id) && item < pool->machines.count; item++) {
            const Machine *machine = &pool->machines.items[item];
            bool has_failed = provider_fault(scratch, machine->object).is_terminal;
            if (!(machine->is_stuck || has_failed) ||
                texts_contain(&vigil->replaced, value_text_at(machine->object->value, "metadata.uid"))) {
                continue;
            }
            Findings refusals = {.arena = scratch};
            nodes_check_replacement(view->snapshot, pool, machine, &refusals);
            if (!refusals.count) {
                return machine;
            }
        }
    }
    return NULL;
}

static void replace(Run *run, Vigil *vigil, const Machine *machine) {
    Error error;
    VECTOR_PUSH(run->arena, &vigil->replaced,
                text_copy(run->arena, value_text_at(machine->object->value, "metadata.uid")));
    run_say(run, "replacing the stuck machine %.*s (%zu of at most %d)", TEXT_ARG(machine->object->id.name),
            vigil->replaced.count, MOST_REPLACEMENTS);
    if (!nodes_delete_machine(run->api, run->discovery, machine->object, &error)) {
        run_stop(run, text_of(error.message));
    }
}

static void give_up(Run *run, const Vigil *vigil, const FleetView *view, Text reason) {
    SCRATCH(scratch);
    for (size_t index = 0; index < view->explanation.causes.count; index++) {
        const Cause *cause = view->explanation.causes.items[index];
        if (concerns(vigil, cause)) {
            finding_from_value(run->findings, finding_to_value(scratch, cause->finding));
        }
    }
    if (!findings_count(run->findings, SEVERITY_ERROR)) {
        Finding *finding =
            findings_add_about(run->findings, "node-rollout", SEVERITY_ERROR, vigil->legs[0].object, NULL,
                               "has not finished: %.*s", TEXT_ARG(reason));
        finding_set_fix(
            finding, "it may only be slow: the same command goes on waiting, and --timeout gives it longer");
    }
    run_stop(run, reason);
}

// Says whether waiting is pointless.
static bool show_causes(Run *run, const Vigil *vigil, const FleetView *view) {
    bool is_hopeless = false;
    for (size_t index = 0; index < view->explanation.causes.count; index++) {
        const Cause *cause = view->explanation.causes.items[index];
        // Between one machine's going and the next one's coming, a pool only seems to stand still.
        bool is_passing = is_pool(cause->finding->object) && clock_steady() - vigil->moved < USUAL_GAP;
        if (concerns(vigil, cause) && cause->outlook != OUTLOOK_UNKNOWN && !is_passing) {
            // Causes whose chains start alike are shown once, and here they all start at the Cluster.
            Finding shown = *cause->finding;
            shown.chain.count = 0;
            run->progress->cause(run->progress, &shown);
            is_hopeless = is_hopeless || (cause->outlook == OUTLOOK_FINAL &&
                                          object_id_is(cause->finding->object, KIND_MACHINE));
        }
    }
    return is_hopeless;
}

static void judge(Run *run, Vigil *vigil, const FleetView *view) {
    SCRATCH(scratch);
    bool is_hopeless = show_causes(run, vigil, view);
    const Machine *stuck = vigil->plan->options->replaces_stuck ? first_replaceable(vigil, view) : NULL;
    // A controller may be about to remove the failed machine, or the watch to show that it has.
    bool is_lasting = clock_steady() - vigil->moved > SECONDS(1);
    if (stuck && vigil->replaced.count < MOST_REPLACEMENTS) {
        replace(run, vigil, stuck);
    } else if (stuck) {
        give_up(run, vigil, view,
                text_format(scratch, "%d machines were replaced, and another is stuck", MOST_REPLACEMENTS));
    } else if (is_hopeless && is_lasting) {
        give_up(run, vigil, view, TEXT("a machine has failed"));
    } else if (clock_steady() - vigil->moved > run->timeout) {
        FleetQuery query = vigil->plan->options->query;
        query.stuck_after = STUCK_AT_ONCE;
        FleetView last = fleet_view(scratch, view->snapshot, run->redactor, &query);
        give_up(run, vigil, &last,
                text_format(scratch, "no machine came or went for %s",
                            duration_format(scratch, run->timeout).data));
    }
}

static bool await_legs(Run *run, Step *step) {
    Vigil *vigil = step->context;
    SCRATCH(watches);
    const NodesPlan *plan = vigil->plan;
    FleetWatch *watch =
        fleet_watch_new(watches, run->api, run->discovery, run->redactor, plan->options->query);
    Milliseconds started = vigil->moved = clock_steady();
    bool is_done = false;
    while (!is_done && !run->stopped) {
        SCRATCH(scratch);
        FleetView view = fleet_watch_next(scratch, watch);
        if (view.is_stale && !vigil->is_cut_off) {
            run_say(run, "the management cluster is out of reach; still trying");
        }
        vigil->is_cut_off = view.is_stale;
        if (interrupt_requested()) {
            run_stop(run, TEXT("interrupted"));
        } else if (view.is_whole && !view.is_stale && view.fleets.count) {
            is_done = show(run, vigil, view.fleets.items[0], started);
            if (!is_done) {
                judge(run, vigil, &view);
            }
        } else if (clock_steady() - vigil->moved > run->timeout + READING_TIME) {
            give_up(run, vigil, &view, TEXT("its machines cannot be read"));
        }
    }
    run->progress->view(run->progress, &(ProgressView){0});
    return is_done;
}

// Templates first, all of them: a pool may use one that an earlier leg brings.
static Step *add_stage(NodesPlan *plan, Steps *steps, Step *earlier, size_t first, size_t end) {
    Vigil *vigil = ARENA_NEW(plan->arena, Vigil);
    *vigil = (Vigil){.plan = plan,
                     .legs = &plan->legs.items[first],
                     .count = end - first,
                     .phases = {.arena = plan->arena}};
    for (size_t index = first; index < end; index++) {
        Task *template = plan->legs.items[index].template;
        earlier = template ? steps_append(steps, earlier, STEP_WRITE, template) : earlier;
    }
    for (size_t index = first; index < end; index++) {
        Task *patch = plan->legs.items[index].patch;
        earlier = patch ? steps_append(steps, earlier, STEP_WRITE, patch) : earlier;
    }
    Step *wait = steps_add_call(steps, await_legs, vigil);
    steps_link(steps, earlier, wait, BOND_NEED);
    return wait;
}

bool nodes_run(NodesPlan *plan, Progress *progress, Text *reason) {
    Steps steps = {.arena = plan->arena};
    size_t workers = plan->legs.count > 1 && is_control_plane(plan->legs.items[0].object->id) ? 1 : 0;
    add_stage(plan, &steps, workers ? add_stage(plan, &steps, NULL, 0, workers) : NULL, workers,
              plan->legs.count);
    steps_sort(&steps);
    Run run = {.arena = plan->arena,
               .api = plan->api,
               .discovery = plan->discovery,
               .live = snapshot_new(plan->arena),
               .redactor = plan->redactor,
               .progress = progress,
               .findings = &plan->findings,
               .timeout = plan->options->timeout};
    run.live->discovery = plan->discovery;
    bool succeeded = run_steps(&run, &steps);
    *reason = run.reason;
    return succeeded;
}
