// Makes the tasks of a plan, and reads their live objects and what it takes to judge them.
#include "rollout/stages.h"

#include "kube/api_versions.h"
#include "kube/data.h"
#include "kube/hook.h"
#include "kube/marks.h"
#include "kube/meaning.h"
#include "kube/platform.h"
#include "kube/reference.h"

#define RBAC ".rbac.authorization.k8s.io "
#define HOOK_MEANS                                                                                           \
    "Role" RBAC "RoleBinding" RBAC "ClusterRole" RBAC "ClusterRoleBinding" RBAC "Job.batch Pod ServiceAccount"

enum {
    // Owners between a claim or a machine and the resource of the release that it comes from.
    MOST_OWNER_LEVELS = 4
};

// What will serve the object when it is written, or else what serves it now.
static const ApiKind *kind_of(const Plan *plan, const Change *change) {
    ObjectId id = change->id;
    if (!change->wanted) {
        return discovery_find(plan->discovery, object_id_lasting_group(id), TEXT(""), id.kind);
    }
    Text version = api_version_version(change->wanted->api_version);
    const ApiKind *kind = discovery_find(plan->discovery, id.group, version, id.kind);
    for (size_t index = 0; !kind && index < plan->graph.count; index++) {
        const Object *definition = release_find_definition(plan->graph.items[index], id.group, id.kind);
        if (definition && value_true_at(definition_version(definition->value, version), "served")) {
            ApiKind *coming = ARENA_NEW(plan->arena, ApiKind);
            *coming = api_kind_of_definition(plan->arena, definition->value, version);
            kind = coming;
        }
    }
    return kind;
}

static Task *add_task(Part *part, const Change *change, Text selector) {
    Plan *plan = part->plan;
    Task *task = ARENA_NEW(plan->arena, Task);
    *task = (Task){.change = *change,
                   .kind = kind_of(plan, change),
                   .manager = marks_field_manager(part->release),
                   .selector = change_object(change)->role == ROLE_MAIN ? selector : TEXT("")};
    task->change.uncertain = object_table_get(&part->uncertain, change->id) != NULL;
    VECTOR_PUSH(plan->arena, &part->tasks, task);
    const Task *indexed = object_table_get(&part->index, change->id);
    if (!indexed || task_is_hook(indexed) || (change->wanted && change->wanted->role == ROLE_MAIN)) {
        object_table_put(&part->index, change->id, task);
    }
    return task;
}

// A hook has one task for each event that it runs at.
static void add_hooks(Part *part, const char *prefix) {
    static const char *const events[] = {"install", "upgrade", "rollback", "delete"};
    const Release *release = part->operation == OPERATION_UNINSTALL ? part->old_release : part->release;
    if (!release || part->operation == OPERATION_STATUS || part->plan->options->no_hooks) {
        return;
    }
    Text event = text_format(part->plan->arena, "%s-%s", prefix, events[part->operation]);
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        if (object->role == ROLE_HOOK && texts_contain(&object->hook->events, event)) {
            Change change = {ACTION_CREATE, object->id, part->release, object};
            add_task(part, &change, TEXT(""))->event = event;
        }
    }
}

static bool is_wanted_anywhere(const Plan *plan, ObjectId id) {
    for (size_t index = 0; index < plan->graph.count; index++) {
        if (release_find(plan->graph.items[index], id)) {
            return true;
        }
    }
    return false;
}

// Helm leaves hooks behind, but a component goes with what its hooks ran. What they made to last stays.
static void add_spent_hooks(Part *part) {
    const Release *old = part->old_release;
    bool is_leaving = part->operation == OPERATION_UNINSTALL && platform_owner(old).length;
    for (size_t index = 0; is_leaving && index < old->objects.count; index++) {
        const Object *object = old->objects.items[index];
        if (object->role == ROLE_HOOK && object_is(object, HOOK_MEANS) &&
            !object_table_get(&part->index, object->id) &&
            !texts_contain(&object->hook->events, TEXT("post-delete")) &&
            !is_wanted_anywhere(part->plan, object->id)) {
            add_task(part, &(Change){ACTION_DELETE, object->id, part->release, .previous = object}, TEXT(""));
        }
    }
}

static void add_tasks(Part *part) {
    Arena *arena = part->plan->arena;
    Text selector = marks_selector(arena, part->release);
    Changes changes = changes_between(arena, part->old_release, part->release);
    add_hooks(part, "pre");
    for (size_t index = 0; index < changes.count; index++) {
        const Change *change = changes.items[index];
        const Object *successor = release_find(part->release, change->id);
        bool becomes_definition = !change->wanted && successor && successor->role == ROLE_DEFINITION;
        if (change_object(change)->role != ROLE_HOOK && !becomes_definition) {
            add_task(part, change, selector);
        }
    }
    add_spent_hooks(part);
    add_hooks(part, "post");
}

static bool is_served(const Plan *plan, const ApiKind *kind) {
    return kind && discovery_find(plan->discovery, kind->group, kind->version, kind->kind);
}

static void ask_for(Plan *plan, const Task *task) {
    const Change *change = &task->change;
    reader_get_as(plan->reader, change->id, is_served(plan, task->kind) ? task->kind : NULL, task->selector);
    if (is_served(plan, task->kind) && !api_group_is_built_in(change->id.group)) {
        SCRATCH(scratch);
        reader_get(plan->reader, api_kind_definition_id(scratch, task->kind));
    }
    if (!task_is_hook(task)) {
        return;
    }
    // Its logs are shown, and may hold any Secret that it reads.
    References references = references_of(plan->arena, change->wanted);
    for (size_t index = 0; index < references.count; index++) {
        if (object_id_is(references.items[index].target, "Secret")) {
            reader_get(plan->reader, references.items[index].target);
        }
    }
}

