#include "rollout/collect.h"

#include "base/limits.h"
#include "explain/release.h"
#include "rollout/collect_vendor.h"

#define KEPT_REVISIONS 10

// Logs are read in batches, so that the limit on their size is passed by little.
#define LOGS_AT_ONCE 64

// What the objects of any namespace depend on.
#define SHARED_KINDS                                                                                         \
    "Node PersistentVolume StorageClass.storage.k8s.io PriorityClass.scheduling.k8s.io "                     \
    "IngressClass.networking.k8s.io RuntimeClass.node.k8s.io APIService.apiregistration.k8s.io " KIND_WEBHOOKS

typedef struct Collection {
    Inquest *inquest;
    Arena *arena;
    Snapshot *snapshot;
    Texts namespaces; // one empty one for the cluster
    Table members;    // the release's objects; empty where all logs are wanted
    ObjectIds chosen; // pods whose logs a release asks for
} Collection;

static void note_failure(Collection *collection, const char *kind, Text name, Text message) {
    Value *failure =
        object_id_to_value(collection->arena, (ObjectId){.kind = text_of(kind), .name = name}, TEXT(""));
    value_set_text(collection->arena, failure, "message", text_copy(collection->arena, message));
    value_push(collection->arena, collection->inquest->bundle.failures, failure);
}

// One release that cannot be read must not cost the bundle.
static void read_histories(Collection *collection, Api *api, Text namespace) {
    Records newest = {0};
    Error error;
    if (!history_list(collection->arena, api, namespace, &newest, &error)) {
        note_failure(collection, "release", TEXT(""), text_of(error.message));
    }
    for (size_t index = 0; index < newest.count; index++) {
        histories_prefetch(collection->inquest->histories, newest.items[index]->name,
                           newest.items[index]->namespace);
    }
    for (size_t index = 0; index < newest.count; index++) {
        const Record *record = newest.items[index];
        const Value *summary = NULL;
        if (!inquest_read_release(collection->inquest, record->name, record->namespace, KEPT_REVISIONS,
                                  &summary, &error)) {
            note_failure(collection, "release", record->name, text_of(error.message));
        }
    }
}

static bool read_release(Collection *collection, Text name, Text namespace, Error *error) {
    const Value *summary = NULL;
    if (!inquest_read_release(collection->inquest, name, namespace, KEPT_REVISIONS, &summary, error)) {
        return false;
    }
    if (!summary) {
        return error_set(error, "there is no release named %.*s in namespace %.*s", TEXT_ARG(name),
                         TEXT_ARG(namespace));
    }
    ObjectIds ids = summary_objects(collection->arena, summary, collection->snapshot);
    for (size_t index = 0; index < ids.count; index++) {
        object_table_put(&collection->members, ids.items[index], collection);
        if (ids.items[index].namespace.length &&
            !texts_contain(&collection->namespaces, ids.items[index].namespace)) {
            VECTOR_PUSH(collection->arena, &collection->namespaces, ids.items[index].namespace);
        }
    }
    return true;
}

static void want_namespace(Collection *collection, Text namespace, Wants *wants) {
    const Discovery *discovery = collection->snapshot->discovery;
    for (size_t index = 0; index < discovery->kinds.count; index++) {
        const ApiKind *kind = discovery->kinds.items[index];
        ObjectId scope = {kind->group, kind->kind, kind->namespaced ? namespace : TEXT("")};
        bool is_in_scope = kind->namespaced || !namespace.length || object_id_is(scope, SHARED_KINDS);
        if (kind->listable && is_in_scope &&
            (!kind_is_transient(scope) || object_id_is(scope, "Event Endpoints"))) {
            VECTOR_PUSH(collection->arena, wants, (Want){WANT_OBJECTS, scope});
        }
    }
    if (namespace.length) {
        VECTOR_PUSH(collection->arena, wants,
                    (Want){WANT_OBJECTS, OBJECT_ID("", "Namespace", TEXT(""), namespace)});
    }
}

static bool read_objects(Collection *collection, Error *error) {
    Wants wants = {0};
    for (size_t index = 0; index < collection->namespaces.count; index++) {
        want_namespace(collection, collection->namespaces.items[index], &wants);
    }
    return observer_read(collection->inquest->observer, &wants, error);
}

// So that the bundle can answer for any one object, and any release, as the cluster would.
static bool read_what_explains(Collection *collection, Error *error) {
    Observer *observer = collection->inquest->observer;
    Explanation explanation;
    for (size_t index = 0; index < collection->namespaces.count; index++) {
        Question survey = {.survey = true, .namespace = collection->namespaces.items[index]};
        if (!observer_explain(observer, &survey, &explanation, error)) {
            return false;
        }
    }
    const Value *releases = collection->inquest->bundle.releases;
    for (size_t index = 0; index < value_length(releases); index++) {
        ObjectIds ids = summary_objects(collection->arena, releases->items[index], collection->snapshot);
        if (!observer_explain(observer, &(Question){ids.items, ids.count}, &explanation, error)) {
            return false;
        }
    }
    return true;
}

