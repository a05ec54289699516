#include "kube/reference.h"

#include "kube/api_versions.h"
#include "kube/pod.h"
#include "value/path.h"

// `holder` leads to maps that have the target's name under `name`, and may have `key`, `optional`,
// `namespace`, and for an empty `kind` the kind and its group.
typedef struct Field {
    const char *holder;
    const char *name;
    const char *kind;
} Field;

static const Field container_fields[] = {
    {"env[*].valueFrom.configMapKeyRef", "name", "ConfigMap"},
    {"env[*].valueFrom.secretKeyRef", "name", "Secret"},
    {"envFrom[*].configMapRef", "name", "ConfigMap"},
    {"envFrom[*].secretRef", "name", "Secret"},
};

static const Field pod_fields[] = {
    {"", "serviceAccountName", "ServiceAccount"},
    {"", "priorityClassName", "PriorityClass.scheduling.k8s.io"},
    {"", "runtimeClassName", "RuntimeClass.node.k8s.io"},
    {"imagePullSecrets[*]", "name", "Secret"},
    {"volumes[*].configMap", "name", "ConfigMap"},
    {"volumes[*].secret", "secretName", "Secret"},
    {"volumes[*].persistentVolumeClaim", "claimName", "PersistentVolumeClaim"},
    {"volumes[*].projected.sources[*].configMap", "name", "ConfigMap"},
    {"volumes[*].projected.sources[*].secret", "name", "Secret"},
    {"volumes[*].csi.nodePublishSecretRef", "name", "Secret"},
    {"volumes[*].ephemeral.volumeClaimTemplate.spec", "storageClassName", "StorageClass.storage.k8s.io"},
};

#define BINDINGS "RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io"

static const struct {
    const char *kinds;
    Field field;
} object_fields[] = {
    {BINDINGS, {"roleRef", "name", ""}},
    {BINDINGS, {"subjects[*]", "name", ""}},
    {"StatefulSet.apps", {"spec", "serviceName", "Service"}},
    {"StatefulSet.apps",
     {"spec.volumeClaimTemplates[*].spec", "storageClassName", "StorageClass.storage.k8s.io"}},
    {"PersistentVolumeClaim", {"spec", "storageClassName", "StorageClass.storage.k8s.io"}},
    {"PersistentVolumeClaim", {"spec", "volumeName", "PersistentVolume"}},
    {"PersistentVolumeClaim", {"spec.dataSource", "name", ""}},
    {"ServiceAccount", {"imagePullSecrets[*]", "name", "Secret"}},
    {"HorizontalPodAutoscaler.autoscaling", {"spec.scaleTargetRef", "name", ""}},
    {"Ingress.networking.k8s.io", {"spec", "ingressClassName", "IngressClass.networking.k8s.io"}},
    {"Ingress.networking.k8s.io", {"spec.defaultBackend.service", "name", "Service"}},
    {"Ingress.networking.k8s.io", {"spec.rules[*].http.paths[*].backend.service", "name", "Service"}},
    {"Ingress.networking.k8s.io", {"spec.rules[*].http.paths[*].backend", "serviceName", "Service"}},
    {"Ingress.networking.k8s.io", {"spec.tls[*]", "secretName", "Secret"}},
    {KIND_WEBHOOKS, {"webhooks[*].clientConfig.service", "name", "Service"}},
    {"ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
     {"spec", "policyName", "ValidatingAdmissionPolicy.admissionregistration.k8s.io"}},
    {"APIService.apiregistration.k8s.io", {"spec.service", "name", "Service"}},
    {KIND_DEFINITION, {"spec.conversion.webhook.clientConfig.service", "name", "Service"}},
};

typedef struct Collector {
    Arena *arena;
    Arena *scratch;
    const Object *object;
    References references;
} Collector;

