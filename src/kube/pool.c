#include "kube/pool.h"

#include "base/semver.h"
#include "kube/pod.h"

bool is_control_plane(ObjectId id) {
    return text_is(id.group, CONTROL_PLANES) && text_ends_with(id.kind, TEXT("ControlPlane"));
}

bool is_pool(ObjectId id) {
    return is_control_plane(id) || object_id_is(id, KIND_MACHINE_DEPLOYMENT);
}

bool is_cluster_api_template(ObjectId id) {
    return text_ends_with(id.group, TEXT("." CLUSTER_API)) && text_ends_with(id.kind, TEXT("Template"));
}

bool drives_machines(const Object *object) {
    return object &&
           (is_pool(object->id) || (object_is(object, KIND_CLUSTER) && pool_version(object).length));
}

bool is_v1beta1(const Object *object) {
    return !text_ends_with(object->api_version, TEXT("/v1beta2"));
}

const char *pool_version_path(const Object *pool) {
    if (object_is(pool, KIND_CLUSTER)) {
        return "spec.topology.version";
    }
    return is_control_plane(pool->id) ? "spec.version" : "spec.template.spec.version";
}

const char *pool_template_path(const Object *pool) {
    if (!is_control_plane(pool->id)) {
        return "spec.template.spec.infrastructureRef";
    }
    static const char *const places[] = {"spec.machineTemplate.spec.infrastructureRef",
                                         "spec.infrastructureTemplate"};
    for (size_t index = 0; index < COUNT_OF(places); index++) {
        if (value_at(pool->value, places[index])) {
            return places[index];
        }
    }
    return "spec.machineTemplate.infrastructureRef";
}

const char *pool_strategy_path(const Object *pool) {
    if (!is_v1beta1(pool)) {
        return "spec.rollout.strategy";
    }
    return is_control_plane(pool->id) ? "spec.rolloutStrategy" : "spec.strategy";
}

Text pool_version(const Object *pool) {
    return pool ? value_text_at(pool->value, pool_version_path(pool)) : TEXT("");
}

ObjectId cluster_api_reference(const Object *object, const char *path) {
    const Value *reference = value_at(object->value, path);
    Text group = text_or(value_text_at(reference, "apiGroup"),
                         api_version_group(value_text_at(reference, "apiVersion")));
    return (ObjectId){group, value_text_at(reference, "kind"), object->id.namespace,
                      value_text_at(reference, "name")};
}

ObjectId pool_template(const Object *pool) {
    return cluster_api_reference(pool, pool_template_path(pool));
}

ObjectId pool_bootstrap_template(const Object *pool) {
    return cluster_api_reference(pool, "spec.template.spec.bootstrap.configRef");
}

ObjectId cluster_control_plane(const Object *cluster) {
    return cluster ? cluster_api_reference(cluster, "spec.controlPlaneRef") : (ObjectId){0};
}

Text pool_cluster_name(const Object *pool) {
    if (object_is(pool, KIND_CLUSTER)) {
        return pool->id.name;
    }
    const Value *owner =
        value_find_item(value_at(pool->value, "metadata.ownerReferences"), "kind", TEXT("Cluster"));
    Text named = text_or(value_text_at(pool->value, "spec.clusterName"),
                         object_label(pool->value, CLUSTER_API "/cluster-name"));
    return text_or(named, value_text_at(owner, "name"));
}

int64_t pool_replicas(const Object *pool) {
    int64_t replicas =
        value_integer_at(pool->value, "spec.replicas", value_integer_at(pool->value, "status.replicas", 1));
    return replicas < 0 || replicas > INT32_MAX ? 0 : replicas;
}

static const Value *rolling_update(const Object *pool) {
    return value_at(value_at(pool->value, pool_strategy_path(pool)), "rollingUpdate");
}

int64_t pool_max_surge(const Object *pool) {
    return (int32_t)pod_count_of(value_at(rolling_update(pool), "maxSurge"), "1", pool_replicas(pool), true);
}

int64_t pool_max_unavailable(const Object *pool) {
    if (is_control_plane(pool->id)) {
        return pool_max_surge(pool) == 0;
    }
    return (int32_t)pod_count_of(value_at(rolling_update(pool), "maxUnavailable"), "0", pool_replicas(pool),
                                 false);
}

bool cluster_api_is_paused(const Object *object) {
    return object &&
           (value_true_at(object->value, "spec.paused") ||
            value_get(value_at(object->value, "metadata.annotations"), TEXT(CLUSTER_API "/paused")));
}

const Value *cluster_api_condition(const Object *object, const char *type) {
    const Value *newer =
        value_find_item(value_at(object->value, "status.v1beta2.conditions"), "type", text_of(type));
    return newer ? newer : object_condition(object->value, type);
}

bool versions_agree(Text left, Text right) {
    Semver first;
    Semver second;
    if (!semver_parse(left, &first) || !semver_parse(right, &second)) {
        return text_equal(left, right);
    }
    return first.major == second.major && first.minor == second.minor && first.patch == second.patch;
}

int64_t version_minor(Text version) {
    Semver parsed;
    return semver_parse(version, &parsed) && parsed.minor <= INT32_MAX ? (int64_t)parsed.minor : -1;
}

int64_t kubelet_skew(int64_t minor) {
    return minor >= 28 ? 3 : 2;
}
