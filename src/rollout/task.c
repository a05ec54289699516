#include "rollout/task.h"

#include "value/json.h"
#include "value/json_patch.h"

// An apply refuses unknown fields anyway, and to look for repeated keys the server would parse it twice.
#define APPLY_OPTIONS "&force=true&fieldValidation=Ignore"
#define STRICT_OPTIONS "&fieldValidation=Strict"

Task *task_new(Arena *arena, const ApiKind *kind, const Object *live, Value *body, bool patches) {
    Task *task = ARENA_NEW(arena, Task);
    const Object *wanted = patches && live ? live : object_new(arena, body);
    *task = (Task){.change = {.action = live ? ACTION_UPDATE : ACTION_CREATE,
                              .id = wanted->id,
                              .wanted = wanted,
                              .live = live,
                              .body = body},
                   .kind = kind,
                   .manager = "refit",
                   .patches = patches};
    return task;
}

void task_replace(Task *task) {
    Change *change = &task->change;
    change->action = ACTION_REPLACE;
    change->restarts |= object_id_is(change->id, "Deployment.apps DaemonSet.apps");
    change->adopts = false;
    change->drifts.count = 0;
    task->managed_fields = NULL;
}

bool task_writes(const Task *task) {
    return change_writes(&task->change) || task->refreshes;
}

bool task_is_hook(const Task *task) {
    return task->change.wanted && task->change.wanted->role == ROLE_HOOK;
}

static Text object_path(Arena *arena, const Task *task) {
    return api_path(arena, task->kind, task->change.id.namespace, task->change.id.name);
}

static ApiRequest write_request(Arena *arena, const Task *task, const char *content_type, const Value *body,
                                const char *more) {
    Text namespace = text_or(value_text_at(body, "metadata.namespace"), task->change.id.namespace);
    Text path = content_type ? object_path(arena, task) : api_path(arena, task->kind, namespace, TEXT(""));
    bool applies = text_is(text_of(content_type), API_APPLY_PATCH);
    // The server reads an apply as YAML.
    Buffer text = {.arena = arena};
    json_write(&text, body, (JsonStyle){.yaml_safe = true});
    return (ApiRequest){.method = content_type ? "PATCH" : "POST",
                        .path = text_format(arena, "%s?fieldManager=%s%s%s", path.data, task->manager,
                                            applies ? APPLY_OPTIONS : STRICT_OPTIONS, more),
                        .content_type = content_type,
                        .body = buffer_text(&text)};
}

static const char *content_type_of(const Task *task) {
    if (task->patches) {
        return API_MERGE_PATCH;
    }
    // Only a POST lets the server choose the name.
    return task->change.id.name.length ? API_APPLY_PATCH : NULL;
}

ApiRequest task_write_request(Arena *arena, const Task *task) {
    ApiRequest request = write_request(arena, task, content_type_of(task), task->change.body, "");
    request.metadata_only = !task->ready && !task->patches;
    return request;
}

static bool is_checked_as_new(const Task *task) {
    return task->change.action == ACTION_REPLACE || !task->change.id.name.length;
}

ApiRequest task_check_request(Arena *arena, const Task *task, Text stand_in) {
    const Change *change = &task->change;
    const char *content_type = content_type_of(task);
    Value *body = change->body;
    if (stand_in.length) {
        body = value_copy(arena, body);
        value_set_text(arena, value_at(body, "metadata"), "namespace", stand_in);
    }
    if (stand_in.length || is_checked_as_new(task)) {
        content_type = NULL;
    } else if (task->managed_fields) {
        // Until its fields are taken over, an apply would leave the stale ones in.
        content_type = API_MERGE_PATCH;
        body = merge_patch_between(arena, change->live->value, change->result);
    }
    ApiRequest request = write_request(arena, task, content_type, body, "&dryRun=All");
    request.metadata_only = change->action != ACTION_UPDATE;
    return request;
}

bool task_check_passed(const Task *task, const ApiResponse *response) {
    // The server looks for the name last.
    return api_succeeded(response) ||
           (is_checked_as_new(task) && text_is(value_text_at(response->value, "reason"), "AlreadyExists"));
}

// A StatefulSet that is replaced leaves its pods, and the claims that it owns, to its successor.
static bool leaves_dependents(const Change *change) {
    const Value *live = change->live ? change->live->value : NULL;
    return change->action == ACTION_REPLACE && object_id_is(change->id, "StatefulSet.apps") &&
           (value_integer_at(live, "status.replicas", 0) > 0 ||
            text_is(value_text_at(live, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted"), "Delete"));
}

ApiRequest task_delete_request(Arena *arena, const Task *task) {
    const Change *change = &task->change;
    Value *options = value_new_map(arena);
    value_set_text(arena, options, "propagationPolicy",
                   leaves_dependents(change) ? TEXT("Orphan") : TEXT("Background"));
    // Only the object that was judged goes, and not a later one of its name.
    if (change->live && !task_is_hook(task)) {
        value_set_text(arena, value_ensure_map(arena, options, "preconditions"), "uid",
                       value_text_at(change->live->value, "metadata.uid"));
    }
    return (ApiRequest){
        .method = "DELETE", .path = object_path(arena, task), .body = json_text(arena, options)};
}

ApiRequest task_read_request(Arena *arena, const Task *task) {
    return (ApiRequest){.path = object_path(arena, task)};
}

ApiRequest task_adopt_request(Arena *arena, const Task *task, const Value *live, const Value *entries) {
    Value *patch = task->repair ? value_copy(arena, task->repair) : value_new_map(arena);
    Value *metadata = value_ensure_map(arena, patch, "metadata");
    value_set(arena, metadata, "resourceVersion", value_at(live, "metadata.resourceVersion"));
    value_set(arena, metadata, "managedFields", (Value *)entries);
    ApiRequest request = write_request(arena, task, API_MERGE_PATCH, patch, "");
    request.metadata_only = true;
    return request;
}
