#include "check/future.h"

#include "kube/hook.h"
#include "kube/pod.h"
#include "kube/selector.h"

Future *future_new(Arena *arena, const Facts *facts) {
    Future *future = ARENA_NEW(arena, Future);
    *future =
        (Future){.arena = arena, .facts = facts, .changes = {.arena = arena}, .workloads = {.arena = arena}};
    return future;
}

static void index_changes(Future *future) {
    const Changes *changes = &future->facts->changes;
    for (size_t index = 0; index < changes->count; index++) {
        Change *change = changes->items[index];
        if (!change->wanted || change->wanted->role != ROLE_HOOK) {
            object_table_put(&future->changes, change->id, change);
        }
    }
}

const Change *future_change(Future *future, ObjectId id) {
    if (!future->has_changes) {
        future->has_changes = true;
        index_changes(future);
    }
    return object_table_get(&future->changes, id);
}

bool future_removes(Future *future, ObjectId id) {
    const Change *change = release_find(future->facts->old_release, id) ? future_change(future, id) : NULL;
    return change && change->action == ACTION_DELETE && !future_planned(future, id);
}

bool future_writes(Future *future, ObjectId id) {
    const Change *change = future_change(future, id);
    return change && change_writes(change);
}

static size_t release_count(const Facts *facts) {
    return facts->graph && facts->graph->count ? facts->graph->count : 1;
}

static const Release *release_at(const Facts *facts, size_t index) {
    return facts->graph && facts->graph->count ? facts->graph->items[index] : facts->new_release;
}

const Object *future_planned(const Future *future, ObjectId id) {
    const Object *found = release_find(future->facts->new_release, id);
    for (size_t index = 0; !found && index < release_count(future->facts); index++) {
        found = release_find(release_at(future->facts, index), id);
    }
    return found;
}

const Object *future_get(Future *future, ObjectId id) {
    const Object *planned = future_planned(future, id);
    if (planned || future_removes(future, id)) {
        return planned;
    }
    const Facts *facts = future->facts;
    return facts->cluster ? snapshot_get(facts->cluster, id) : release_find(facts->old_release, id);
}

bool future_lacks(Future *future, ObjectId id) {
    if (future_planned(future, id) || future->facts->new_release->incomplete) {
        return false;
    }
    return future_removes(future, id) || snapshot_presence(future->facts->cluster, id) == PRESENCE_ABSENT;
}

Objects future_planned_list(const Future *future, const char *kinds) {
    Objects found = {0};
    for (size_t release = 0; release < release_count(future->facts); release++) {
        const Objects *objects = &release_at(future->facts, release)->objects;
        for (size_t index = 0; index < objects->count; index++) {
            if (!kinds || object_is(objects->items[index], kinds)) {
                VECTOR_PUSH(future->arena, &found, objects->items[index]);
            }
        }
    }
    return found;
}

Objects future_list(Future *future, ObjectId scope) {
    Objects found = {0};
    for (size_t release = 0; release < release_count(future->facts); release++) {
        const Objects *objects = &release_at(future->facts, release)->objects;
        for (size_t index = 0; index < objects->count; index++) {
            Object *object = objects->items[index];
            if (text_equal(object->id.kind, scope.kind) && text_equal(object->id.group, scope.group) &&
                object->role != ROLE_HOOK &&
                (!scope.namespace.length || text_equal(object->id.namespace, scope.namespace))) {
                VECTOR_PUSH(future->arena, &found, object);
            }
        }
    }
    Objects live = snapshot_list(future->arena, future->facts->cluster, scope);
    for (size_t index = 0; index < live.count; index++) {
        ObjectId id = live.items[index]->id;
        if (!future_planned(future, id) && !future_removes(future, id)) {
            VECTOR_PUSH(future->arena, &found, live.items[index]);
        }
    }
    return found;
}

static ObjectId label_key(Text namespace, const Member *label) {
    return (ObjectId){.kind = label->key, .namespace = namespace, .name = value_text(label->value)};
}

