#include "kube/immutable.h"

#include "kube/config_data.h"
#include "kube/meaning.h"
#include "kube/quantity.h"
#include "value/path.h"

typedef struct Update {
    Arena *arena;
    const Value *before;
    const Value *after; // the whole object as it would be
    bool live;          // `before` comes from the cluster, so what it lacks is really unset
    bool by_release;    // the release itself changes this field; if not, the cluster's copy has strayed
    int minor;
    Difference difference;
    ImmutableChanges changes;
} Update;

typedef enum Verdict {
    ALLOWED,
    LIKELY_REFUSED,
    REFUSED,
} Verdict;

typedef struct ImmutableField {
    const char *kinds;
    const char *parent;
    const char *keys; // below the parent, separated by spaces
    const char *noun;
    Verdict (*judge)(const Update *update); // of a difference; NULL refuses all
    const char *ignored;                    // as in a Comparison
    int mutable_since;                      // the minor that allows it; 0 if none does
} ImmutableField;

static bool text_is_at(const Value *object, const char *path, const char *string) {
    return text_is(value_text_at(object, path), string);
}

static Verdict once_set(const Update *update) {
    return update->difference.before || text_contains(update->difference.path, TEXT(".")) ? REFUSED : ALLOWED;
}

// Admission webhooks rewrite pod specs, so the cluster's copy may differ although nothing is changing.
static Verdict pod_change(const Update *update) {
    return update->by_release ? REFUSED : LIKELY_REFUSED;
}

static bool never_started(const Value *job) {
    return value_true_at(job, "spec.suspend") && !value_at(job, "status.startTime");
}

static Verdict started_job(const Update *update) {
    return never_started(update->before) && update->minor >= 23 ? ALLOWED : pod_change(update);
}

static Verdict waiting_job(const Update *update) {
    return never_started(update->before) && update->minor >= 23 ? pod_change(update) : ALLOWED;
}

static Verdict job_completions(const Update *update) {
    const Value *spec = value_at(update->after, "spec");
    bool elastic = update->minor >= 27 && text_is_at(spec, "completionMode", "Indexed") &&
                   value_integer_at(spec, "completions", -1) == value_integer_at(spec, "parallelism", 1);
    return elastic ? ALLOWED : REFUSED;
}

static bool both_of_type(const Update *update, const char *type) {
    return text_is_at(update->before, "spec.type", type) && text_is_at(update->after, "spec.type", type);
}

// The server keeps what it has allocated where the new object says nothing.
static Verdict allocated(const Update *update) {
    if (!update->difference.after || text_is_at(update->before, "spec.type", "ExternalName") ||
        text_is_at(update->after, "spec.type", "ExternalName")) {
        return ALLOWED;
    }
    bool known = update->difference.before || text_is(value_text(update->difference.after), "None");
    return known ? REFUSED : LIKELY_REFUSED;
}

// A second address family may come and go.
static Verdict primary_address(const Update *update) {
    return text_ends_with(update->difference.path, TEXT("[0]")) ? allocated(update) : ALLOWED;
}

static Verdict primary_family(const Update *update) {
    return text_is_at(update->before, "spec.clusterIP", "None") ? ALLOWED : primary_address(update);
}

static Verdict balancer_class(const Update *update) {
    return both_of_type(update, "LoadBalancer") ? REFUSED : ALLOWED;
}

static Verdict health_port(const Update *update) {
    bool in_use = both_of_type(update, "LoadBalancer") &&
                  text_is_at(update->before, "spec.externalTrafficPolicy", "Local") &&
                  text_is_at(update->after, "spec.externalTrafficPolicy", "Local");
    return in_use ? allocated(update) : ALLOWED;
}

// A claim with no class is given the cluster's default one when it is created.
static Verdict claim_class(const Update *update) {
    if (update->difference.before) {
        return REFUSED;
    }
    return update->live ? ALLOWED : LIKELY_REFUSED;
}

static Verdict claim_size(const Update *update) {
    long double before = 0;
    long double after = 0;
    const Value *capacity = value_at(update->before, "status.capacity.storage");
    if (!quantity_parse(value_at(update->before, "spec.resources.requests.storage"), &before) ||
        !quantity_parse(value_at(update->after, "spec.resources.requests.storage"), &after)) {
        return ALLOWED;
    }
    if (after >= before) {
        return update->live && !text_is_at(update->before, "status.phase", "Bound") ? REFUSED : ALLOWED;
    }
    // An expansion that has failed may be taken back, as far as the volume's real size.
    long double real = 0;
    return quantity_parse(capacity, &real) && after > real && update->minor >= 32 ? ALLOWED : REFUSED;
}

static Verdict when_frozen(const Update *update) {
    return value_true_at(update->before, "immutable") ? REFUSED : ALLOWED;
}

