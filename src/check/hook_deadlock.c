#include "check/future.h"

#include "kube/hook.h"
#include "kube/pod.h"
#include "kube/reference.h"

#define RULE "hook-deadlock"

static bool runs_at(const Object *object, Text event) {
    return object->hook && texts_contain(&object->hook->events, event);
}

// By weight, then by name. Among equals, pods come after what they can use.
static bool runs_before(const Object *first, const Object *second) {
    if (first->hook->weight != second->hook->weight) {
        return first->hook->weight < second->hook->weight;
    }
    return text_compare(first->id.name, second->id.name) <= 0;
}

// A release may hold one identity several times, as a hook and as an ordinary object.
static const Object *find_hook(const Objects *hooks, ObjectId id, Text event) {
    for (size_t index = 0; index < hooks->count; index++) {
        if (object_id_equal(hooks->items[index]->id, id) && runs_at(hooks->items[index], event)) {
            return hooks->items[index];
        }
    }
    return NULL;
}

// Whether the target is there, with its key, before the operation starts. In doubt it is.
static bool exists_already(const Facts *facts, const Reference *reference) {
    if (facts->cluster) {
        const Object *live = snapshot_get(facts->cluster, reference->target);
        return live ? reference_key_is_in(reference, live)
                    : snapshot_presence(facts->cluster, reference->target) != PRESENCE_ABSENT;
    }
    const Object *old = release_find(facts->old_release, reference->target);
    return old && reference_key_is_in(reference, old) &&
           !(old->hook && hook_has_policy(old->hook, "hook-succeeded"));
}

static void report_need(const Object *hook, const Reference *reference, const Object *supplier, Text event,
                        Findings *findings) {
    Arena *arena = findings->arena;
    Text what = object_id_describe(arena, reference->target);
    if (reference->key.length) {
        what = text_format(arena, "the key %.*s of %s", TEXT_ARG(reference->key), what.data);
    }
    const char *when = !supplier->hook            ? "is written only after the hook has finished"
                       : runs_at(supplier, event) ? "is a hook that comes later"
                                                  : "is a hook of another event";
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_ERROR, hook, reference->node,
                           "is a %.*s hook that needs %s, which %s", TEXT_ARG(event), what.data, when);
    finding->related = value_location(supplier->value);
    finding->related_label = TEXT("defined here");
    finding_set_fix(finding, "give the hook its own %.*s: a %.*s hook with a helm.sh/hook-weight below %lld",
                    TEXT_ARG(reference->target.kind), TEXT_ARG(event), (long long)hook->hook->weight);
}

static void check_needs(Future *future, const Objects *hooks, const Object *hook, bool before,
                        Findings *findings) {
    const Facts *facts = future->facts;
    Text event = facts_hook_event(facts, before);
    References references = references_of(future->arena, hook);
    Table reported = {.arena = future->arena};
    for (size_t index = 0; runs_at(hook, event) && index < references.count; index++) {
        const Reference *reference = &references.items[index];
        const Object *supplier = release_find(facts->new_release, reference->target);
        // What nothing supplies is a dangling reference.
        if (!supplier || !reference_blocks_pod(hook, reference) || exists_already(facts, reference)) {
            continue;
        }
        const Object *sibling = find_hook(hooks, reference->target, event);
        const Object *earlier = find_hook(hooks, reference->target, facts_hook_event(facts, true));
        bool is_written = !supplier->hook || (earlier && !hook_has_policy(earlier->hook, "hook-succeeded"));
        supplier = sibling ? sibling : supplier;
        if ((sibling && runs_before(sibling, hook)) || (!before && is_written) ||
            !reference_key_is_in(reference, supplier)) {
            continue;
        }
        if (table_add(&reported, object_id_key(future->arena, reference->target))) {
            report_need(hook, reference, supplier, event, findings);
        }
    }
}

static const char *injected_proxy(const Value *namespace, const Value *pod) {
    Text istio = text_or(object_label(pod, "sidecar.istio.io/inject"),
                         object_annotation(pod, "sidecar.istio.io/inject"));
    Text injection = object_label(namespace, "istio-injection");
    bool is_meshed = text_is(injection, "enabled") || object_label(namespace, "istio.io/rev").length ||
                     text_is(object_label(pod, "sidecar.istio.io/inject"), "true");
    if (is_meshed && !text_is(injection, "disabled") && !text_is(istio, "false") &&
        !text_is(object_annotation(pod, "sidecar.istio.io/nativeSidecar"), "true")) {
        return "istio-proxy";
    }
    static const char *const native = "config.alpha.linkerd.io/proxy-enable-native-sidecar";
    Text linkerd = text_or(object_annotation(pod, "linkerd.io/inject"),
                           object_annotation(namespace, "linkerd.io/inject"));
    bool is_native =
        text_is(text_or(object_annotation(pod, native), object_annotation(namespace, native)), "true");
    return text_is(linkerd, "enabled") && !is_native ? "linkerd-proxy" : NULL;
}

static bool stops_proxy(Arena *arena, const Value *spec) {
    static const char *const signs[] = {"quitquitquit", "scuttle", "linkerd-await", "/shutdown",
                                        "pilot-agent"};
    Values containers = pod_containers(arena, spec);
    for (size_t index = 0; index < containers.count * COUNT_OF(signs); index++) {
        if (container_mentions(containers.items[index / COUNT_OF(signs)],
                               text_of(signs[index % COUNT_OF(signs)]))) {
            return true;
        }
    }
    return false;
}

