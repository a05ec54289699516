// One Machine of Cluster API: on its way in, unwell, or held on its way out.
#include "explain/machines.h"

#include "explain/phrases.h"
#include "kube/machine_template.h"

#define RULE "node-rollout"
#define IMAGE_FIX                                                                                            \
    "give the pool a template with the right image: refit nodes upgrade with --template-set PATH=IMAGE"
#define HOOK_DOMAIN ".delete.hook.machine." CLUSTER_API

// A hook or a budget that lets go within this time has only done its job.
#define USUAL_HOLD SECONDS(60)

static const char *replace_command(Inquiry *inquiry, const Object *machine) {
    return inquiry_format(inquiry, "refit nodes replace %s -n %s",
                          text_shell_word(inquiry->arena, machine->id.name).data,
                          text_shell_word(inquiry->arena, machine->id.namespace).data);
}

static void add_lines(Inquiry *inquiry, Finding *finding, Text message) {
    const size_t most = 6;
    Text line;
    while (finding->evidence.count < most && text_next(&message, '\n', &line)) {
        finding_add_evidence(finding, "%s",
                             inquiry_quote(inquiry, text_without_prefix(text_trim(line), TEXT("* "))));
    }
}

static void add_context(Inquiry *inquiry, Finding *finding, const Pool *pool, const Machine *machine) {
    size_t running = 0;
    for (size_t index = 0; index < pool->machines.count; index++) {
        running += pool->machines.items[index].state == MACHINE_READY;
    }
    if (pool->usual && machine->state == MACHINE_STARTING) {
        finding_add_evidence(finding, "other machines took about %s", inquiry_duration(inquiry, pool->usual));
    }
    finding_add_evidence(finding, "%zu other machine%s of its pool still run%s", running,
                         text_plural(running), running == 1 ? "s" : "");
}

static Text cloned_from(const Object *part) {
    return part ? object_annotation(part->value, CLUSTER_API "/cloned-from-name") : TEXT("");
}

static bool explain_fault(Inquiry *inquiry, const Pool *pool, const Machine *machine, const Object *part,
                          const char *who) {
    ProviderFault fault = provider_fault(inquiry->arena, part);
    if (!part || !fault.message.length) {
        return false;
    }
    // Providers report what they will try again, too.
    Blame blame = {RULE, fault.is_terminal && machine->is_current ? OUTLOOK_FINAL : OUTLOOK_OPEN};
    Finding *finding =
        inquiry_blame(inquiry, blame, "%s has an error of %s: %s", inquiry_name(inquiry, machine->object->id),
                      who, inquiry_quote(inquiry, fault.message));
    if (part != machine->object) {
        VECTOR_PUSH(finding->arena, &finding->chain, object_id_copy(finding->arena, part->id));
    }
    finding_add_evidence(
        finding, "it has been %s for %s, and was made from the template %s",
        inquiry_quote(inquiry, machine_phase(machine)), inquiry_duration(inquiry, machine->since),
        inquiry_quote(inquiry, text_or(cloned_from(part), pool_template(pool->object).name)));
    add_context(inquiry, finding, pool, machine);
    finding_set_fix(
        finding,
        "read the log of the %.*s controller. If the template is at fault, point the pool at a corrected one with a "
        "new name;\nif not, mend the cause, then: %s",
        TEXT_ARG(part->id.kind), replace_command(inquiry, machine->object));
    return true;
}

static bool explain_wrong_template(Inquiry *inquiry, const Pool *pool, const Machine *machine,
                                   const Object *infrastructure) {
    Text source = cloned_from(infrastructure);
    Text wanted = pool_template(pool->object).name;
    bool is_other_kubelet = machine->kubelet.length && !versions_agree(machine->kubelet, machine->version);
    bool is_other_source =
        machine->is_stuck && machine->is_current && source.length && !text_equal(source, wanted);
    if (!is_other_kubelet && !is_other_source) {
        return false;
    }
    const char *name = inquiry_name(inquiry, machine->object->id);
    Blame blame = {RULE, machine->is_current ? OUTLOOK_FINAL : OUTLOOK_OPEN};
    if (is_other_source) {
        Finding *finding = inquiry_blame(
            inquiry, blame, "%s was made from the wrong template: %s, where its pool asks for %s", name,
            inquiry_quote(inquiry, source), inquiry_quote(inquiry, wanted));
        finding_set_fix(finding, "have it made again: %s", replace_command(inquiry, machine->object));
        return true;
    }
    Finding *finding = inquiry_blame(
        inquiry, blame, "%s asks for %s, but its node runs %s: the template %s has the wrong image", name,
        inquiry_quote(inquiry, machine->version), inquiry_quote(inquiry, machine->kubelet),
        inquiry_quote(inquiry, text_or(source, wanted)));
    finding_set_fix(finding, IMAGE_FIX);
    return true;
}

