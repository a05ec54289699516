#include "check/rule.h"

#include "kube/config_data.h"
#include "kube/meaning.h"
#include "kube/pod.h"
#include "kube/probes.h"
#include "value/path.h"

#define RULE "config-not-rolled"

// A ConfigMap or Secret whose content changes.
typedef struct Edit {
    ObjectId id;
    Table keys;
    const Value *data; // afterwards
} Edit;

typedef struct Consumer {
    Arena *arena;
    const Table *edits;
    const Object *workload;
    // The first changed content that it reads only at its start, or else through a mount that refreshes.
    const Edit *edit;
    const Value *node;
    bool stale;
} Consumer;

static Table changed_keys(Arena *arena, const Change *change) {
    const Value *before = config_data(arena, change_before(change)->value);
    const Value *after = config_data(arena, change->wanted->value);
    const Value *recorded = config_data(arena, change->previous ? change->previous->value : NULL);
    Table keys = {.arena = arena};
    for (size_t index = 0; index < after->count; index++) {
        if (!value_equal(after->members[index].value, value_get(before, after->members[index].key))) {
            table_add(&keys, after->members[index].key);
        }
    }
    for (size_t index = 0; index < recorded->count; index++) {
        if (!value_get(after, recorded->members[index].key)) {
            table_add(&keys, recorded->members[index].key);
        }
    }
    // Random values differ between any two renders, and are the matter of secret-regenerated.
    const ReleaseProbes *probes = change->release->probes;
    const GeneratedKeys *generated = probes ? object_table_get(&probes->generated, change->id) : NULL;
    for (size_t index = 0; generated && index < generated->count; index++) {
        table_put(&keys, generated->items[index].key, NULL);
    }
    return keys;
}

static Table edits_of(Arena *arena, const Changes *changes) {
    Table edits = {.arena = arena};
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        if (!change_writes(change) || !object_is(change->wanted, "ConfigMap Secret") ||
            !change_before(change)) {
            continue;
        }
        Table keys = changed_keys(arena, change);
        for (size_t key = 0; key < keys.count; key++) {
            if (keys.entries[key].value) {
                Edit *edit = ARENA_NEW(arena, Edit);
                *edit = (Edit){change->id, keys, config_data(arena, change->wanted->value)};
                object_table_put(&edits, change->id, edit);
                break;
            }
        }
    }
    return edits;
}

// An empty key is all of the content. To read a key that is gone is a dangling reference.
static void note_read(Consumer *consumer, const char *kind, const Value *name, Text key, bool stale) {
    ObjectId id = {.kind = text_of(kind), consumer->workload->id.namespace, value_text(name)};
    const Edit *edit = name ? object_table_get(consumer->edits, id) : NULL;
    if (edit && (!key.length || (table_get(&edit->keys, key) && value_get(edit->data, key))) &&
        (!consumer->edit || (stale && !consumer->stale))) {
        consumer->edit = edit;
        consumer->node = name;
        consumer->stale = stale;
    }
}

static void read_source(Consumer *consumer, const char *kind, const Value *source, Text file, bool stale) {
    const Value *name = value_at(source, value_at(source, "secretName") ? "secretName" : "name");
    const Value *items = value_at(source, "items");
    if (!value_length(items)) {
        note_read(consumer, kind, name, file, stale);
    }
    for (size_t index = 0; index < value_length(items); index++) {
        Text path = value_text_at(items->items[index], "path");
        if (!file.length || text_equal(path, file) ||
            (text_starts_with(path, file) && path.data[file.length] == '/')) {
            note_read(consumer, kind, name, value_text_at(items->items[index], "key"), stale);
        }
    }
}

static void read_volume(Consumer *consumer, const Value *volume, Text file, bool stale) {
    read_source(consumer, "ConfigMap", value_at(volume, "configMap"), file, stale);
    read_source(consumer, "Secret", value_at(volume, "secret"), file, stale);
    const Value *sources = value_at(volume, "projected.sources");
    for (size_t index = 0; index < value_length(sources); index++) {
        read_volume(consumer, sources->items[index], file, stale);
    }
}

