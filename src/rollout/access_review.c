#include "rollout/access_review.h"

#include "kube/hook.h"

// Permissions that one answer may settle. Where it is no, each is asked for more narrowly.
typedef struct Question {
    Arena *arena;
    Api *api;
    AccessFacts *access;
    enum {
        ASKS_EVERYTHING,
        ASKS_KIND,
        ASKS_NAME
    } breadth;
    VECTOR(Permission) permissions;
} Question;

static void ask(Question *question);

static Question *narrower(const Question *question) {
    Question *next = ARENA_NEW(question->arena, Question);
    *next = (Question){question->arena, question->api, question->access, question->breadth + 1, {0}};
    return next;
}

static void ask_narrower(const Question *question) {
    Table parts = {.arena = question->arena};
    for (size_t index = 0; index < question->permissions.count; index++) {
        Permission permission = question->permissions.items[index];
        ObjectId key = permission.id;
        key.name = question->breadth == ASKS_EVERYTHING ? text_of(permission.verb) : key.name;
        Question *part = object_table_get(&parts, key);
        if (!part) {
            part = narrower(question);
            object_table_put(&parts, key, part);
        }
        VECTOR_PUSH(question->arena, &part->permissions, permission);
    }
    for (size_t index = 0; index < parts.count; index++) {
        ask(parts.entries[index].value);
    }
}

static void on_answer(const ApiResponse *response, void *context) {
    const Question *question = context;
    AccessFacts *access = question->access;
    if (!api_succeeded(response)) {
        if (!texts_contain(&access->unread, TEXT("your own permissions"))) {
            VECTOR_PUSH(question->arena, &access->unread, TEXT("your own permissions"));
        }
    } else if (value_true_at(response->value, "status.allowed")) {
        return;
    } else if (question->breadth == ASKS_NAME) {
        VECTOR_PUSH(question->arena, &access->denied, question->permissions.items[0]);
    } else {
        ask_narrower(question);
    }
}

static void ask(Question *question) {
    SCRATCH(scratch);
    Permission asked = question->permissions.items[0];
    if (question->breadth == ASKS_EVERYTHING) {
        asked = (Permission){"*", TEXT("*"), {.group = TEXT("*")}, NULL};
    }
    Value *review = value_new_map(scratch);
    Value *attributes = value_ensure_map(scratch, review, "spec.resourceAttributes");
    value_set_text(scratch, attributes, "verb", text_of(asked.verb));
    value_set_text(scratch, attributes, "group", object_id_lasting_group(asked.id));
    value_set_text(scratch, attributes, "resource", asked.resource);
    // The server takes a request for a Namespace to be made within it.
    bool is_namespace = object_id_is(asked.id, "Namespace") && question->breadth == ASKS_NAME;
    value_set_text(scratch, attributes, "namespace", is_namespace ? asked.id.name : asked.id.namespace);
    value_set_text(scratch, attributes, "name", question->breadth == ASKS_NAME ? asked.id.name : TEXT(""));
    api_send(question->api,
             &(ApiRequest){.method = "POST",
                           .path = TEXT("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"),
                           .body = json_text(scratch, review),
                           .done = on_answer,
                           .context = question});
}

static void need(Question *question, const char *verb, Text resource, ObjectId id, const Change *change) {
    VECTOR_PUSH(question->arena, &question->permissions, (Permission){verb, resource, id, change});
}

static void need_for_change(Question *question, Future *future, const Change *change) {
    bool writes = facts_will_write(future->facts, change);
    const Hook *hook = writes ? change->wanted->hook : NULL;
    bool deletes = hook ? hook_has_policy(hook, "hook-succeeded") ||
                              (change->live && hook_has_policy(hook, "before-hook-creation"))
                        : change_deletes(change);
    if (!deletes && (!writes || change->accepted)) {
        return;
    }
    Text resource = text_copy(question->arena, future_resource(future, change->id));
    if (deletes) {
        need(question, "delete", resource, change->id, change);
    }
    // A server-side apply is a patch, and needs `create` as well where the object is not there.
    if (writes && change->action != ACTION_UPDATE) {
        need(question, "create", resource, change->id, change);
    }
    if (writes) {
        need(question, "patch", resource, change->id, change);
    }
}

void access_review_start(Arena *arena, Api *api, Future *future, AccessFacts *access) {
    const Facts *facts = future->facts;
    Question *question = ARENA_NEW(arena, Question);
    *question = (Question){arena, api, access, ASKS_EVERYTHING, {0}};
    ObjectId record = OBJECT_ID("", "Secret", facts->new_release->namespace, TEXT(""));
    const char *const verbs[] = {facts->operation == OPERATION_UNINSTALL ? "delete" : "create", "update",
                                 "patch"};
    for (size_t index = 0; index < COUNT_OF(verbs); index++) {
        need(question, verbs[index], TEXT("secrets"), record, NULL);
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        need_for_change(question, future, facts->changes.items[index]);
    }
    ask(question);
}
