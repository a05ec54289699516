#include "rollout/stages.h"

#include "rollout/surroundings.h"

Plan *plan_new(Arena *arena, Api *api, Discovery *discovery, const RolloutOptions *options) {
    Plan *plan = ARENA_NEW(arena, Plan);
    *plan = (Plan){.arena = arena,
                   .api = api,
                   .discovery = discovery,
                   .histories = histories_new(arena, api, discovery),
                   .options = options,
                   .cluster = snapshot_new(arena),
                   .redactor = redactor_new(arena),
                   .findings = {.arena = arena},
                   .steps = {.arena = arena}};
    plan->cluster->discovery = discovery;
    plan->reader = reader_new(arena, api, plan->cluster);
    return plan;
}

Part *plan_head(const Plan *plan) {
    return plan->parts.items[plan->parts.count - 1];
}

Task *plan_find(const Plan *plan, ObjectId id) {
    Task *found = NULL;
    for (size_t index = 0; index < plan->parts.count && !(found && found->change.wanted); index++) {
        Task *task = object_table_get(&plan->parts.items[index]->index, id);
        found = task ? task : found;
    }
    return found;
}

const Part *plan_part_in(const Plan *plan, ObjectId namespace) {
    const Part *found = NULL;
    for (size_t index = 0; object_id_is(namespace, "Namespace") && index < plan->parts.count; index++) {
        const Part *part = plan->parts.items[index];
        if (text_equal(part->release->namespace, namespace.name) &&
            (!found || found->operation == OPERATION_UNINSTALL)) {
            found = part;
        }
    }
    return found;
}

bool plan_passes(Plan *plan) {
    return verdict_passes(&plan->options->verdict, &plan->findings) && !plan->hopeless;
}

bool plan_writes(const Plan *plan) {
    return plan_head(plan)->record != NULL;
}

static void state_facts(Part *part) {
    const Plan *plan = part->plan;
    const RolloutOptions *options = plan->options;
    part->facts = (Facts){.operation = part->operation,
                          .deployer = DEPLOYER_REFIT,
                          .old_release = part->old_release,
                          .new_release = part->release,
                          .graph = &plan->graph,
                          .old_graph = &plan->deployed,
                          .kube_minor = plan->discovery->minor,
                          .schemas = plan->schemas,
                          .cluster = plan->cluster,
                          .lock = revision_lock_facts(part),
                          .force_conflicts = options->force_conflicts,
                          .take_ownership = options->take_ownership,
                          .client_side = part->lenient,
                          .command = options->command};
    for (size_t index = 0; index < part->tasks.count; index++) {
        VECTOR_PUSH(plan->arena, &part->facts.changes, &part->tasks.items[index]->change);
    }
}

static bool check_recreated_names(const Plan *plan, Error *error) {
    for (size_t index = 0; index < plan->options->recreate.count; index++) {
        Text argument = plan->options->recreate.items[index];
        bool found = false;
        for (size_t part = 0; !found && part < plan->graph.count; part++) {
            const Release *release = plan->graph.items[part];
            found = release->incomplete || plan->parts.items[part]->operation > OPERATION_UPGRADE;
            for (size_t object = 0; !found && object < release->objects.count; object++) {
                found = object_id_matches(release->objects.items[object]->id, argument);
            }
        }
        if (!found) {
            return error_set(error, "--recreate %.*s: the release has no such object", TEXT_ARG(argument));
        }
    }
    return true;
}

static bool look_up_images(Plan *plan, Error *error) {
    VECTOR(Facts *) facts = {0};
    for (size_t index = 0; index < plan->parts.count; index++) {
        VECTOR_PUSH(plan->arena, &facts, &plan->parts.items[index]->facts);
    }
    return image_lookup(plan->arena, &plan->options->images, plan->api, plan->reader, facts.items,
                        facts.count, error);
}

static void run_rules(Plan *plan) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        const Facts *facts = &plan->parts.items[index]->facts;
        if (facts->operation == OPERATION_STATUS) {
            rules_find(TEXT("drift"))->check(facts, &plan->findings);
            rules_find(TEXT("version-skew"))->check(facts, &plan->findings);
            rules_find(TEXT("release-locked"))->check(facts, &plan->findings);
        } else {
            rules_check(facts, &plan->findings);
        }
    }
}

bool plan_complete(Plan *plan, Error *error) {
    bool judges_writes = plan_head(plan)->operation != OPERATION_STATUS;
    for (size_t index = 0; index < plan->parts.count; index++) {
        const Part *part = plan->parts.items[index];
        redactor_add_release(plan->redactor, part->release);
        redactor_add_release(plan->redactor, part->old_release);
        plan->hopeless |=
            part->release->incomplete || release_is_empty_input(part->release, &plan->graph, part->operation);
    }
    if (!check_recreated_names(plan, error) || !gather_objects(plan, error)) {
        return false;
    }
    decide_actions(plan);
    if (judges_writes) {
        find_holders(plan);
        revisions_plan(plan, false);
        if (!dry_run_writes(plan, error)) {
            return false;
        }
        revisions_plan(plan, true);
    }
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        state_facts(part);
        if (judges_writes && !surroundings_read(plan->arena, plan->api, plan->reader, &part->facts,
                                                !plan->options->no_server_check, error)) {
            return false;
        }
    }
    if (judges_writes && !look_up_images(plan, error)) {
        return false;
    }
    order_plan(plan);
    run_rules(plan);
    return true;
}