static void read_container(Consumer *consumer, const Value *container, const Table *volumes, bool runs_once) {
    const Value *variables = value_at(container, "env");
    for (size_t index = 0; index < value_length(variables); index++) {
        const Value *plain = value_at(variables->items[index], "valueFrom.configMapKeyRef");
        const Value *source = plain ? plain : value_at(variables->items[index], "valueFrom.secretKeyRef");
        note_read(consumer, plain ? "ConfigMap" : "Secret", value_at(source, "name"),
                  value_text_at(source, "key"), true);
    }
    const Value *sources = value_at(container, "envFrom");
    for (size_t index = 0; index < value_length(sources); index++) {
        note_read(consumer, "ConfigMap", value_at(sources->items[index], "configMapRef.name"), TEXT(""),
                  true);
        note_read(consumer, "Secret", value_at(sources->items[index], "secretRef.name"), TEXT(""), true);
    }
    const Value *mounts = value_at(container, "volumeMounts");
    for (size_t index = 0; index < value_length(mounts); index++) {
        Text file = value_text_at(mounts->items[index], "subPath");
        read_volume(consumer, table_get(volumes, value_text_at(mounts->items[index], "name")), file,
                    runs_once || file.length || value_at(mounts->items[index], "subPathExpr"));
    }
}

static void read_pod(Consumer *consumer) {
    const Value *spec = pod_spec(consumer->workload);
    Table volumes = pod_volumes_by_name(consumer->arena, spec);
    Values containers = pod_containers(consumer->arena, spec);
    for (size_t index = 0; index < containers.count; index++) {
        bool runs_once = index < value_length(value_at(spec, "initContainers")) &&
                         !text_is(value_text_at(containers.items[index], "restartPolicy"), "Always");
        read_container(consumer, containers.items[index], &volumes, runs_once);
    }
}

static bool asks_for_reload(const Value *object) {
    const Value *annotations = value_at(object, "metadata.annotations");
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        Text key = annotations->members[index].key;
        if ((text_contains(key, TEXT("reloader.stakater.com/")) ||
             text_starts_with(key, TEXT("wave.pusher.com/"))) &&
            !text_is(value_text(annotations->members[index].value), "false")) {
            return true;
        }
    }
    return false;
}

static bool keeps_its_pods(Arena *scratch, const Facts *facts, const Change *change) {
    const Object *workload = change->wanted;
    if (!object_is(workload, "Deployment.apps StatefulSet.apps DaemonSet.apps") || !change_before(change) ||
        change->action == ACTION_REPLACE || change->restarts || asks_for_reload(workload->value) ||
        asks_for_reload(pod_template(workload)) ||
        value_integer_at(workload->value, "spec.replicas", 1) == 0) {
        return false;
    }
    Comparison comparison = {scratch};
    return change->live ||
           !meaning_differs(&comparison, schema_at(schemas_find(facts->schemas, workload), "spec.template"),
                            pod_template(change->previous), pod_template(workload));
}

static void report(const Consumer *consumer, Findings *findings) {
    const Object *workload = consumer->workload;
    ObjectId source = consumer->edit->id;
    Finding *finding = findings_add_about(
        findings, RULE, consumer->stale ? SEVERITY_WARNING : SEVERITY_NOTE, workload, consumer->node,
        "is not restarted, although %.*s %.*s changes: %s", TEXT_ARG(source.kind), TEXT_ARG(source.name),
        consumer->stale ? "its pods keep the old content"
                        : "the mounted files refresh, but it must read them again");
    finding_set_fix(finding,
                    "put a checksum of the content in an annotation of the pod template,\n"
                    "or afterwards run: kubectl rollout restart %s -n %s",
                    object_id_argument(finding->arena, workload->id).data,
                    text_shell_word(finding->arena, workload->id.namespace).data);
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Table edits = edits_of(scratch, &facts->changes);
    for (size_t index = 0; edits.count && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!keeps_its_pods(scratch, facts, change)) {
            continue;
        }
        Consumer consumer = {scratch, &edits, change->wanted};
        read_pod(&consumer);
        if (consumer.edit) {
            report(&consumer, findings);
        }
    }
}

const Rule config_not_rolled_rule = {
    .id = RULE,
    .summary = "configuration changes, but the pods that read it are not restarted",
    .explanation =
        "A pod reads environment variables, `subPath` mounts and whatever its init containers use once, at its "
        "start. If the ConfigMap or Secret changes and the pod template does not, the upgrade succeeds and the old "
        "settings stay in force until some later restart. Keys that the pod does not read are passed over, as are "
        "workloads annotated for Reloader or Wave. A whole mounted volume refreshes, so that is a note.",
    .example = "envFrom:\n"
               "  - configMapRef: {name: settings}   # only the ConfigMap changes\n",
    .remedy =
        "Put a checksum of the content in an annotation of the pod template, or in the ConfigMap's name. "
        "For one upgrade, run `kubectl rollout restart`.",
    .check = check,
};
