#include "rollout/surroundings.h"

#include "check/admission.h"
#include "check/ledger.h"
#include "check/surge.h"
#include "kube/operator.h"
#include "kube/pod.h"
#include "kube/reference.h"
#include "kube/selector.h"
#include "rollout/access_review.h"
#include "rollout/fleet_read.h"
#include "rollout/pod_trial.h"
#include "value/path.h"

// Bounds that keep the reads from growing with the cluster. Past one, a rule takes it that there is room.
enum {
    MOST_NEIGHBOURS = 200,
    MOST_SELECTED = 20,
    NODE_ROUNDS = 3,
    NODES_PER_ROUND = 4
};

typedef struct Survey {
    Arena *arena;
    Reader *reader;
    Future *future;
    Table needed; // what a rule is the poorer without, as scopes
    Changes surging;
} Survey;

static ObjectId scope_of(const char *group, const char *kind, Text namespace) {
    return (ObjectId){text_of(group), text_of(kind), namespace, {0}};
}

static void note_need(Survey *survey, ObjectId id) {
    if (!object_table_get(&survey->needed, id)) {
        ObjectId *kept = ARENA_NEW(survey->arena, ObjectId);
        *kept = id;
        object_table_put(&survey->needed, id, kept);
    }
}

static void get(Survey *survey, ObjectId id) {
    if (!future_planned(survey->future, id)) {
        note_need(survey, id);
        reader_get(survey->reader, id);
    }
}

static void list(Survey *survey, ObjectId scope, Text labels, size_t most) {
    if (labels.length || !object_table_get(&survey->needed, scope)) {
        note_need(survey, scope);
        reader_list_some(survey->reader, scope, labels, TEXT(""), most);
    }
}

static void read_references(Survey *survey, const Change *change) {
    References references =
        reference_is_judged(change->wanted) ? references_of(survey->arena, change->wanted) : (References){0};
    for (size_t index = 0; index < references.count; index++) {
        const Reference *reference = &references.items[index];
        bool matters = pod_template(change->wanted)
                           ? !reference->optional && !text_is(reference->target.kind, "Service")
                           : reference_is_essential(change->wanted, reference) ||
                                 text_is(reference->target.kind, "StorageClass");
        if (matters) {
            get(survey, reference->target);
        }
    }
}

// Others may select or use what the release has.
static void read_selected(Survey *survey, const Change *change) {
    Value *selector = value_at(change->wanted->value, "spec.selector");
    if (value_member_count(selector) &&
        !future_workloads(survey->future, change->id.namespace, selector).count) {
        Value *wrapped = value_new_map(survey->arena);
        value_set(survey->arena, wrapped, "matchLabels", selector);
        reader_list_some(survey->reader, scope_of("", "Pod", change->id.namespace),
                         selector_format(survey->arena, wrapped), TEXT(""), MOST_SELECTED);
    }
}

static void read_for_deletion(Survey *survey, const Change *change) {
    if (object_id_is(change->id, "Service")) {
        list(survey, scope_of("apiregistration.k8s.io", "APIService", TEXT("")), TEXT(""), 0);
    } else if (object_id_is(change->id, "Secret ConfigMap ServiceAccount PersistentVolumeClaim")) {
        static const char *const kinds[][2] = {
            {"apps", "Deployment"}, {"apps", "StatefulSet"}, {"apps", "DaemonSet"}, {"batch", "CronJob"}};
        for (size_t index = 0; index < COUNT_OF(kinds); index++) {
            list(survey, scope_of(kinds[index][0], kinds[index][1], change->id.namespace), TEXT(""),
                 MOST_NEIGHBOURS);
        }
    }
}

static void read_for_surge(Survey *survey, Change *change) {
    Text selector = selector_format(survey->arena, value_at(change->wanted->value, "spec.selector"));
    if (surge_is_under_way(change)) {
        reader_list_some(survey->reader, scope_of("apps", "ReplicaSet", change->id.namespace), selector,
                         TEXT(""), MOST_NEIGHBOURS);
    }
    bool exclusive = false;
    bool competes = surge_competes(change, &exclusive) && surge_is_needed(change);
    bool has_claim =
        value_select(survey->arena, pod_spec(change->wanted), "volumes[*].persistentVolumeClaim").count > 0;
    if (!competes && !exclusive && !(has_claim && surge_is_needed(change))) {
        return;
    }
    list(survey, scope_of("", "Node", TEXT("")), TEXT(""), MOST_NODES);
    VECTOR_PUSH(survey->arena, &survey->surging, change);
    if (exclusive) {
        list(survey, scope_of("", "Pod", change->id.namespace), selector, MOST_NEIGHBOURS);
    }
}