// A second range of the other family may be added.
static Verdict first_range(const Update *update) {
    return update->difference.before ? REFUSED : ALLOWED;
}

// podCIDR and podCIDRs are one field, and either name keeps it set.
static Verdict node_range(const Update *update) {
    const Value *range = value_at(update->before, "spec.podCIDR");
    const Value *after = update->difference.after;
    bool same = !after || (value_length(after) == 1 && value_equal(after->items[0], range));
    return !same && (range || update->difference.before) ? REFUSED : ALLOWED;
}

// Items may come and go, but not change.
static Verdict item_edited(const Update *update) {
    Text path = update->difference.path;
    return text_contains(path, TEXT("].")) && !text_ends_with(path, TEXT("].name")) ? REFUSED : ALLOWED;
}

static Verdict labels_removed(const Update *update) {
    return value_at(update->after, "spec.template.metadata.labels") ? ALLOWED : pod_change(update);
}

static Verdict only_shortened(const Update *update) {
    int64_t before = value_integer(update->difference.before, INT64_MAX);
    return value_integer(update->difference.after, INT64_MAX) > before ? REFUSED : ALLOWED;
}

static size_t length_at(const Value *object, const char *path) {
    return value_length(value_at(object, path));
}

static Verdict only_appended(const Update *update) {
    bool appended = !update->difference.before && !text_contains(update->difference.path, TEXT("]."));
    return appended ? ALLOWED : pod_change(update);
}

static Verdict gate_added(const Update *update) {
    const char *path = "spec.schedulingGates";
    return length_at(update->after, path) > length_at(update->before, path) ? REFUSED : ALLOWED;
}

static Verdict true_by_default(const Update *update) {
    const Value *before = update->difference.before;
    const Value *after = update->difference.after;
    return (!before || before->boolean) == (!after || after->boolean) ? ALLOWED : REFUSED;
}

// A headless Service with no selector is given both address families, which the cluster may not have.
static Verdict both_families(const Update *update) {
    bool has_both = text_is_at(update->before, "spec.clusterIP", "None") &&
                    value_is_empty(value_at(update->before, "spec.selector")) &&
                    !value_at(update->before, "spec.ipFamilies") &&
                    !value_at(update->after, "spec.ipFamilyPolicy");
    return has_both && update->minor >= 21 ? LIKELY_REFUSED : ALLOWED;
}

#define WORKLOADS "Deployment.apps ReplicaSet.apps DaemonSet.apps StatefulSet.apps Job.batch"
#define BINDINGS "RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io"
#define VOLUME_SOURCES                                                                                       \
    "awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk "    \
    "glusterfs hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos "  \
    "vsphereVolume"