static bool explain_stale_image(Inquiry *inquiry, const Pool *pool, const Machine *machine) {
    const Object *template =
        machine->is_stuck && machine->is_current ? inquiry_get(inquiry, pool_template(pool->object)) : NULL;
    Text version = pool_stale_image(pool, template);
    if (!template || !version.length) {
        return false;
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){RULE, OUTLOOK_OPEN},
                      "%s is stuck: it asks for %s, but its template %s has the image of %s",
                      inquiry_name(inquiry, machine->object->id), inquiry_quote(inquiry, machine->version),
                      inquiry_quote(inquiry, template->id.name), inquiry_quote(inquiry, version));
    finding_add_evidence(finding, "image: %s",
                         inquiry_quote(inquiry, value_text(machine_template_image(template, version))));
    add_context(inquiry, finding, pool, machine);
    finding_set_fix(finding, IMAGE_FIX);
    return true;
}

static bool is_provisioned(const Machine *machine) {
    const Value *value = machine->object->value;
    return value_true_at(value, "status.infrastructureReady") ||
           value_true_at(value, "status.initialization.infrastructureProvisioned") ||
           text_is(value_text_at(value, "status.phase"), "Provisioned");
}

static void explain_stuck(Inquiry *inquiry, const Pool *pool, const Machine *machine) {
    const Object *object = machine->object;
    const char *state = "the provider has not started its VM";
    const char *condition = "InfrastructureReady";
    const char *advice = "look at its VM and at the provider's capacity";
    if (machine->state == MACHINE_UNWELL) {
        state = "its node is not ready";
        condition = "NodeHealthy";
        advice = "look at the node's kubelet and network plugin";
    } else if (is_provisioned(machine)) {
        state = "it has a VM, but its node has not joined";
        condition = "NodeHealthy";
        advice =
            "read cloud-init's and the kubelet's logs on the VM, and check that it reaches the API server";
    } else if (!value_at(object->value, "spec.bootstrap.dataSecretName") &&
               value_at(object->value, "spec.bootstrap.configRef")) {
        state = "its bootstrap data is not ready";
        condition = is_v1beta1(object) ? "BootstrapReady" : "BootstrapConfigReady";
        advice = "read the log of the bootstrap controller";
    }
    Finding *finding = inquiry_blame(
        inquiry, (Blame){RULE, OUTLOOK_OPEN}, "%s is stuck, %s for %s: %s", inquiry_name(inquiry, object->id),
        inquiry_quote(inquiry, machine_phase(machine)), inquiry_duration(inquiry, machine->since), state);
    add_lines(inquiry, finding, value_text_at(cluster_api_condition(object, condition), "message"));
    add_context(inquiry, finding, pool, machine);
    finding_set_fix(finding, "%s;\nonce the cause is gone: %s", advice, replace_command(inquiry, object));
}

// The annotation of a hook that holds it at this stage. The control plane's own cleans up after the others.
static Text holding_hook(const Object *machine, Text stage) {
    const Value *annotations = value_at(machine->value, "metadata.annotations");
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        Text key = annotations->members[index].key;
        bool is_due =
            !stage.length ||
            has_phrase(stage, text_starts_with(key, TEXT("pre-drain")) ? "PreDrain" : "PreTerminate");
        if (text_contains(key, TEXT(HOOK_DOMAIN)) && is_due && !text_ends_with(key, TEXT("/kcp-cleanup"))) {
            return key;
        }
    }
    return TEXT("");
}

static const Value *failed(const Object *machine, const char *type) {
    const Value *condition = cluster_api_condition(machine, type);
    return text_is(value_text_at(condition, "status"), "False") ? condition : NULL;
}

