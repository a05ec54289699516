#include "kube/topology.h"

#include "value/json.h"

ObjectId topology_class(const Object *cluster) {
    const Value *topology = value_at(cluster->value, "spec.topology");
    Text namespace =
        text_or(value_text_at(topology, "classRef.namespace"), value_text_at(topology, "classNamespace"));
    Text name = text_or(value_text_at(topology, "classRef.name"), value_text_at(topology, "class"));
    return OBJECT_ID(CLUSTER_API, "ClusterClass", text_or(namespace, cluster->id.namespace), name);
}

bool class_plans_steps(const Object *class) {
    return class && (value_length(value_at(class->value, "spec.kubernetesVersions")) ||
                     value_at(class->value, "spec.upgrade.external.generateUpgradePlanExtension"));
}

bool class_follows_version(const Object *class) {
    SCRATCH(scratch);
    Text patches = json_text(scratch, value_at(class->value, "spec.patches"));
    // An inline patch reads builtin.controlPlane.version or the like; an external one may do anything.
    return text_contains(patches, TEXT(".version")) || text_contains(patches, TEXT("\"external\""));
}

bool topology_manages(const Object *cluster, const Object *pool) {
    const Value *labels = value_at(pool->value, "metadata.labels");
    return pool_version(cluster).length &&
           (is_control_plane(pool->id) || value_get(labels, TEXT("topology." CLUSTER_API "/owned")));
}