static const ImmutableField FIELDS[] = {
    {WORKLOADS, "spec", "selector", "selector"},
    {"StatefulSet.apps", "spec", "serviceName podManagementPolicy"},
    {"StatefulSet.apps", "spec", "volumeClaimTemplates", "claim template", NULL,
     "PersistentVolumeClaim.apiVersion PersistentVolumeClaim.kind PersistentVolumeClaim.status"},
    {"StatefulSet.apps", "spec", "revisionHistoryLimit", .mutable_since = 34},
    {"Job.batch", "spec", "template", "pod template", started_job},
    {"Job.batch", "spec", "template", "pod template", waiting_job,
     "ObjectMeta.labels ObjectMeta.annotations PodSpec.nodeSelector PodSpec.affinity PodSpec.tolerations "
     "PodSpec.schedulingGates"},
    // The labels that the server added go with the release's.
    {"Job.batch", "spec.template.metadata", "labels", "pod template", labels_removed},
    {"Job.batch", "spec", "completions", NULL, job_completions},
    {"Job.batch", "spec", "completionMode podFailurePolicy backoffLimitPerIndex managedBy successPolicy"},
    {"Pod", "", "spec", "spec", pod_change,
     "Container.image PodSpec.activeDeadlineSeconds PodSpec.tolerations PodSpec.schedulingGates "
     "PodSpec.enableServiceLinks PodSpec.priority PodSpec.preemptionPolicy PodSpec.serviceAccount"},
    {"Pod", "spec", "activeDeadlineSeconds", NULL, only_shortened},
    {"Pod", "spec", "tolerations", NULL, only_appended, "Toleration.tolerationSeconds"},
    {"Pod", "spec", "schedulingGates", NULL, gate_added},
    {"Pod", "spec", "enableServiceLinks", NULL, true_by_default},
    {"Service", "spec", "selector ipFamilies", "address family", both_families},
    {"Service", "spec", "clusterIP", "cluster address", allocated},
    {"Service", "spec", "clusterIPs", "cluster address", primary_address},
    {"Service", "spec", "ipFamilies", "address family", primary_family},
    {"Service", "spec", "loadBalancerClass", NULL, balancer_class},
    {"Service", "spec", "healthCheckNodePort", NULL, health_port},
    {"PersistentVolumeClaim", "spec", "accessModes selector volumeMode dataSource dataSourceRef"},
    {"PersistentVolumeClaim", "spec", "storageClassName", "storage class", claim_class},
    {"PersistentVolumeClaim", "spec", "volumeName", NULL, once_set},
    {"PersistentVolumeClaim", "spec.resources", "limits"},
    {"PersistentVolumeClaim", "spec.resources.requests", "storage", "size", claim_size},
    {"PersistentVolume", "spec", VOLUME_SOURCES, "volume source", NULL,
     "CSIPersistentVolumeSource.controllerExpandSecretRef"},
    {"PersistentVolume", "spec", "volumeMode"},
    {"PersistentVolume", "spec", "nodeAffinity", NULL, once_set},
    {"Secret", "", "type"},
    {"Secret ConfigMap", "", "immutable", "immutable mark", when_frozen},
    {"ResourceQuota", "spec", "scopes"},
    {"Node", "spec", "podCIDR podCIDRs", NULL, node_range},
    {"Node", "spec", "providerID", NULL, once_set},
    {"Node", "spec", "externalID"},
    {"Event.events.k8s.io", "",
     "action eventTime note reason regarding related reportingController reportingInstance type"},
    {"CSINode.storage.k8s.io", "spec", "drivers", NULL, item_edited},
    {BINDINGS, "", "roleRef"},
    {"ControllerRevision.apps", "", "data"},
    {KIND_DEFINITION, "spec", "scope"},
    {KIND_DEFINITION, "spec.names", "kind"},
    {"EndpointSlice.discovery.k8s.io", "", "addressType"},
    {"IngressClass.networking.k8s.io", "spec", "controller"},
    {"IPAddress.networking.k8s.io", "spec", "parentRef"},
    {"ServiceCIDR.networking.k8s.io", "spec", "cidrs", NULL, first_range},
    {"RuntimeClass.node.k8s.io", "", "handler"},
    {"PriorityClass.scheduling.k8s.io", "", "value preemptionPolicy"},
    {"StorageClass.storage.k8s.io", "", "provisioner parameters reclaimPolicy volumeBindingMode"},
    {"VolumeAttributesClass.storage.k8s.io", "", "driverName parameters"},
    {"VolumeAttachment.storage.k8s.io", "", "spec"},
    {"CSIStorageCapacity.storage.k8s.io", "", "nodeTopology storageClassName"},
    {"CSIDriver.storage.k8s.io", "spec", "attachRequired volumeLifecycleModes"},
    {"CSIDriver.storage.k8s.io", "spec", "podInfoOnMount fsGroupPolicy", .mutable_since = 29},
    {"CSIDriver.storage.k8s.io", "spec", "storageCapacity", .mutable_since = 23},
    {"ClusterTrustBundle.certificates.k8s.io", "spec", "signerName"},
    {"ResourceClaim.resource.k8s.io ResourceClaimTemplate.resource.k8s.io", "", "spec"},
    {"ResourceSlice.resource.k8s.io", "spec", "driver nodeName"},
    {"ResourceSlice.resource.k8s.io", "spec.pool", "name"},
};

static Text path_below(Arena *arena, Text parent, Text rest) {
    const char *dot = parent.length && rest.length && rest.data[0] != '[' ? "." : "";
    return text_format(arena, "%.*s%s%.*s", TEXT_ARG(parent), dot, TEXT_ARG(rest));
}

static void add_change(Update *update, Text field, const char *noun, Text path, Verdict verdict) {
    ImmutableChange change = {
        field, noun, path, update->difference.before, update->difference.after, verdict == REFUSED,
    };
    VECTOR_PUSH(update->arena, &update->changes, change);
}

// One row is one change at most: a volume that moves from nfs to csi has not changed twice.
static void check_field(Update *update, const ImmutableField *field, Schema schema, const Object *wanted,
                        const Object *previous) {
    Schema parent = schema_at(schema, field->parent);
    const Value *before = value_at(update->before, field->parent);
    const Value *after = value_at(update->after, field->parent);
    Comparison comparison = {update->arena, field->ignored};
    Text keys = text_of(field->keys);
    Text key;
    while (text_next(&keys, ' ', &key)) {
        if (!meaning_member_differs(&comparison, parent, before, after, key)) {
            continue;
        }
        update->difference = comparison.difference;
        update->by_release =
            !previous || meaning_member_differs(&comparison, parent, value_at(previous->value, field->parent),
                                                value_at(wanted->value, field->parent), key);
        Verdict verdict = field->judge ? field->judge(update) : REFUSED;
        if (verdict != ALLOWED) {
            Text above = text_of(field->parent);
            add_change(update, path_below(update->arena, above, key), field->noun,
                       path_below(update->arena, above, update->difference.path), verdict);
            return;
        }
    }
}

