#include "explain/kinds.h"

#include "explain/events.h"
#include "explain/machines.h"
#include "kube/api_versions.h"
#include "kube/health.h"
#include "kube/operator.h"

// How long an object may be on its way before that alone is an error.
#define USUAL_WAIT SECONDS(120)

typedef struct Kind {
    const char *kind; // one, written as for object_is
    Explainer *explainer;
    bool explains_deletion; // is called for an object that is being deleted too, in place of explain_deletion
} Kind;

// A survey goes through these in order, so a chain starts at the earliest kind that the cause holds back.
// Custom kinds that have no line come first of all.
static const Kind kinds[] = {
    {KIND_SUBSCRIPTION, explain_subscription},
    {KIND_OPERATOR_VERSION, explain_operator_version},
    {KIND_INSTALL_PLAN, explain_install_plan},
    {KIND_CATALOG_SOURCE, explain_catalog_source},
    {KIND_EXTENSION, explain_extension},
    {KIND_CLUSTER, explain_cluster},
    {"KubeadmControlPlane." CONTROL_PLANES, explain_pool},
    {KIND_MACHINE_DEPLOYMENT, explain_pool},
    {KIND_MACHINE, explain_machine, true},
    {"Deployment.apps", explain_deployment},
    {"StatefulSet.apps", explain_stateful_set},
    {"DaemonSet.apps", explain_daemon_set},
    {"CronJob.batch", explain_cron_job},
    {"Job.batch", explain_job},
    {"ReplicaSet.apps", explain_replica_set},
    {"ReplicationController", explain_replica_set},
    {"Pod", explain_pod},
    {"PersistentVolumeClaim", explain_claim},
    {"APIService.apiregistration.k8s.io", explain_api_service},
    {"ValidatingWebhookConfiguration.admissionregistration.k8s.io", explain_webhooks},
    {"MutatingWebhookConfiguration.admissionregistration.k8s.io", explain_webhooks},
    {"Ingress.networking.k8s.io", explain_ingress},
    {"Service", explain_service},
    {"HorizontalPodAutoscaler.autoscaling", explain_autoscaler},
    {"PersistentVolume", explain_volume},
    {"Node", explain_node},
};

static const Kind *explainer_of(ObjectId id) {
    // Every provider's control plane is explained alike.
    id.kind = is_control_plane(id) ? TEXT("KubeadmControlPlane") : id.kind;
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        if (object_id_is(id, kinds[index].kind)) {
            return &kinds[index];
        }
    }
    return NULL;
}

static void admit_ignorance(Inquiry *inquiry, const Object *object, Health health) {
    bool failed = health.state == HEALTH_FAILED;
    Blame blame = {"not-ready", failed ? OUTLOOK_OPEN : OUTLOOK_UNKNOWN};
    blame.mild = !failed && inquiry_age(inquiry, object->value, "metadata.creationTimestamp") < USUAL_WAIT;
    Finding *finding = inquiry_blame(inquiry, blame, "%s is not ready: %s", inquiry_name(inquiry, object->id),
                                     inquiry_quote(inquiry, health.detail));
    event_add_evidence(inquiry, finding, event_recent_warning(inquiry, object));
    bool has_events = inquiry_knows_all(inquiry, events_scope(object));
    finding_add_evidence(finding, "no cause shows in its status%s, or in what it owns and names%s",
                         has_events ? " or events" : "", has_events ? "" : "; its events were not read");
    finding_set_fix(finding, "it may only need time; for more: kubectl describe %s",
                    inquiry_argument(inquiry, object->id));
}

void explain_object(Inquiry *inquiry, const Object *object) {
    const Kind *kind = explainer_of(object->id);
    if (value_text_at(object->value, "metadata.deletionTimestamp").length &&
        !(kind && kind->explains_deletion)) {
        // What is on its way out in good time is no fault.
        explain_deletion(inquiry, object);
        return;
    }
    if (kind) {
        kind->explainer(inquiry, object);
    } else if (!api_group_is_built_in(object->id.group) && !is_cluster_api_template(object->id)) {
        explain_resource(inquiry, object);
    }
    // The explainer of a pool always concludes, and its health would go through every machine again.
    Health health =
        drives_machines(object) ? (Health){0} : health_of(inquiry->arena, object, inquiry->snapshot);
    if (!inquiry_found(inquiry).count && !health_is_settled(health)) {
        admit_ignorance(inquiry, object, health);
    }
}

