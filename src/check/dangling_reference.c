#include "check/dangling_service.h"
#include "check/producers.h"

#include "kube/config_data.h"
#include "kube/hook.h"
#include "kube/pod.h"
#include "kube/reference.h"

#define RULE "dangling-reference"

enum {
    MOST_OTHER_REFERRERS = 5,
    // Beyond this many findings, nobody reads the suggestions, and each costs a pass over the release.
    MOST_SUGGESTIONS = 50
};

typedef struct Resolver {
    const Facts *facts;
    Future *future;
    Producers *producers;
    Findings *findings;
    Table reported;  // the finding about each target and key
    Table namesakes; // the release's objects by kind and name alone, filled on first use
} Resolver;

// One reference, from an object that will exist.
typedef struct Link {
    const Object *referrer;
    const Change *change; // NULL for a referrer outside the release
    const Reference *reference;
} Link;

static bool is_written(const Link *link) {
    return link->change && change_writes(link->change);
}

// Whether pods are sure to be held up by it, now or as soon as one is replaced.
static bool stops_pods(const Link *link, bool resolved_before) {
    if (!link->change || !reference_blocks_pod(link->referrer, link->reference)) {
        return false;
    }
    const Value *value = link->referrer->value;
    if (value_integer_at(value, "spec.replicas", 1) == 0 || value_true_at(value, "spec.suspend")) {
        return false;
    }
    bool is_later = object_is(link->referrer, "CronJob.batch");
    bool is_done = object_is(link->referrer, "Job.batch Pod") && !is_written(link);
    return !is_done && (resolved_before || (change_starts_pods(link->change) && !is_later));
}

// NULL where the same fault has its finding already.
static Finding *report(Resolver *resolver, const Link *link, Severity severity, Text key, Text fault) {
    Arena *arena = resolver->future->arena;
    Text target = object_id_describe(arena, link->reference->target);
    Text cause = text_format(arena, "%s %.*s", target.data, TEXT_ARG(key));
    Finding *first = table_get(&resolver->reported, cause);
    if (first && first->severity >= severity) {
        if (first->evidence.count < MOST_OTHER_REFERRERS &&
            !object_id_equal(first->object, link->referrer->id)) {
            finding_add_evidence(first, "%s needs it too",
                                 object_id_describe(arena, link->referrer->id).data);
        }
        return NULL;
    }
    Text what = key.length ? text_format(arena, "the key %.*s of %s", TEXT_ARG(key), target.data) : target;
    Finding *finding =
        findings_add_about(resolver->findings, RULE, severity, link->referrer, link->reference->node,
                           "needs %s, %.*s", what.data, TEXT_ARG(fault));
    table_put(&resolver->reported, cause, finding);
    return finding;
}

// The release's object that was probably meant: a near name, or the same name in another namespace.
static const Object *nearest_object(Resolver *resolver, ObjectId target) {
    if (resolver->reported.count > MOST_SUGGESTIONS) {
        return NULL;
    }
    Objects candidates =
        future_list(resolver->future, (ObjectId){.group = target.group, .kind = target.kind});
    Texts names = {0};
    for (size_t index = 0; index < candidates.count; index++) {
        const Object *candidate = candidates.items[index];
        if (text_equal(candidate->id.name, target.name)) {
            return candidate->role == ROLE_HOOK ? NULL : candidate;
        }
        if (text_equal(candidate->id.namespace, target.namespace)) {
            VECTOR_PUSH(resolver->future->arena, &names, candidate->id.name);
        }
    }
    target.name = texts_nearest(&names, target.name);
    return target.name.length ? future_get(resolver->future, target) : NULL;
}

static void report_object(Resolver *resolver, const Link *link, Severity severity, Text fault) {
    Finding *finding = report(resolver, link, severity, TEXT(""), fault);
    if (!finding) {
        return;
    }
    ObjectId target = link->reference->target;
    const Object *nearest = nearest_object(resolver, target);
    if (nearest && text_equal(nearest->id.name, target.name)) {
        finding_set_label(finding, "there is one in the namespace %.*s", TEXT_ARG(nearest->id.namespace));
    } else if (nearest) {
        finding_set_label(finding, "did you mean %.*s?", TEXT_ARG(nearest->id.name));
    }
    finding_set_fix(finding,
                    future_removes(resolver->future, target)
                        ? "keep the %.*s in the release, or point this reference at what replaces it"
                        : "correct the name, add the %.*s to the release, or create it first",
                    TEXT_ARG(target.kind));
}

static bool has_volume_of_class(Resolver *resolver, Text class) {
    Objects volumes = future_list(resolver->future, OBJECT_ID("", "PersistentVolume", TEXT(""), TEXT("")));
    for (size_t index = 0; index < volumes.count; index++) {
        if (text_equal(value_text_at(volumes.items[index]->value, "spec.storageClassName"), class)) {
            return true;
        }
    }
    return false;
}