static ObjectId target_kind(const Value *holder, const char *kind) {
    ObjectId target = {0};
    text_cut(text_of(kind), TEXT("."), &target.kind, &target.group);
    if (!target.kind.length) {
        Text group = text_or(value_text_at(holder, "apiGroup"), value_text_at(holder, "group"));
        target.kind = value_text_at(holder, "kind");
        target.group = text_or(group, api_version_group(value_text_at(holder, "apiVersion")));
    }
    if (!target.group.length && text_among(target.kind, "Role ClusterRole")) {
        target.group = TEXT("rbac.authorization.k8s.io");
    }
    return target;
}

static void add(Collector *collector, const Value *holder, const Value *name, const char *kind,
                bool inferred) {
    Reference reference = {.target = target_kind(holder, kind),
                           .key = value_text_at(holder, "key"),
                           .node = name,
                           .optional = value_true_at(holder, "optional"),
                           .inferred = inferred};
    if (!value_text(name).length || text_among(reference.target.kind, "User Group")) {
        return;
    }
    bool namespaced = true;
    if (!api_built_in_scope(reference.target.group, reference.target.kind, &namespaced) || namespaced) {
        reference.target.namespace =
            text_or(value_text_at(holder, "namespace"), collector->object->id.namespace);
    }
    reference.target.name = value_text(name);
    VECTOR_PUSH(collector->arena, &collector->references, reference);
    // A volume that picks keys needs each of them.
    const Value *items = inferred ? NULL : value_at(holder, "items");
    for (size_t index = 0; index < value_length(items); index++) {
        reference.node = value_at(value_item(items, index), "key");
        reference.key = value_text(reference.node);
        VECTOR_PUSH(collector->arena, &collector->references, reference);
    }
}

static void collect(Collector *collector, const Value *root, const Field *fields, size_t count) {
    for (size_t field = 0; field < count; field++) {
        Values holders = value_select(collector->scratch, root, fields[field].holder);
        for (size_t index = 0; index < holders.count; index++) {
            const Value *holder = holders.items[index];
            add(collector, holder, value_at(holder, fields[field].name), fields[field].kind, false);
        }
    }
}

static void collect_pod(Collector *collector, const Value *spec) {
    collect(collector, spec, pod_fields, COUNT_OF(pod_fields));
    if (!value_at(spec, "serviceAccountName")) {
        add(collector, spec, value_at(spec, "serviceAccount"), "ServiceAccount", false);
    }
    Values containers = pod_containers(collector->scratch, spec);
    for (size_t index = 0; index < containers.count; index++) {
        collect(collector, containers.items[index], container_fields, COUNT_OF(container_fields));
    }
}

// The kind that a field's name suggests: "" where it names some object, and NULL where it names none.
static const char *suggested_kind(Arena *arena, Text key) {
    static const struct {
        const char *ending;
        const char *kind;
    } endings[] = {{"secret", "Secret"},
                   {"configmap", "ConfigMap"},
                   {"serviceaccount", "ServiceAccount"},
                   {"claim", "PersistentVolumeClaim"},
                   {"storageclass", "StorageClass.storage.k8s.io"}};
    Text word = text_without_suffix(text_lower(arena, key), TEXT("s"));
    Text stem = text_without_suffix(text_without_suffix(word, TEXT("ref")), TEXT("name"));
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        if (text_ends_with(text_without_suffix(stem, TEXT("key")), text_of(endings[index].ending))) {
            return endings[index].kind;
        }
    }
    return stem.length && stem.length < word.length ? "" : NULL;
}

// `kind` is what the name of the field that holds `value` suggests.
static void infer(Collector *collector, const Value *value, const char *kind) {
    const Value *name = value_at(value, "name");
    if (kind && value_is(value, VALUE_STRING)) {
        add(collector, NULL, value, kind, true);
    } else if (name && (kind || value_text_at(value, "kind").length)) {
        add(collector, value, name, kind && !value_at(value, "kind") ? kind : "", true);
    }
    for (size_t index = 0; index < value_length(value); index++) {
        infer(collector, value->items[index], kind);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        infer(collector, value->members[index].value,
              suggested_kind(collector->scratch, value->members[index].key));
    }
}

