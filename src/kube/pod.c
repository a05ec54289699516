#include "kube/pod.h"

static const struct {
    const char *kinds;
    const char *path;
} templates[] = {
    {"Deployment.apps StatefulSet.apps DaemonSet.apps ReplicaSet.apps Job.batch ReplicationController",
     "spec.template"},
    {"CronJob.batch", "spec.jobTemplate.spec.template"},
    {"Pod", ""},
    {"Rollout.argoproj.io DeploymentConfig.apps.openshift.io", "spec.template"},
};

Value *pod_template(const Object *object) {
    for (size_t index = 0; index < COUNT_OF(templates); index++) {
        if (object_is(object, templates[index].kinds)) {
            return value_at(object->value, templates[index].path);
        }
    }
    return NULL;
}

Value *pod_spec(const Object *object) {
    return value_at(pod_template(object), "spec");
}

Values pod_containers(Arena *arena, const Value *spec) {
    const Value *lists[] = {value_at(spec, "initContainers"), value_at(spec, "containers")};
    Values containers = {0};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t index = 0; index < value_length(lists[list]); index++) {
            VECTOR_PUSH(arena, &containers, value_item(lists[list], index));
        }
    }
    return containers;
}