// A workload speaks for what it controls: it knows which pods are of a past revision, or a past run.
static bool is_spoken_for(const Inquiry *inquiry, const Object *object) {
    ObjectId owner = object_id_from_value(object_controller(object->value));
    owner.namespace = object->id.namespace;
    return object_is(object, "Pod ReplicaSet.apps Job.batch") &&
           !value_at(object->value, "metadata.deletionTimestamp") &&
           object_id_is(owner, "Deployment.apps ReplicaSet.apps ReplicationController StatefulSet.apps "
                               "DaemonSet.apps Job.batch CronJob.batch") &&
           snapshot_get(inquiry->snapshot, owner);
}

static bool is_in_survey(const Inquiry *inquiry, ObjectId scope) {
    const Discovery *discovery = inquiry->snapshot->discovery;
    const ApiKind *served = discovery_find(discovery, scope.group, TEXT(""), scope.kind);
    return !discovery || (served && served->listable && (served->namespaced || !scope.namespace.length));
}

static void survey_kind(Inquiry *inquiry, ObjectId scope) {
    Objects objects = is_in_survey(inquiry, scope) ? inquiry_list(inquiry, scope) : (Objects){0};
    for (size_t index = 0; index < objects.count; index++) {
        const Object *object = objects.items[index];
        if (!is_spoken_for(inquiry, object) && !fleet_speaks_for(inquiry, object)) {
            inquiry_follow(inquiry, object);
        }
    }
}

static int compare_kinds(const void *left, const void *right) {
    const ObjectId *first = left;
    const ObjectId *second = right;
    int order = text_compare(first->group, second->group);
    return order ? order : text_compare(first->kind, second->kind);
}

static ObjectIds find_all_kinds(Inquiry *inquiry, Text namespace) {
    const Discovery *discovery = inquiry->snapshot->discovery;
    ObjectIds found = snapshot_kinds(inquiry->arena, inquiry->snapshot);
    for (size_t index = 0; discovery && index < discovery->kinds.count; index++) {
        const ApiKind *kind = discovery->kinds.items[index];
        VECTOR_PUSH(inquiry->arena, &found, (ObjectId){.group = kind->group, .kind = kind->kind});
    }
    VECTOR_SORT(&found, compare_kinds);
    ObjectIds scopes = {0};
    for (size_t index = 0; index < found.count; index++) {
        ObjectId scope = {found.items[index].group, found.items[index].kind, namespace};
        if ((!index || compare_kinds(&found.items[index - 1], &scope)) && is_in_survey(inquiry, scope) &&
            !kind_is_transient(scope)) {
            VECTOR_PUSH(inquiry->arena, &scopes, scope);
        }
    }
    return scopes;
}

ObjectIds explain_all_kinds(Inquiry *inquiry, Text namespace) {
    ObjectIds *scopes = table_get(&inquiry->kinds, namespace);
    if (!scopes) {
        scopes = ARENA_NEW(inquiry->arena, ObjectIds);
        *scopes = find_all_kinds(inquiry, namespace);
        table_put(&inquiry->kinds, namespace, scopes);
    }
    return *scopes;
}

bool kind_is_transient(ObjectId id) {
    return text_among(id.group, "metrics.k8s.io custom.metrics.k8s.io external.metrics.k8s.io events.k8s.io "
                                "packages.operators.coreos.com") ||
           object_id_is(id, "Event ComponentStatus Endpoints");
}

void explain_survey(Inquiry *inquiry, Text namespace) {
    inquiry_follow(inquiry, inquiry_get(inquiry, OBJECT_ID("", "Namespace", TEXT(""), namespace)));
    if (!namespace.length) {
        explain_deletions(inquiry, SCOPE("", "Namespace", namespace));
    }
    ObjectIds scopes = explain_all_kinds(inquiry, namespace);
    for (size_t index = 0; index < scopes.count; index++) {
        if (!api_group_is_built_in(scopes.items[index].group) && !explainer_of(scopes.items[index])) {
            survey_kind(inquiry, scopes.items[index]);
        }
    }
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        ObjectId scope = {.namespace = namespace};
        text_cut(text_of(kinds[index].kind), TEXT("."), &scope.kind, &scope.group);
        survey_kind(inquiry, scope);
    }
    for (size_t index = 0; index < scopes.count; index++) {
        if (api_group_is_built_in(scopes.items[index].group) && !explainer_of(scopes.items[index])) {
            // Plain data can only be wrong in one way: by not going away.
            explain_deletions(inquiry, scopes.items[index]);
        }
    }
}