static void read_for_write(Survey *survey, Change *change) {
    Text namespace = change->id.namespace;
    bool has_pods = change_starts_pods(change) || change_rescales(change);
    if (has_pods || !pod_template(change->wanted)) {
        read_references(survey, change);
    }
    if (namespace.length && (has_pods || change->action != ACTION_UPDATE ||
                             object_id_is(change->id, "PersistentVolumeClaim Service"))) {
        list(survey, scope_of("", "ResourceQuota", namespace), TEXT(""), 0);
    }
    if (has_pods) {
        list(survey, scope_of("", "LimitRange", namespace), TEXT(""), 0);
        get(survey, OBJECT_ID("", "Namespace", TEXT(""), namespace));
    }
    if (change_starts_pods(change)) {
        reader_get(survey->reader, pod_trial_account(namespace));
    }
    if (change_starts_pods(change) && placement_is_choosy(pod_spec(change->wanted))) {
        reader_list_some(survey->reader, scope_of("", "Node", TEXT("")), TEXT(""), TEXT(""), MOST_NODES);
    }
    if (change_rescales(change) || object_id_is(change->id, "PodDisruptionBudget.policy")) {
        list(survey, scope_of("policy", "PodDisruptionBudget", namespace), TEXT(""), MOST_NEIGHBOURS);
    }
    if (change->action == ACTION_UPDATE && change_starts_pods(change) && change_before(change)) {
        read_for_surge(survey, change);
    }
    if (drives_machines(change->wanted)) {
        fleet_ask(survey->reader, namespace);
        fleet_ask_templates(survey->reader, change->wanted);
        fleet_ask_templates(survey->reader, change->live);
    } else if (object_id_is(change->id, "Service")) {
        read_selected(survey, change);
    } else if (object_id_is(change->id, "APIService.apiregistration.k8s.io " KIND_DEFINITION)) {
        const Value *service = value_at(change->wanted->value, "spec.service");
        service =
            service ? service
                    : value_at(definition_conversion_webhook(change->wanted->value), "clientConfig.service");
        get(survey,
            OBJECT_ID("", "Service", value_text_at(service, "namespace"), value_text_at(service, "name")));
    }
}

static void read_first(Survey *survey) {
    const Facts *facts = survey->future->facts;
    for (size_t index = 0; index < facts->changes.count; index++) {
        Change *change = facts->changes.items[index];
        if (facts_will_write(facts, change)) {
            read_for_write(survey, change);
        } else if (change->action == ACTION_DELETE) {
            read_for_deletion(survey, change);
        }
    }
    list(survey, scope_of("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", TEXT("")),
         TEXT(""), 0);
    list(survey, scope_of("admissionregistration.k8s.io", "MutatingWebhookConfiguration", TEXT("")), TEXT(""),
         0);
    if (facts->new_release->bundle && facts->deployer == DEPLOYER_REFIT) {
        list(survey, scope_of(OLM_GROUP, "Subscription", TEXT("")), TEXT(""), 0);
        list(survey, scope_of("olm.operatorframework.io", "ClusterExtension", TEXT("")), TEXT(""), 0);
    }
    const Texts *failed = &facts->cluster->discovery->failed_api_versions;
    for (size_t index = 0; index < failed->count; index++) {
        Text name = qualified_resource(survey->arena, api_version_group(failed->items[index]),
                                       api_version_version(failed->items[index]));
        get(survey, OBJECT_ID("apiregistration.k8s.io", "APIService", TEXT(""), name));
    }
}

static void read_backend(Survey *survey, const Object *configuration, const Value *webhook) {
    ObjectId backend = webhook_backend(webhook);
    if (!backend.name.length || !webhook_fails_closed(configuration, webhook)) {
        return;
    }
    Intercepted found = admission_first_intercepted(survey->future, configuration, webhook);
    if (found.change && found.change->id.namespace.length) {
        reader_get(survey->reader, OBJECT_ID("", "Namespace", TEXT(""), found.change->id.namespace));
    }
    if (found.change || future_writes(survey->future, configuration->id)) {
        get(survey, backend);
        list(survey, scope_of("discovery.k8s.io", "EndpointSlice", backend.namespace),
             text_format(survey->arena, "kubernetes.io/service-name=%.*s", TEXT_ARG(backend.name)),
             MOST_SELECTED);
    }
}