// Whether it is worth a word that the target has never existed. Many are named on the chance that they do.
static bool is_expected(Resolver *resolver, const Link *link) {
    const Reference *reference = link->reference;
    if (text_is(reference->target.kind, "StorageClass")) {
        return link->change->action == ACTION_CREATE && !value_at(link->referrer->value, "spec.volumeName") &&
               !has_volume_of_class(resolver, reference->target.name);
    }
    if (pod_template(link->referrer)) {
        const Value *pull_secrets = value_at(pod_spec(link->referrer), "imagePullSecrets");
        return reference_blocks_pod(link->referrer, reference) ||
               (text_is(reference->target.kind, "Secret") &&
                value_find_item(pull_secrets, "name", reference->target.name));
    }
    return reference_is_essential(link->referrer, reference);
}

// Offline, an object outside the release is unknown, unless the release has it in the wrong namespace.
static void check_misplaced(Resolver *resolver, const Link *link) {
    const Objects *objects = &resolver->facts->new_release->objects;
    for (size_t index = resolver->namesakes.count ? objects->count : 0; index < objects->count; index++) {
        ObjectId id = objects->items[index]->id;
        id.namespace = TEXT("");
        object_table_put(&resolver->namesakes, id, objects->items[index]);
    }
    ObjectId target = link->reference->target;
    target.namespace = TEXT("");
    const Object *other = is_written(link) ? object_table_get(&resolver->namesakes, target) : NULL;
    // An annotation may have it copied to other namespaces.
    if (other && !value_at(other->value, "metadata.annotations") &&
        reference_blocks_pod(link->referrer, link->reference)) {
        report_object(resolver, link, SEVERITY_WARNING,
                      TEXT("which the release has only in another namespace"));
    }
}

static void check_missing(Resolver *resolver, const Link *link) {
    ObjectId target = link->reference->target;
    if (!future_lacks(resolver->future, target)) {
        if (!resolver->facts->cluster && link->change) {
            check_misplaced(resolver, link);
        }
        return;
    }
    bool removed = future_removes(resolver->future, target);
    bool is_idle_volume = pod_template(link->referrer) &&
                          text_among(target.kind, "Secret ConfigMap ServiceAccount") &&
                          !is_expected(resolver, link);
    const Object *departed = release_find(resolver->facts->old_release, target);
    bool granted_nothing = removed && text_ends_with(target.kind, TEXT("Role")) &&
                           !value_length(value_at(departed->value, "rules")) &&
                           !value_at(departed->value, "aggregationRule");
    if (is_idle_volume || granted_nothing ||
        (!removed && (!is_written(link) || !is_expected(resolver, link)))) {
        return;
    }
    Production production = producers_make(resolver->producers, target);
    if (production == PRODUCED_LIKELY) {
        return;
    }
    // A pre hook runs before anything is pruned, so it is the next upgrade that fails.
    bool is_spared = removed && link->referrer->hook;
    bool breaks = stops_pods(link, removed) ||
                  (removed && link->change && reference_is_essential(link->referrer, link->reference));
    bool is_certain = breaks && !is_spared && (removed || production == PRODUCED_NEVER);
    report_object(
        resolver, link, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING,
        text_of(removed ? "which the upgrade deletes" : "which is in neither the release nor the cluster"));
}

// Whether the data comes from somewhere else than the manifest.
static bool is_filled_in(const Object *target) {
    static const char *const signs[] = {"inject", "replicat", "reflect", "generat", "service-account"};
    const Value *marks[] = {value_at(target->value, "metadata.annotations"),
                            value_at(target->value, "metadata.labels")};
    for (size_t place = 0; place < COUNT_OF(marks); place++) {
        for (size_t index = 0; index < value_member_count(marks[place]) * COUNT_OF(signs); index++) {
            if (text_contains(marks[place]->members[index / COUNT_OF(signs)].key,
                              text_of(signs[index % COUNT_OF(signs)]))) {
                return true;
            }
        }
    }
    return false;
}

static void report_key(Resolver *resolver, const Link *link, const Object *target, Severity severity,
                       Text fault) {
    Finding *finding = report(resolver, link, severity, link->reference->key, fault);
    if (!finding) {
        return;
    }
    const Value *data = config_data(resolver->future->arena, target->value);
    Texts keys = {0};
    for (size_t index = 0; index < value_member_count(data); index++) {
        VECTOR_PUSH(resolver->future->arena, &keys, data->members[index].key);
    }
    Text nearest = texts_nearest(&keys, link->reference->key);
    if (nearest.length) {
        finding_set_label(finding, "did you mean %.*s?", TEXT_ARG(nearest));
    }
    finding_set_fix(finding, "correct the key, or add it to the %.*s with the value that is in use",
                    TEXT_ARG(target->id.kind));
}