References references_of(Arena *arena, const Object *object) {
    SCRATCH(scratch);
    Collector collector = {.arena = arena, .scratch = scratch, .object = object};
    const Value *spec = pod_spec(object);
    if (spec) {
        collect_pod(&collector, spec);
    } else if (!api_group_is_built_in(object->id.group)) {
        infer(&collector, value_at(object->value, "spec"), NULL);
    } else if (object_is(object, "Secret")) {
        // The token controller deletes a token whose account does not exist.
        const Value *annotations = value_at(object->value, "metadata.annotations");
        add(&collector, NULL, value_get(annotations, TEXT("kubernetes.io/service-account.name")),
            "ServiceAccount", false);
    }
    for (size_t index = 0; index < COUNT_OF(object_fields); index++) {
        if (object_is(object, object_fields[index].kinds)) {
            collect(&collector, object->value, &object_fields[index].field, 1);
        }
    }
    return collector.references;
}

static bool holds(const Value *root, const Value *node) {
    SCRATCH(scratch);
    return value_path_to(scratch, root, node).length > 0;
}

// The kubelet sets up only the volumes that a container uses, but the scheduler looks at every claim.
static bool volume_is_used(const Object *object, const Value *volume) {
    Text name = value_text_at(volume, "name");
    if (value_find_item(value_at(object->value, "spec.volumeClaimTemplates"), "metadata.name", name)) {
        return false;
    }
    SCRATCH(scratch);
    Values containers = pod_containers(scratch, pod_spec(object));
    for (size_t index = 0; index < containers.count; index++) {
        if (value_find_item(value_at(containers.items[index], "volumeMounts"), "name", name)) {
            return true;
        }
    }
    return value_at(volume, "persistentVolumeClaim") != NULL;
}

static bool is_given(ObjectId id) {
    return (object_id_is(id, "ServiceAccount") && text_is(id.name, "default")) ||
           (object_id_is(id, "ConfigMap") &&
            text_among(id.name, "kube-root-ca.crt openshift-service-ca.crt istio-ca-root-cert")) ||
           (text_is(id.kind, "PriorityClass") && text_starts_with(id.name, TEXT("system-")));
}

bool reference_blocks_pod(const Object *object, const Reference *reference) {
    const Value *spec = pod_spec(object);
    if (!spec || reference->optional || is_given(reference->target) ||
        text_among(reference->target.kind, "StorageClass Service") ||
        holds(value_at(spec, "imagePullSecrets"), reference->node)) {
        return false;
    }
    const Value *volumes = value_at(spec, "volumes");
    for (size_t index = 0; index < value_length(volumes); index++) {
        if (holds(volumes->items[index], reference->node)) {
            return volume_is_used(object, volumes->items[index]);
        }
    }
    return true;
}

bool reference_key_is_in(const Reference *reference, const Object *target) {
    static const char *const places[] = {"data", "stringData", "binaryData"};
    for (size_t index = 0; reference->key.length && index < COUNT_OF(places); index++) {
        if (value_get(value_at(target->value, places[index]), reference->key)) {
            return true;
        }
    }
    return !reference->key.length;
}

bool reference_is_essential(const Object *object, const Reference *reference) {
    if (object_is(object, BINDINGS)) {
        return reference->node == value_at(object->value, "roleRef.name");
    }
    if (object_is(object, "Ingress.networking.k8s.io")) {
        // A load balancer controller may take the backend's name for an action of its own.
        SCRATCH(scratch);
        Text action =
            text_format(scratch, "alb.ingress.kubernetes.io/actions.%.*s", TEXT_ARG(reference->target.name));
        return text_is(reference->target.kind, "Service") &&
               !object_annotation(object->value, action.data).length;
    }
    return object_is(object, "HorizontalPodAutoscaler.autoscaling");
}

bool reference_is_judged(const Object *object) {
    return pod_template(object) ||
           (api_group_is_built_in(object->id.group) &&
            !object_is(object, KIND_WEBHOOKS " " KIND_DEFINITION " APIService.apiregistration.k8s.io"));
}