// Several rows may speak of one field.
static bool has_change_in(const Update *update, const ImmutableField *field) {
    for (size_t index = 0; field->noun && index < update->changes.count; index++) {
        if (text_is(text_of(update->changes.items[index].noun), field->noun)) {
            return true;
        }
    }
    return false;
}

static void check_frozen_data(Update *update) {
    Comparison comparison = {update->arena};
    if (!meaning_differs(&comparison, (Schema){0}, config_data(update->arena, update->before),
                         config_data(update->arena, update->after))) {
        return;
    }
    // The content may be secret, so it is left out.
    update->difference = (Difference){0};
    Text key = comparison.difference.path;
    Text path = path_below(update->arena, TEXT("stringData"), key);
    if (value_nearest(update->after, path) == value_nearest(update->after, TEXT("stringData"))) {
        path = path_below(update->arena, TEXT("data"), key);
    }
    add_change(update, TEXT("data"), "data, which is marked immutable,", path, REFUSED);
}

static bool declares_immutable(Arena *arena, Schema schema) {
    const Value *rules = value_at(schema.custom, "x-kubernetes-validations");
    for (size_t index = 0; index < value_length(rules); index++) {
        Text rule = text_trim(value_text_at(rules->items[index], "rule"));
        if (text_among(text_replace(arena, rule, TEXT(" "), TEXT("")), "self==oldSelf oldSelf==self")) {
            return true;
        }
    }
    return false;
}

static void check_custom(Update *update, Schema schema, const Value *before, const Value *after,
                         Buffer *path);

static void check_custom_member(Update *update, Schema schema, const Value *before, const Value *after,
                                Text key, Buffer *path) {
    const Value *old_member = value_get(before, key);
    const Value *new_member = value_get(after, key);
    size_t length = path->length;
    path_add_key(path, key);
    check_custom(update, schema_member(schema, key),
                 old_member ? old_member : schema_default(update->arena, schema, before, key),
                 new_member ? new_member : schema_default(update->arena, schema, after, key), path);
    path->length = length;
}

// A rule that compares with oldSelf runs only where the field has a value on both sides.
static void check_custom(Update *update, Schema schema, const Value *before, const Value *after,
                         Buffer *path) {
    if (!schema.custom || value_is(before, VALUE_NULL) || value_is(after, VALUE_NULL)) {
        return;
    }
    Comparison comparison = {update->arena};
    if (declares_immutable(update->arena, schema) && meaning_differs(&comparison, schema, before, after)) {
        Text field = text_copy(update->arena, buffer_text(path));
        update->difference = comparison.difference;
        add_change(update, field, NULL, path_below(update->arena, field, comparison.difference.path),
                   REFUSED);
        return;
    }
    for (size_t index = 0; index < value_member_count(after); index++) {
        check_custom_member(update, schema, before, after, after->members[index].key, path);
    }
    for (size_t index = 0; index < value_member_count(before); index++) {
        if (!value_get(after, before->members[index].key)) {
            check_custom_member(update, schema, before, after, before->members[index].key, path);
        }
    }
    Table items = meaning_items_by_key(update->arena, schema, schema_is_keyed(schema) ? before : NULL);
    for (size_t index = 0; items.count && index < value_length(after); index++) {
        size_t length = path->length;
        buffer_format(path, "[%zu]", index);
        Text key = schema_item_key(update->arena, schema, after->items[index]);
        check_custom(update, schema_item(schema), table_get(&items, key), after->items[index], path);
        path->length = length;
    }
}

ImmutableChanges immutable_changes(Arena *arena, const Object *before, const Object *after,
                                   const Object *previous, const Schemas *schemas) {
    Schema schema = schemas_find(schemas, after);
    Update update = {
        .arena = arena,
        .before = before->value,
        .after = meaning_merge(arena, schema, before->value, after->value, previous ? previous->value : NULL),
        .live = before != previous,
        .minor = schemas_minor(schemas),
    };
    if (schema.custom && text_equal(before->api_version, after->api_version)) {
        Buffer path = {.arena = arena};
        check_custom(&update, schema, update.before, update.after, &path);
    }
    for (size_t index = 0; schema.built_in && index < COUNT_OF(FIELDS); index++) {
        const ImmutableField *field = &FIELDS[index];
        bool fixed = !field->mutable_since || update.minor < field->mutable_since;
        if (fixed && object_is(after, field->kinds) && !has_change_in(&update, field)) {
            check_field(&update, field, schema, after, previous);
        }
    }
    if (value_true_at(update.before, "immutable") && object_is(after, "Secret ConfigMap")) {
        check_frozen_data(&update);
    }
    return update.changes;
}