static void check_key(Resolver *resolver, const Link *link, const Object *target) {
    const Reference *reference = link->reference;
    const Object *previous = release_find(resolver->facts->old_release, target->id);
    const Object *live = snapshot_get(resolver->facts->cluster, target->id);
    bool was_there = previous && reference_key_is_in(reference, previous);
    bool is_live = live && reference_key_is_in(reference, live);
    if (!reference_blocks_pod(link->referrer, reference) || (is_live && !was_there) || is_filled_in(target) ||
        (!was_there && !is_written(link))) {
        return;
    }
    if (was_there && value_get(value_at(previous->value, "stringData"), reference->key) &&
        (is_live || !resolver->facts->cluster)) {
        report_key(resolver, link, target, SEVERITY_WARNING,
                   TEXT("which leaves its stringData: the live Secret keeps it, but a new install has none"));
        return;
    }
    bool is_shell = !value_member_count(config_data(resolver->future->arena, target->value));
    Production production = producers_make(resolver->producers, target->id);
    if (!was_there && (production == PRODUCED_LIKELY || (is_shell && !resolver->facts->cluster))) {
        return;
    }
    bool is_certain = stops_pods(link, was_there) && production != PRODUCED_LIKELY &&
                      (was_there || (production == PRODUCED_NEVER && !is_shell));
    report_key(resolver, link, target, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING,
               text_of(was_there ? "which the upgrade removes" : "which has no such key"));
}

// A hook that deletes itself is gone before the release's own pods start.
static void check_hook_target(Resolver *resolver, const Link *link, const Object *target) {
    if (!link->referrer->hook && is_written(link) && hook_has_policy(target->hook, "hook-succeeded") &&
        texts_contain(&target->hook->events, facts_hook_event(resolver->facts, true)) &&
        stops_pods(link, false)) {
        Finding *finding = report(resolver, link, SEVERITY_ERROR, TEXT(""),
                                  TEXT("a hook that is deleted once it has succeeded"));
        if (finding) {
            finding_set_fix(finding, "take hook-succeeded out of its helm.sh/hook-delete-policy");
        }
    }
}

static void check_object(Resolver *resolver, const Object *object, const Change *change) {
    if (!reference_is_judged(object)) {
        return;
    }
    References references = references_of(resolver->future->arena, object);
    for (size_t index = 0; index < references.count; index++) {
        Link link = {object, change, &references.items[index]};
        if (link.reference->optional || link.reference->inferred) {
            continue;
        }
        const Object *target = future_get(resolver->future, link.reference->target);
        if (!target) {
            check_missing(resolver, &link);
        } else if (!reference_key_is_in(link.reference, target)) {
            check_key(resolver, &link, target);
        } else if (target->hook) {
            check_hook_target(resolver, &link, target);
        }
    }
}

// Workloads of others, which were read because the upgrade deletes something that pods can use.
static void check_neighbours(Resolver *resolver) {
    static const char *const kinds[][2] = {
        {"apps", "Deployment"}, {"apps", "StatefulSet"}, {"apps", "DaemonSet"}, {"batch", "CronJob"}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        ObjectId scope = {.group = text_of(kinds[kind][0]), .kind = text_of(kinds[kind][1])};
        Objects live = snapshot_list(resolver->future->arena, resolver->facts->cluster, scope);
        for (size_t index = 0; index < live.count; index++) {
            const Object *object = live.items[index];
            if (!future_planned(resolver->future, object->id) &&
                !future_removes(resolver->future, object->id) &&
                !value_at(object->value, "metadata.ownerReferences")) {
                check_object(resolver, object, NULL);
            }
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->operation == OPERATION_STATUS || facts->new_release->incomplete) {
        return;
    }
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Resolver resolver = {
        facts, future, producers_new(future), findings, {.arena = scratch}, {.arena = scratch}};
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->wanted && (!change->wanted->hook || facts_will_write(facts, change))) {
            check_object(&resolver, change->wanted, change);
        }
    }
    check_neighbours(&resolver);
    dangling_services_check(future, findings);
}

const Rule dangling_reference_rule = {
    .id = RULE,
    .summary = "Something is named that will not exist after the upgrade.",
    .explanation =
        "The API server accepts a reference to a Secret, a ConfigMap, one of their keys, a ServiceAccount, a claim, "
        "a role or a Service that is not there. It also accepts a Service whose selector or named port meets no "
        "pod. The pods then never start, or the traffic goes nowhere. References are resolved against the cluster, "
        "less what is pruned, with every release of the plan. Optional references are passed over, and so is what a "
        "custom resource, a Job or an annotation will produce. With no cluster, an object outside the release is "
        "taken to exist.",
    .example = "valueFrom:\n"
               "  secretKeyRef:\n"
               "    name: database\n"
               "    key: password   # the Secret now calls it db-password\n",
    .remedy =
        "Correct the name, or keep the object or key in the release. A credential that moves to a new key must "
        "keep its value.",
    .check = check,
};