static void index_workloads(Future *future) {
    Objects all = future_planned_list(future, NULL);
    for (size_t index = 0; index < all.count; index++) {
        Object *object = all.items[index];
        const Value *labels =
            object->role == ROLE_HOOK ? NULL : value_at(pod_template(object), "metadata.labels");
        for (size_t label = 0; label < value_member_count(labels); label++) {
            ObjectId key = label_key(object->id.namespace, &labels->members[label]);
            Objects *holders = object_table_get(&future->workloads, key);
            if (!holders) {
                holders = ARENA_NEW(future->arena, Objects);
                object_table_put(&future->workloads, key, holders);
            }
            VECTOR_PUSH(future->arena, holders, object);
        }
    }
}

Objects future_workloads(Future *future, Text namespace, const Value *labels) {
    if (!future->has_workloads) {
        future->has_workloads = true;
        index_workloads(future);
    }
    const Objects *rarest = NULL;
    for (size_t index = 0; index < value_member_count(labels); index++) {
        const Objects *holders =
            object_table_get(&future->workloads, label_key(namespace, &labels->members[index]));
        if (!holders) {
            return (Objects){0};
        }
        rarest = rarest && rarest->count <= holders->count ? rarest : holders;
    }
    Objects found = {0};
    for (size_t index = 0; rarest && index < rarest->count; index++) {
        if (selector_map_matches(labels, value_at(pod_template(rarest->items[index]), "metadata.labels"))) {
            VECTOR_PUSH(future->arena, &found, rarest->items[index]);
        }
    }
    return found;
}

// Labels and annotations that others have put on a namespace outlast the release's write to it.
static Value *with_foreign_marks(Arena *arena, const Object *planned, const Change *change) {
    Value *merged = value_copy(arena, planned->value);
    static const char *const places[] = {"metadata.labels", "metadata.annotations"};
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        const Value *live = value_at(change->live->value, places[place]);
        const Value *previous = change->previous ? value_at(change->previous->value, places[place]) : NULL;
        Value *marks = value_ensure_map(arena, merged, places[place]);
        for (size_t index = 0; index < value_member_count(live); index++) {
            Member mark = live->members[index];
            if (!value_get(marks, mark.key) && !value_get(previous, mark.key)) {
                value_put(arena, marks, mark.key, mark.value);
            }
        }
    }
    return merged;
}

const Value *future_namespace(Future *future, Text name) {
    ObjectId id = OBJECT_ID("", "Namespace", TEXT(""), name);
    const Object *found = future_get(future, id);
    const Change *change = found && future->facts->cluster ? future_change(future, id) : NULL;
    if (change && change->live && change->wanted) {
        return with_foreign_marks(future->arena, change->wanted, change);
    }
    return found ? found->value : NULL;
}

bool future_changes_limits(const Future *future, Text namespace) {
    const Changes *changes = &future->facts->changes;
    for (size_t index = 0; index < changes->count; index++) {
        const Change *change = changes->items[index];
        if ((change_writes(change) || change_deletes(change)) &&
            text_equal(change->id.namespace, namespace) &&
            object_id_is(change->id, "ResourceQuota LimitRange")) {
            return true;
        }
    }
    return false;
}

Text future_resource(const Future *future, ObjectId id) {
    const Facts *facts = future->facts;
    const ApiKind *served =
        discovery_find(facts->cluster ? facts->cluster->discovery : NULL, id.group, TEXT(""), id.kind);
    if (served) {
        return served->resource;
    }
    for (size_t index = 0; index < release_count(facts); index++) {
        const Object *definition = release_find_definition(release_at(facts, index), id.group, id.kind);
        if (definition) {
            return value_text_at(definition->value, "spec.names.plural");
        }
    }
    return kind_plural(future->arena, id.kind);
}

Text facts_hook_event(const Facts *facts, bool before) {
    static const char *const events[][2] = {
        [OPERATION_INSTALL] = {"post-install", "pre-install"},
        [OPERATION_UPGRADE] = {"post-upgrade", "pre-upgrade"},
        [OPERATION_ROLLBACK] = {"post-rollback", "pre-rollback"},
        [OPERATION_UNINSTALL] = {"post-delete", "pre-delete"},
        [OPERATION_STATUS] = {"", ""},
    };
    return text_of(events[facts->operation][before]);
}

bool facts_will_write(const Facts *facts, const Change *change) {
    if (!change_writes(change) || facts->operation == OPERATION_STATUS) {
        return false;
    }
    const Hook *hook = change->wanted->hook;
    return !hook || texts_contain(&hook->events, facts_hook_event(facts, true)) ||
           texts_contain(&hook->events, facts_hook_event(facts, false));
}
