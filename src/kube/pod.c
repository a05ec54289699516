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

static void add_by_name(Table *table, const Value *list) {
    for (size_t index = 0; index < value_length(list); index++) {
        table_put(table, value_text_at(list->items[index], "name"), list->items[index]);
    }
}

Table pod_volumes_by_name(Arena *arena, const Value *spec) {
    Table volumes = {.arena = arena};
    add_by_name(&volumes, value_at(spec, "volumes"));
    return volumes;
}

Table pod_containers_by_name(Arena *arena, const Value *spec) {
    Table containers = {.arena = arena};
    add_by_name(&containers, value_at(spec, "initContainers"));
    add_by_name(&containers, value_at(spec, "containers"));
    return containers;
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

int64_t pod_replicas(const Object *workload) {
    if (object_is(workload, "DaemonSet.apps")) {
        return value_integer_at(workload->value, "status.desiredNumberScheduled", 1);
    }
    if (!pod_template(workload) || object_is(workload, "Job.batch CronJob.batch")) {
        return 0;
    }
    int64_t replicas = value_integer_at(workload->value, "spec.replicas", 1);
    return replicas < 0 || replicas > INT32_MAX ? 0 : replicas;
}

int64_t pod_count_of(const Value *amount, const char *fallback, int64_t total, bool round_up) {
    Text written = text_or(value_text(amount), text_of(fallback));
    int32_t count = 0;
    int64_t parsed = 0;
    if (text_to_integer(text_without_suffix(written, TEXT("%")), &parsed)) {
        count = (int32_t)parsed;
    }
    bool is_share = text_ends_with(written, TEXT("%"));
    return value_integer(amount,
                         is_share ? ((int64_t)(int32_t)total * count + (round_up ? 99 : 0)) / 100 : count);
}

ObjectId pod_account(const Object *workload) {
    const Value *spec = pod_spec(workload);
    Text name = text_or(value_text_at(spec, "serviceAccountName"), value_text_at(spec, "serviceAccount"));
    return OBJECT_ID("", "ServiceAccount", workload->id.namespace, text_or(name, TEXT("default")));
}

bool container_mentions(const Value *container, Text word) {
    const Value *lists[] = {value_at(container, "command"), value_at(container, "args"),
                            value_at(container, "env")};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t index = 0; index < value_length(lists[list]); index++) {
            const Value *item = lists[list]->items[index];
            if (text_contains(text_or(value_text(item), value_text_at(item, "value")), word)) {
                return true;
            }
        }
    }
    return false;
}