// The namespace belongs to no release, so it has no marks and is never deleted.
static void add_namespace(Part *part) {
    Plan *plan = part->plan;
    ObjectId id = object_id_of_namespace(part->release->namespace);
    const Task *planned = plan_find(plan, id);
    if (snapshot_presence(plan->cluster, id) != PRESENCE_ABSENT || (planned && planned->change.wanted)) {
        return;
    }
    // The user has named the namespaces of members on purpose, in a file.
    if (!plan->options->create_namespace && part == plan_head(plan)) {
        Finding *finding = findings_add(&plan->findings, "dangling-reference", SEVERITY_ERROR,
                                        "the namespace %.*s does not exist", TEXT_ARG(id.name));
        finding->object = id;
        finding_set_fix(finding, "%.*s --create-namespace", TEXT_ARG(plan->options->command));
        plan->hopeless = true;
    }
    Value *value = value_new_map(plan->arena);
    value_set_text(plan->arena, value, "apiVersion", TEXT("v1"));
    value_set_text(plan->arena, value, "kind", id.kind);
    value_set_text(plan->arena, value_ensure_map(plan->arena, value, "metadata"), "name", id.name);
    Task *task =
        add_task(part, &(Change){ACTION_CREATE, id, part->release, object_new(plan->arena, value)}, TEXT(""));
    task->change.body = value;
}

// Says whether it may take claims or machines with it.
static bool ask_for_context(Plan *plan, const Task *task) {
    const Change *change = &task->change;
    const Value *live = change->live ? change->live->value : NULL;
    const Value *wanted = change->wanted ? change->wanted->value : NULL;
    if (object_id_is(change->id, "PersistentVolumeClaim")) {
        Text class = text_or(value_text_at(live, "spec.storageClassName"),
                             value_text_at(wanted, "spec.storageClassName"));
        reader_get(plan->reader, OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""), class));
        if (!class.length) {
            reader_list(plan->reader, OBJECT_ID("storage.k8s.io", "StorageClass", TEXT(""), TEXT("")),
                        TEXT(""), TEXT(""));
        }
        reader_get(plan->reader, OBJECT_ID("", "PersistentVolume", TEXT(""),
                                           wanted ? TEXT("") : value_text_at(live, "spec.volumeName")));
    }
    bool rescales = value_at(live, "spec.replicas") &&
                    !value_equal(value_at(live, "spec.replicas"), value_at(wanted, "spec.replicas"));
    if (wanted && rescales) {
        reader_list(plan->reader,
                    OBJECT_ID("autoscaling", "HorizontalPodAutoscaler", change->id.namespace, TEXT("")),
                    TEXT(""), TEXT(""));
    }
    Comparison comparison = {.arena = plan->arena};
    if (live && object_id_is(change->id, KIND_DEFINITION) &&
        meaning_differs(&comparison, (Schema){0}, value_at(live, "spec.versions"),
                        value_at(wanted, "spec.versions"))) {
        reader_list(plan->reader, definition_resources(live), TEXT(""), TEXT(""));
    }
    return live && (!wanted || task_is_hook(task) || plan->options->recreate.count) &&
           data_may_be_owned_by(change->id);
}

static void ask_for_data(Plan *plan, Text namespace) {
    Text rest = text_of(DATA_HOLDERS);
    for (Text word; text_next(&rest, ' ', &word);) {
        ObjectId scope = {.namespace = namespace};
        text_cut(word, TEXT("."), &scope.kind, &scope.group);
        reader_list(plan->reader, scope, TEXT(""), TEXT(""));
    }
}

static bool read_owners_of_data(Plan *plan, Error *error) {
    for (size_t level = 0; level < MOST_OWNER_LEVELS; level++) {
        SCRATCH(scratch);
        DataOwners owners = data_owners(scratch, plan->cluster);
        for (size_t index = 0; index < owners.unread.count; index++) {
            reader_get(plan->reader, owners.unread.items[index]);
        }
        if (!reader_finish(plan->reader, error)) {
            return false;
        }
    }
    return true;
}

static bool read_context(Plan *plan, Error *error) {
    bool risks_data = false;
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        for (size_t position = 0; position < part->tasks.count; position++) {
            Task *task = part->tasks.items[position];
            task->change.live = snapshot_get(plan->cluster, task->change.id);
            if (ask_for_context(plan, task)) {
                ask_for_data(plan, task->change.id.namespace);
                risks_data = true;
            }
        }
        add_namespace(part);
    }
    return reader_finish(plan->reader, error) && (!risks_data || read_owners_of_data(plan, error));
}

bool gather_objects(Plan *plan, Error *error) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        add_tasks(part);
        for (size_t position = 0; position < part->tasks.count; position++) {
            ask_for(plan, part->tasks.items[position]);
        }
        if (!part->history->records.count) {
            reader_get(plan->reader, object_id_of_namespace(part->release->namespace));
        }
    }
    if (!reader_finish(plan->reader, error) || !read_context(plan, error)) {
        return false;
    }
    Objects secrets = snapshot_list(plan->arena, plan->cluster, OBJECT_ID("", "Secret", TEXT(""), TEXT("")));
    for (size_t index = 0; index < secrets.count; index++) {
        redactor_add_object(plan->redactor, secrets.items[index]);
    }
    plan->schemas = schemas_new(plan->arena, plan->discovery->minor, &plan->graph, plan->cluster);
    return true;
}