// A claim's volume tells whether it binds a pod to a node, and a volume may serve a class that does not
// exist.
static void read_volumes(Survey *survey) {
    const Snapshot *cluster = survey->future->facts->cluster;
    for (size_t index = 0; index < survey->surging.count; index++) {
        const Change *change = survey->surging.items[index];
        Values names = value_select(survey->arena, pod_spec(change->wanted),
                                    "volumes[*].persistentVolumeClaim.claimName");
        for (size_t item = 0; item < names.count; item++) {
            const Object *claim =
                snapshot_get(cluster, OBJECT_ID("", "PersistentVolumeClaim", change->id.namespace,
                                                value_text(names.items[item])));
            Text volume = claim ? value_text_at(claim->value, "spec.volumeName") : TEXT("");
            reader_get(survey->reader, OBJECT_ID("", "PersistentVolume", TEXT(""), volume));
        }
    }
    for (size_t index = 0; index < survey->needed.count; index++) {
        const ObjectId *id = survey->needed.entries[index].value;
        if (text_is(id->kind, "StorageClass") && !snapshot_get(cluster, *id)) {
            reader_list_some(survey->reader, scope_of("", "PersistentVolume", TEXT("")), TEXT(""), TEXT(""),
                             MOST_NEIGHBOURS);
        }
    }
}

static void read_second(Survey *survey) {
    Objects configurations = admission_configurations(survey->future);
    for (size_t index = 0; index < configurations.count; index++) {
        const Value *webhooks = value_at(configurations.items[index]->value, "webhooks");
        for (size_t item = 0; item < value_length(webhooks); item++) {
            read_backend(survey, configurations.items[index], webhooks->items[item]);
        }
    }
    read_volumes(survey);
}

// The pods of a few more nodes, for the extra pods that have no place yet.
static Texts read_nodes(Survey *survey, size_t most) {
    const Snapshot *cluster = survey->future->facts->cluster;
    ObjectId pods = scope_of("", "Pod", TEXT(""));
    Texts nodes = {0};
    if (snapshot_presence(cluster, scope_of("", "Node", TEXT(""))) != PRESENCE_ABSENT ||
        reader_refusal(survey->reader, pods).status) {
        return nodes;
    }
    for (size_t index = 0; index < survey->surging.count && nodes.count < most; index++) {
        SCRATCH(scratch);
        Berth berth = surge_find_berth(scratch, cluster, survey->surging.items[index]);
        for (size_t item = 0; !berth.is_found && item < berth.unread.count && nodes.count < most; item++) {
            Text name = berth.unread.items[item]->id.name;
            if (!texts_contain(&nodes, name)) {
                VECTOR_PUSH(survey->arena, &nodes, name);
                note_need(survey, pods);
                reader_list(survey->reader, pods, TEXT(""),
                            text_format(scratch,
                                        "spec.nodeName=%.*s,status.phase!=Succeeded,status.phase!=Failed",
                                        TEXT_ARG(name)));
            }
        }
    }
    return nodes;
}

static bool read_in_rounds(Survey *survey, Error *error) {
    Snapshot *cluster = reader_snapshot(survey->reader);
    for (size_t round = 1; round <= NODE_ROUNDS; round++) {
        Texts nodes = read_nodes(survey, NODES_PER_ROUND * round);
        if (!reader_finish(survey->reader, error)) {
            return false;
        }
        bool was_refused = reader_refusal(survey->reader, scope_of("", "Pod", TEXT(""))).status;
        for (size_t index = 0; !was_refused && index < nodes.count; index++) {
            snapshot_mark(cluster, node_pods_scope(nodes.items[index]), PRESENCE_ABSENT);
        }
    }
    return true;
}

static void note_unread(Arena *arena, const Survey *survey, AccessFacts *access) {
    for (size_t index = 0; index < survey->needed.count; index++) {
        const ObjectId *id = survey->needed.entries[index].value;
        if (reader_refusal(survey->reader, *id).status) {
            Text what = text_format(arena, "%.*s%s%.*s", TEXT_ARG(future_resource(survey->future, *id)),
                                    id->namespace.length ? " in " : "", TEXT_ARG(id->namespace));
            if (!texts_contain(&access->unread, what)) {
                VECTOR_PUSH(arena, &access->unread, what);
            }
        }
    }
}

static bool changes_anything(const Facts *facts) {
    for (size_t index = 0; facts->operation != OPERATION_STATUS && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (facts_will_write(facts, change) || change_deletes(change)) {
            return true;
        }
    }
    return false;
}

bool surroundings_read(Arena *arena, Api *api, Reader *reader, Facts *facts, bool try_pods, Error *error) {
    if (!changes_anything(facts)) {
        return true;
    }
    SCRATCH(scratch);
    Survey survey = {scratch, reader, future_new(scratch, facts), {.arena = scratch}, {0}};
    AccessFacts *access = ARENA_NEW(arena, AccessFacts);
    facts->access = access;
    // OLM writes with its own rights.
    if (facts->deployer != DEPLOYER_OLM) {
        access_review_start(arena, api, survey.future, access);
    }
    read_first(&survey);
    if (!reader_finish(reader, error)) {
        return false;
    }
    if (try_pods) {
        pod_trials_send(arena, api, survey.future);
    }
    read_second(&survey);
    if (!read_in_rounds(&survey, error)) {
        return false;
    }
    api_finish(api);
    note_unread(arena, &survey, access);
    return true;
}
