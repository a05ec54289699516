// What the API server fills in. Its OpenAPI document states only a few defaults; the table here adds those
// that stand inside a field that cannot change, or that a rule needs.
#include "kube/schema.h"

#include "kube/schema_table.h"
#include "value/json.h"

typedef struct Default {
    const char *field;
    const char *types; // NULL for any
    const char *json;
} Default;

#define CONTAINERS "Container EphemeralContainer"
#define CLAIM_AND_VOLUME "PersistentVolumeClaimSpec PersistentVolumeSpec"

static const Default DEFAULTS[] = {
    {"dnsPolicy", "PodSpec", "\"ClusterFirst\""},
    {"restartPolicy", "PodSpec", "\"Always\""},
    {"schedulerName", "PodSpec", "\"default-scheduler\""},
    {"securityContext", "PodSpec", "{}"},
    {"terminationGracePeriodSeconds", "PodSpec", "30"},
    {"hostNetwork", "PodSpec", "false"},
    {"hostPID", "PodSpec", "false"},
    {"hostIPC", "PodSpec", "false"},
    {"terminationMessagePath", CONTAINERS, "\"/dev/termination-log\""},
    {"terminationMessagePolicy", CONTAINERS, "\"File\""},
    {"stdin", CONTAINERS, "false"},
    {"stdinOnce", CONTAINERS, "false"},
    {"tty", CONTAINERS, "false"},
    {"hostPort", "ContainerPort", "0"},
    {"initialDelaySeconds", "Probe", "0"},
    {"timeoutSeconds", "Probe", "1"},
    {"periodSeconds", "Probe", "10"},
    {"successThreshold", "Probe", "1"},
    {"failureThreshold", "Probe", "3"},
    {"path", "HTTPGetAction", "\"/\""},
    {"scheme", "HTTPGetAction", "\"HTTP\""},
    {"apiVersion", "ObjectFieldSelector", "\"v1\""},
    {"divisor", "ResourceFieldSelector", "0"},
    {"defaultMode", NULL, "420"},
    {"readOnly", NULL, "false"},
    {"expirationSeconds", "ServiceAccountTokenProjection", "3600"},
    {"volumeMode", CLAIM_AND_VOLUME, "\"Filesystem\""},
    {"podManagementPolicy", "StatefulSetSpec", "\"OrderedReady\""},
    {"revisionHistoryLimit", "StatefulSetSpec", "10"},
    {"completionMode", "JobSpec", "\"NonIndexed\""},
    {"status", "PodFailurePolicyOnPodConditionsPattern", "\"True\""},
    {"type", "Secret", "\"Opaque\""},
    {"apiGroup", "RoleRef", "\"rbac.authorization.k8s.io\""},
    {"reclaimPolicy", "StorageClass", "\"Delete\""},
    {"volumeBindingMode", "StorageClass", "\"Immediate\""},
    {"preemptionPolicy", "PriorityClass", "\"PreemptLowerPriority\""},
    {"attachRequired", "CSIDriverSpec", "true"},
    {"podInfoOnMount", "CSIDriverSpec", "false"},
    {"storageCapacity", "CSIDriverSpec", "false"},
    {"fsGroupPolicy", "CSIDriverSpec", "\"ReadWriteOnceWithFSType\""},
    {"volumeLifecycleModes", "CSIDriverSpec", "[\"Persistent\"]"},
    {"allocationMode", "ExactDeviceRequest DeviceSubRequest", "\"ExactCount\""},
    {"count", "ExactDeviceRequest DeviceSubRequest", "1"},
};

static const char *pull_policy(Text image) {
    Text name;
    Text digest;
    bool pinned = text_cut(image, TEXT("@"), &name, &digest);
    size_t slash = text_find_last(name, TEXT("/"));
    bool tagged = text_contains(slash == TEXT_NOT_FOUND ? name : text_from(name, slash), TEXT(":"));
    bool latest = tagged ? text_ends_with(name, TEXT(":latest")) : !pinned;
    return latest ? "\"Always\"" : "\"IfNotPresent\"";
}

// Defaults that depend on the fields beside them.
static const char *computed_default(Text type, const Value *parent, Text key) {
    if (text_is(key, "imagePullPolicy") && text_among(type, CONTAINERS)) {
        return pull_policy(value_text_at(parent, "image"));
    }
    if (text_is(key, "emptyDir") && text_is(type, "Volume") && value_member_count(parent) == 1) {
        return "{}";
    }
    if (text_is(key, "completions") && text_is(type, "JobSpec") && !value_at(parent, "parallelism")) {
        return "1";
    }
    return NULL;
}

static Text built_in_default(Schema structure, const Value *parent, Text key) {
    const BuiltInField *field = built_in_field_find(structure.built_in, key, structure.minors);
    if (!field) {
        return (Text){0};
    }
    Text type = schema_name(structure);
    for (size_t index = 0; index < COUNT_OF(DEFAULTS); index++) {
        const Default *known = &DEFAULTS[index];
        if (text_is(key, known->field) && (!known->types || text_among(type, known->types))) {
            return text_of(known->json);
        }
    }
    return text_or(text_of(computed_default(type, parent, key)), built_in_word(field->default_json));
}

const Value *schema_default(Arena *arena, Schema structure, const Value *parent, Text key) {
    if (!structure.built_in) {
        return value_at(value_get(value_at(structure.custom, "properties"), key), "default");
    }
    // Two names for one field.
    if (text_is(schema_name(structure), "PodSpec") && text_among(key, "serviceAccount serviceAccountName")) {
        return value_at(parent, text_is(key, "serviceAccount") ? "serviceAccountName" : "serviceAccount");
    }
    Text json = built_in_default(structure, parent, key);
    Error error;
    return json.length ? json_parse(arena, json, &error) : NULL;
}
