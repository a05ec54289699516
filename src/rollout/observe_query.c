#include "rollout/observe_query.h"

#include "base/limits.h"
#include "kube/marks.h"

bool scope_is_of_node(ObjectId scope) {
    return object_id_is(scope, "Pod") && !scope.namespace.length && scope.name.length;
}

Text scope_fields(Arena *arena, ObjectId scope) {
    if (scope_is_of_node(scope)) {
        return text_format(arena, "spec.nodeName=%.*s,status.phase!=Succeeded,status.phase!=Failed",
                           TEXT_ARG(scope.name));
    }
    if (object_id_is(scope, "Event")) {
        return TEXT(
            "reason!=Scheduled,reason!=Pulled,reason!=Created,reason!=Started,reason!=SuccessfulCreate,"
            "reason!=SuccessfulDelete,reason!=ScalingReplicaSet");
    }
    // Release records are large, and no pod uses one.
    return object_id_is(scope, "Secret") ? TEXT("type!=helm.sh/release.v1,type!=refit.dev/release.v1")
                                         : TEXT("");
}

#define IDENTITY "apiVersion kind metadata.name metadata.namespace metadata.uid metadata.creationTimestamp "
#define MEMBERSHIP                                                                                           \
    IDENTITY "metadata.labels metadata.ownerReferences.apiVersion metadata.ownerReferences.kind "            \
             "metadata.ownerReferences.name metadata.ownerReferences.uid "

static const char *const well_pod = MEMBERSHIP
    "spec.serviceAccountName "
    "spec.nodeName spec.hostNetwork spec.overhead spec.resources spec.containers.name spec.containers.image "
    "spec.containers.ports spec.containers.resources spec.initContainers.name spec.initContainers.ports "
    "spec.initContainers.resources spec.initContainers.restartPolicy spec.volumes.persistentVolumeClaim "
    "status.phase";

static const char *const idle_set = MEMBERSHIP "metadata.generation spec.replicas status";

static const char *const event = IDENTITY
    "metadata.resourceVersion involvedObject type reason message lastTimestamp eventTime series count";

static const char *const definition = IDENTITY
    "metadata.resourceVersion "
    "metadata.deletionTimestamp metadata.finalizers spec.group spec.names spec.scope spec.versions.name "
    "spec.versions.served spec.versions.storage spec.versions.subresources spec.versions.additionalPrinterColumns "
    "spec.versions.schema.openAPIV3Schema.properties.status status";

// Adds to `kept` (may be NULL) what `source` has at a dotted path, which passes through lists.
static Value *pick(Arena *arena, Value *kept, const Value *source, Text path) {
    if (!path.length) {
        return (Value *)source;
    }
    if (value_is(source, VALUE_LIST)) {
        Value *list = value_new_list(arena);
        for (size_t index = 0; index < source->count; index++) {
            Value *item = pick(arena, value_item(kept, index), source->items[index], path);
            value_push(arena, list, item ? item : value_new_map(arena));
        }
        return list;
    }
    Text key;
    text_next(&path, '.', &key);
    const Value *member = value_get(source, key);
    Value *part = member ? pick(arena, value_get(kept, key), member, path) : NULL;
    if (part) {
        kept = kept ? kept : value_new_map(arena);
        value_put(arena, kept, key, part);
    }
    return kept;
}

static Value *pick_all(Arena *arena, const Value *object, const char *paths) {
    Value *kept = NULL;
    Text rest = text_of(paths);
    Text path;
    while (text_next(&rest, ' ', &path)) {
        kept = pick(arena, kept, object, path);
    }
    return kept;
}

static bool has_restarted(const Value *statuses) {
    for (size_t index = 0; index < value_length(statuses); index++) {
        if (value_integer_at(statuses->items[index], "restartCount", 0)) {
            return true;
        }
    }
    return false;
}

static bool is_well_pod(const Value *pod) {
    return text_is(value_text_at(pod, "status.phase"), "Succeeded") ||
           (object_condition_holds(pod, "Ready") &&
            !has_restarted(value_at(pod, "status.containerStatuses")) &&
            !has_restarted(value_at(pod, "status.initContainerStatuses")));
}

static Value *lean_pod(Arena *arena, const Value *pod) {
    Value *kept = pick_all(arena, pod, well_pod);
    Value *conditions = value_new_list(arena);
    if (object_condition(pod, "Ready")) {
        value_push(arena, conditions, pick_all(arena, object_condition(pod, "Ready"), "type status"));
    }
    value_set(arena, value_ensure_map(arena, kept, "status"), "conditions", conditions);
    return kept;
}

// Of managedFields only who wrote when is kept. The last applied configuration repeats a Secret's values.
static Value *without_bookkeeping(Arena *arena, const Value *object) {
    Value *copy = value_copy_shallow(arena, object);
    Value *metadata = value_copy_shallow(arena, value_at(object, "metadata"));
    if (!value_is(metadata, VALUE_MAP)) {
        return copy;
    }
    value_set(arena, copy, "metadata", metadata);
    const Value *writers = value_at(metadata, "managedFields");
    if (writers) {
        value_set(arena, metadata, "managedFields",
                  pick_all(arena, writers, "manager operation subresource time"));
    }
    const Value *annotations = value_at(metadata, "annotations");
    if (value_is(annotations, VALUE_MAP)) {
        Value *fewer = value_copy_shallow(arena, annotations);
        value_remove(fewer, TEXT(LAST_APPLIED));
        value_set(arena, metadata, "annotations", fewer);
    }
    return copy;
}

const Value *observed_part(Arena *arena, const Value *object, bool lean) {
    ObjectId id = object_new(arena, (Value *)object)->id;
    if (lean && object_id_is(id, KIND_DEFINITION)) {
        return pick_all(arena, object, definition);
    }
    if (lean && !value_at(object, "metadata.deletionTimestamp")) {
        if (object_id_is(id, "Event")) {
            return pick_all(arena, object, event);
        }
        if (object_id_is(id, "Pod") && is_well_pod(object)) {
            return lean_pod(arena, object);
        }
        if (object_id_is(id, "ReplicaSet.apps") && !value_integer_at(object, "spec.replicas", 1) &&
            !value_integer_at(object, "status.replicas", 0)) {
            return pick_all(arena, object, idle_set);
        }
    }
    return without_bookkeeping(arena, object);
}

ApiRequest log_request(Arena *arena, LogId id) {
    // The server cuts at limitBytes from the start, so that is only a guard against endless lines.
    Text path =
        text_format(arena, "/api/v1/namespaces/%s/pods/%s/log?container=%s&tailLines=%d&limitBytes=%zu%s",
                    http_escape(arena, id.namespace).data, http_escape(arena, id.pod).data,
                    http_escape(arena, id.container).data, LIMIT_LOG_LINES, 16 * LIMIT_LOG_BYTES,
                    id.previous ? "&previous=true" : "");
    // A node that does not answer must not hold up the diagnosis.
    return (ApiRequest){.path = path, .accept = "*/*", .timeout = SECONDS(10), .patience = 1};
}

bool log_keep(Snapshot *snapshot, LogId id, const ApiResponse *response) {
    Text log = response->body;
    // The kubelet says so with status 200 where the container has been removed.
    if (!api_succeeded(response) || text_starts_with(log, TEXT("unable to retrieve container logs for "))) {
        return false;
    }
    snapshot_put_log(snapshot, id, log);
    return true;
}
