#include "rollout/nodes.h"

#include "kube/machine_template.h"

static void refuse(const Machine *machine, Findings *findings, Text reason, const char *fix) {
    Finding *finding = findings_add_about(findings, "node-rollout", SEVERITY_ERROR, machine->object, NULL,
                                          "is not replaced: %.*s", TEXT_ARG(reason));
    finding_set_fix(finding, "%s", fix);
}

static bool is_healthy_member(const Machine *machine) {
    const Value *member = cluster_api_condition(machine->object, "EtcdMemberHealthy");
    return machine->state == MACHINE_READY && (!member || text_is(value_text_at(member, "status"), "True"));
}

// A machine with no node is no member yet.
static bool keeps_quorum(const Pool *pool, const Machine *leaving) {
    size_t members = 0;
    size_t healthy = 0;
    for (size_t index = 0; index < pool->machines.count; index++) {
        const Machine *machine = &pool->machines.items[index];
        members += machine->state != MACHINE_STARTING;
        healthy += machine != leaving && is_healthy_member(machine);
    }
    return healthy > members / 2;
}

// Why a successor from the same template would fare no better; empty where it may.
static Text repeating_fault(Arena *arena, const Snapshot *snapshot, const Pool *pool,
                            const Machine *machine) {
    const Object *template = snapshot_get(snapshot, pool_template(pool->object));
    const Object *infrastructure =
        snapshot_get(snapshot, cluster_api_reference(machine->object, "spec.infrastructureRef"));
    Text source =
        infrastructure ? object_annotation(infrastructure->value, CLUSTER_API "/cloned-from-name") : TEXT("");
    bool is_renewed =
        template && time_parse(value_text_at(template->value, "metadata.creationTimestamp")) >
                        time_parse(value_text_at(machine->object->value, "metadata.creationTimestamp"));
    if (!machine->is_current || is_renewed ||
        (source.length && !text_equal(source, pool_template(pool->object).name))) {
        return TEXT("");
    }
    if (machine->kubelet.length && !versions_agree(machine->kubelet, machine->version)) {
        return text_format(arena, "its image runs %.*s", TEXT_ARG(machine->kubelet));
    }
    Text stale = machine->state == MACHINE_STARTING ? pool_stale_image(pool, template) : TEXT("");
    if (stale.length) {
        return text_format(arena, "it has the image of %.*s", TEXT_ARG(stale));
    }
    const Object *parts[] = {
        machine->object, infrastructure,
        snapshot_get(snapshot, cluster_api_reference(machine->object, "spec.bootstrap.configRef"))};
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        ProviderFault fault = provider_fault(arena, parts[index]);
        if (fault.would_repeat) {
            return fault.message;
        }
    }
    return TEXT("");
}

void nodes_check_replacement(const Snapshot *snapshot, const Pool *pool, const Machine *machine,
                             Findings *findings) {
    Arena *arena = findings->arena;
    ObjectId template = pool_template(pool->object);
    template = snapshot_presence(snapshot, template) == PRESENCE_ABSENT
                   ? template
                   : pool_bootstrap_template(pool->object);
    Text fault = repeating_fault(arena, snapshot, pool, machine);
    if (machine->state == MACHINE_DELETING) {
        refuse(machine, findings, TEXT("it is being deleted already"),
               "see what holds it: refit nodes status");
    } else if (is_control_plane(pool->object->id) && !keeps_quorum(pool, machine)) {
        refuse(machine, findings, TEXT("without it, too few healthy members would be left for etcd's quorum"),
               "repair this machine or the others first, or restore etcd from a backup");
    } else if (machine->state == MACHINE_READY) {
        refuse(machine, findings, TEXT("its node is running and ready"),
               "to replace it all the same, add --allow node-rollout");
    } else if (pool->is_paused) {
        refuse(machine, findings, TEXT("its pool is paused, and would make no other"),
               "resume the pool or its cluster first");
    } else if (template.name.length && snapshot_presence(snapshot, template) == PRESENCE_ABSENT) {
        refuse(machine, findings,
               text_format(arena, "no other can be made while %s does not exist",
                           object_id_describe(arena, template).data),
               "create the template first");
    } else if (fault.length) {
        refuse(
            machine, findings,
            text_format(arena, "the next one would come from the same template, and fail the same way: %.*s",
                        TEXT_ARG(fault)),
            "point the pool at a corrected template with a new name; its controller then removes this machine.\nIf the cause lay elsewhere and is gone, add --allow node-rollout");
    }
}

bool nodes_delete_machine(Api *api, const Discovery *discovery, const Object *machine, Error *error) {
    SCRATCH(scratch);
    // Polling may bring news that frees the original.
    Object *copy = object_new(scratch, value_detach(scratch, machine->value));
    Task *task = task_new(scratch, discovery_find(discovery, copy->id.group, TEXT(""), copy->id.kind), copy,
                          NULL, true);
    ApiResponse answer = api_call(api, scratch, task_delete_request(scratch, task));
    return api_succeeded(&answer) || answer.status == 404 ||
           error_set(error, "cannot delete %s: %.*s", object_id_describe(scratch, copy->id).data,
                     TEXT_ARG(answer.message));
}