static void check_mesh(Future *future, const Change *change, Findings *findings) {
    const Value *pod = pod_template(change->wanted);
    const char *proxy = injected_proxy(future_namespace(future, change->id.namespace), pod);
    if (!proxy || value_true_at(pod, "spec.hostNetwork") ||
        stops_proxy(future->arena, value_at(pod, "spec")) ||
        value_find_item(value_at(change->admitted_pod, "spec.initContainers"), "name", text_of(proxy))) {
        return;
    }
    bool is_seen =
        value_find_item(value_at(change->admitted_pod, "spec.containers"), "name", text_of(proxy)) != NULL;
    Finding *finding =
        findings_add_about(findings, RULE, is_seen ? SEVERITY_ERROR : SEVERITY_WARNING, change->wanted, NULL,
                           "is a hook that %s finish: the service mesh adds %s, which keeps running",
                           is_seen ? "cannot" : "may never", proxy);
    finding_set_fix(finding, "give its pod template %s",
                    text_is(text_of(proxy), "istio-proxy") ? "the label sidecar.istio.io/inject: \"false\""
                                                           : "the annotation linkerd.io/inject: disabled");
}

static void check_leftover(const Facts *facts, const Change *change, Findings *findings) {
    const Hook *hook = change->wanted->hook;
    const Object *old = change->previous;
    bool was_left = old && old->hook && !hook_has_policy(old->hook, "hook-succeeded") &&
                    (runs_at(old, TEXT("pre-install")) || runs_at(old, TEXT("post-install")));
    const Object *live = snapshot_get(facts->cluster, change->id);
    if (hook_has_policy(hook, "before-hook-creation") || !(facts->cluster ? live != NULL : was_left)) {
        return;
    }
    // Helm 4 applies over what is left, which fails only for what must run again.
    bool must_run = object_is(change->wanted, "Job.batch Pod");
    Finding *finding = findings_add_about(
        findings, RULE, must_run ? SEVERITY_ERROR : SEVERITY_WARNING, change->wanted,
        value_get(value_at(change->wanted->value, "metadata.annotations"),
                  TEXT("helm.sh/hook-delete-policy")),
        "is a hook that is left from an earlier run, and its policy does not delete it first");
    finding_set_fix(finding, "add before-hook-creation to the policy, or: kubectl delete %s -n %s",
                    object_id_argument(finding->arena, change->id).data,
                    text_shell_word(finding->arena, text_or(change->id.namespace, TEXT("default"))).data);
}

static const Value *waits_for(Arena *arena, const Object *workload, const Object *hook) {
    const Value *initial = value_at(pod_spec(workload), "initContainers");
    for (size_t index = 0; object_is(hook, "Job.batch") && index < value_length(initial); index++) {
        if (container_mentions(initial->items[index], hook->id.name) &&
            container_mentions(initial->items[index], TEXT("job"))) {
            return initial->items[index];
        }
    }
    References references = pod_template(hook) ? (References){0} : references_of(arena, workload);
    for (size_t index = 0; index < references.count; index++) {
        if (object_id_equal(references.items[index].target, hook->id) &&
            reference_blocks_pod(workload, &references.items[index])) {
            return references.items[index].node;
        }
    }
    return NULL;
}

static void check_waiters(const Facts *facts, const Object *hook, Findings *findings) {
    bool is_there = facts->cluster ? snapshot_get(facts->cluster, hook->id) != NULL
                                   : release_find(facts->old_release, hook->id) != NULL;
    if (is_there || runs_at(hook, facts_hook_event(facts, true)) ||
        release_find(facts->new_release, hook->id) != hook) {
        return;
    }
    SCRATCH(scratch);
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        const Value *node = change_starts_pods(change) && !change->wanted->hook
                                ? waits_for(scratch, change->wanted, hook)
                                : NULL;
        if (node && pod_replicas(change->wanted)) {
            Finding *finding =
                findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, node,
                                   "waits for %s, a post hook that runs only once the release is ready",
                                   object_id_describe(scratch, hook->id).data);
            finding_set_fix(finding, "make it a pre hook or an ordinary object, or deploy without waiting "
                                     "(refit: --no-wait; Helm: neither --wait nor --atomic)");
            return;
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Objects hooks = {0};
    Changes running = {0};
    for (size_t index = 0; !facts->new_release->incomplete && index < facts->changes.count; index++) {
        Change *change = facts->changes.items[index];
        if (change->wanted && change->wanted->hook && facts_will_write(facts, change)) {
            VECTOR_PUSH(scratch, &hooks, (Object *)change->wanted);
            VECTOR_PUSH(scratch, &running, change);
        }
    }
    Future *future = future_new(scratch, facts);
    for (size_t index = 0; index < running.count; index++) {
        const Object *hook = hooks.items[index];
        // Nobody waits for a hook of another kind.
        if (object_is(hook, "Job.batch Pod")) {
            check_needs(future, &hooks, hook, runs_at(hook, facts_hook_event(facts, true)), findings);
            check_mesh(future, running.items[index], findings);
        }
        check_leftover(facts, running.items[index], findings);
        check_waiters(facts, hook, findings);
    }
}

const Rule hook_deadlock_rule = {
    .id = RULE,
    .summary = "A hook waits for something that comes only after it.",
    .explanation =
        "A pre hook runs before the release's other objects are written, so its pod cannot use a ServiceAccount, a "
        "Secret, a ConfigMap, a key or a claim that only the new release brings, or that a later hook does. The "
        "upgrade then waits until it times out. The same happens to a hook whose pod is given a service mesh's "
        "proxy, and to a workload that waits for a post hook. A hook that is left from an earlier run, and whose "
        "policy does not delete it first, cannot be created again.",
    .example =
        "A pre-upgrade Job that migrates the database reads a Secret that the same version of the chart adds.",
    .remedy =
        "Make what the hook needs a hook of the same event with a lower weight, or run the work as an ordinary "
        "Job with the version in its name. A longer timeout does not help.",
    .check = check,
};