static const Value *deletion_stage(const Object *machine) {
    const Value *deleting = cluster_api_condition(machine, "Deleting");
    if (text_is(value_text_at(deleting, "status"), "True")) {
        return deleting;
    }
    return failed(machine, "DrainingSucceeded") ? failed(machine, "DrainingSucceeded")
                                                : failed(machine, "VolumeDetachSucceeded");
}

static void explain_held(Inquiry *inquiry, const Pool *pool, const Machine *machine) {
    const Object *object = machine->object;
    const Value *stage = deletion_stage(object);
    Text reason = value_text_at(stage, "reason");
    Text said = value_text_at(stage, "message");
    Text hook = holding_hook(object, reason);
    Text budget = phrase_between(said, "The disruption budget ", " ");
    bool is_drain = !hook.length && has_phrase(reason, "Drain");
    if (!machine->is_stuck && !((hook.length || budget.length) && machine->since >= USUAL_HOLD)) {
        return;
    }
    // Pods take their time to stop, whatever machines take to start.
    bool may_be_slow =
        !hook.length && !budget.length && !inquiry->question->stuck_after && machine->since < 5 * USUAL_HOLD;
    if (may_be_slow) {
        return;
    }
    const char *cause = has_phrase(reason, "Volume") ? "its volumes have not been detached"
                                                     : "the provider has not removed it";
    const char *advice = "read the log of the provider, or of the storage driver";
    if (hook.length) {
        cause = inquiry_format(inquiry, "a %s hook holds it",
                               text_starts_with(hook, TEXT("pre-drain")) ? "pre-drain" : "pre-terminate");
        advice = inquiry_format(
            inquiry, "let the hook's owner finish, or if it is gone: kubectl annotate %s %s",
            inquiry_argument(inquiry, object->id),
            text_shell_word(inquiry->arena, text_format(inquiry->arena, "%.*s-", TEXT_ARG(hook))).data);
    } else if (is_drain) {
        cause = budget.length ? inquiry_format(inquiry, "the disruption budget %s holds its drain",
                                               inquiry_quote(inquiry, budget))
                              : "pods hold its drain";
        advice = "in the workload cluster, add a replica, relax the budget, or repair the pod that is named";
    }
    Finding *finding =
        inquiry_blame(inquiry, (Blame){RULE, OUTLOOK_OPEN}, "%s has been deleting for %s: %s",
                      inquiry_name(inquiry, object->id), inquiry_duration(inquiry, machine->since), cause);
    add_lines(inquiry, finding, text_or(said, hook));
    if (pool_max_surge(pool->object) == 0) {
        finding_add_evidence(finding,
                             "with maxSurge: 0 there is no room for its replacement until it is gone");
    }
    finding_set_fix(finding, "%s", advice);
}

static void explain_pool_machine(Inquiry *inquiry, const Pool *pool, const Machine *machine) {
    const Object *object = machine->object;
    if (machine->state == MACHINE_DELETING) {
        explain_held(inquiry, pool, machine);
        return;
    }
    const Object *infrastructure =
        inquiry_get(inquiry, cluster_api_reference(object, "spec.infrastructureRef"));
    const Object *bootstrap = inquiry_get(inquiry, cluster_api_reference(object, "spec.bootstrap.configRef"));
    bool is_explained =
        explain_wrong_template(inquiry, pool, machine, infrastructure) ||
        explain_fault(inquiry, pool, machine, bootstrap, "the bootstrap provider") ||
        explain_fault(inquiry, pool, machine, infrastructure, "the infrastructure provider") ||
        explain_fault(inquiry, pool, machine, object, "its provider") ||
        explain_stale_image(inquiry, pool, machine);
    if (!is_explained && machine->is_stuck) {
        explain_stuck(inquiry, pool, machine);
    }
}

void explain_machine(Inquiry *inquiry, const Object *object) {
    if (machine_state(object) == MACHINE_READY) {
        return;
    }
    Pool *pool = NULL;
    const Machine *machine =
        fleets_find_machine(inquiry_fleets(inquiry, object->id.namespace), object->id, &pool);
    if (!machine) {
        if (machine_state(object) == MACHINE_DELETING) {
            explain_deletion(inquiry, object);
        } else {
            explain_resource(inquiry, object);
        }
        return;
    }
    explain_pool_machine(inquiry, pool, machine);
    if (!inquiry_found(inquiry).count) {
        explain_under_way(inquiry, pool->object->id, pool_health(inquiry->arena, pool).detail);
    }
}