static bool is_member(const Collection *collection, const Object *object) {
    for (int depth = 0; object && depth < LIMIT_NESTING; depth++) {
        if (!collection->members.count || object_table_get(&collection->members, object->id)) {
            return true;
        }
        ObjectId owner = object_id_from_value(object_controller(object->value));
        owner.namespace = object->id.namespace;
        object = snapshot_get(collection->snapshot, owner);
    }
    return false;
}

static void want_logs(Collection *collection, const Object *pod, const Value *statuses, Wants *wants) {
    for (size_t index = 0; index < value_length(statuses); index++) {
        const Value *status = statuses->items[index];
        LogId id = {pod->id.namespace, pod->id.name, value_text_at(status, "name")};
        if (!value_at(status, "state.waiting") || value_at(status, "lastState.terminated")) {
            VECTOR_PUSH(collection->arena, wants, (Want){WANT_LOG, .log = id});
        }
        id.previous = true;
        if (value_at(status, "lastState.terminated")) {
            VECTOR_PUSH(collection->arena, wants, (Want){WANT_LOG, .log = id});
        }
    }
}

// Those of pods that are not ready come first.
static Wants all_logs(Collection *collection) {
    Wants wants = {0};
    for (int is_ready = 0; is_ready < 2; is_ready++) {
        for (size_t place = 0; place < collection->namespaces.count; place++) {
            ObjectId scope = OBJECT_ID("", "Pod", collection->namespaces.items[place], TEXT(""));
            Objects pods = snapshot_list(collection->arena, collection->snapshot, scope);
            for (size_t index = 0; index < pods.count; index++) {
                const Object *pod = pods.items[index];
                if (object_condition_holds(pod->value, "Ready") == is_ready && is_member(collection, pod)) {
                    want_logs(collection, pod, value_at(pod->value, "status.initContainerStatuses"), &wants);
                    want_logs(collection, pod, value_at(pod->value, "status.containerStatuses"), &wants);
                }
            }
        }
    }
    for (size_t index = 0; index < collection->chosen.count; index++) {
        const Object *pod = snapshot_get(collection->snapshot, collection->chosen.items[index]);
        bool in_scope = texts_contain(&collection->namespaces, collection->chosen.items[index].namespace) ||
                        texts_contain(&collection->namespaces, TEXT(""));
        if (pod && !(in_scope && is_member(collection, pod))) {
            want_logs(collection, pod, value_at(pod->value, "status.initContainerStatuses"), &wants);
            want_logs(collection, pod, value_at(pod->value, "status.containerStatuses"), &wants);
        }
    }
    return wants;
}

static bool read_logs(Collection *collection, Error *error) {
    Wants wants = all_logs(collection);
    size_t total = 0;
    size_t done = 0;
    while (done < wants.count && total < LIMIT_BUNDLE_LOG_BYTES) {
        Wants batch = {wants.items + done,
                       wants.count - done < LOGS_AT_ONCE ? wants.count - done : LOGS_AT_ONCE};
        if (!observer_read(collection->inquest->observer, &batch, error)) {
            return false;
        }
        for (size_t index = 0; index < batch.count; index++) {
            const Text *log = snapshot_log(collection->snapshot, batch.items[index].log);
            total += log ? log->length : 0;
        }
        done += batch.count;
    }
    if (done < wants.count) {
        note_failure(collection, "log", TEXT(""),
                     text_format(collection->arena, "%zu logs were left out: a bundle holds %zu MiB of them",
                                 wants.count - done, LIMIT_BUNDLE_LOG_BYTES / MEBIBYTE));
    }
    return true;
}

bool collect(Inquest *inquest, Api *api, Text release, Text namespace, Error *error) {
    Arena *arena = inquest->arena;
    Collection collection = {inquest, arena, inquest->bundle.snapshot, .members = {.arena = arena}};
    VECTOR_PUSH(arena, &collection.namespaces, namespace);
    inquest->bundle.namespace = namespace;
    if (!release.length) {
        read_histories(&collection, api, namespace);
    } else if (!read_release(&collection, release, namespace, error)) {
        return false;
    }
    if (!read_objects(&collection, error) || !read_what_explains(&collection, error) ||
        !inquest_ask(inquest, release, namespace, error)) {
        return false;
    }
    collect_for_vendors(inquest, api, &collection.chosen);
    // Ages are judged from when the objects were read, however long the logs take.
    Milliseconds time = collection.snapshot->time;
    bool is_done = read_logs(&collection, error);
    collection.snapshot->time = time;
    return is_done;
}
