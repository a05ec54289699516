#include "explain/inquiry.h"

#include "kube/placement.h"
#include "value/path.h"

void inquiry_want(Inquiry *inquiry, Want want) {
    SCRATCH(scratch);
    Text key = want_key(scratch, &want);
    if (!table_get(&inquiry->wanted, key)) {
        table_add(&inquiry->wanted, text_copy(inquiry->arena, key));
        VECTOR_PUSH(inquiry->arena, &inquiry->result.wants, want);
    }
}

Text want_key(Arena *arena, const Want *want) {
    if (want->kind == WANT_LOG) {
        LogId log = want->log;
        return object_id_key(
            arena, (ObjectId){log.previous ? TEXT("<") : TEXT(">"), log.container, log.namespace, log.pod});
    }
    Text key = object_id_key(arena, want->scope);
    return want->kind == WANT_DELETING ? text_format(arena, "-%s", key.data) : key;
}

static Presence ask(Inquiry *inquiry, ObjectId id) {
    Presence presence = snapshot_presence(inquiry->snapshot, id);
    inquiry_want(inquiry, (Want){WANT_OBJECTS, id, .met = presence != PRESENCE_UNREAD});
    return presence;
}

Object *inquiry_get(Inquiry *inquiry, ObjectId id) {
    bool present = id.name.length && ask(inquiry, id) == PRESENCE_PRESENT;
    return present ? snapshot_get(inquiry->snapshot, id) : NULL;
}

bool inquiry_lacks(Inquiry *inquiry, ObjectId id) {
    return id.name.length && ask(inquiry, id) == PRESENCE_ABSENT;
}

bool inquiry_knows_all(Inquiry *inquiry, ObjectId scope) {
    scope.name = TEXT("");
    return ask(inquiry, scope) == PRESENCE_ABSENT;
}

static int compare_names(const void *left, const void *right) {
    ObjectId first = (*(Object *const *)left)->id;
    ObjectId second = (*(Object *const *)right)->id;
    int order = text_compare(first.namespace, second.namespace);
    return order ? order : text_compare(first.name, second.name);
}

// The order of arrival differs between a cluster and its bundle, and the answer must not.
static Objects sorted_list(Inquiry *inquiry, ObjectId scope) {
    scope.name = TEXT("");
    Objects *objects = object_table_get(&inquiry->lists, scope);
    if (!objects) {
        objects = ARENA_NEW(inquiry->arena, Objects);
        *objects = snapshot_list(inquiry->arena, inquiry->snapshot, scope);
        VECTOR_SORT(objects, compare_names);
        object_table_put(&inquiry->lists, scope, objects);
    }
    return *objects;
}

Objects inquiry_list(Inquiry *inquiry, ObjectId scope) {
    inquiry_knows_all(inquiry, scope);
    return sorted_list(inquiry, scope);
}

static void add_to_index(Table *index, Text key, Object *object) {
    Objects *objects = table_get(index, key);
    if (!objects) {
        objects = ARENA_NEW(index->arena, Objects);
        table_put(index, key, objects);
    }
    if (!objects->count || objects->items[objects->count - 1] != object) {
        VECTOR_PUSH(index->arena, objects, object);
    }
}

static Objects look_up(Inquiry *inquiry, ObjectId scope, const char *pattern, Text wanted) {
    scope.name = text_of(pattern);
    Table *index = object_table_get(&inquiry->indexes, scope);
    if (!index) {
        SCRATCH(scratch);
        index = ARENA_NEW(inquiry->arena, Table);
        index->arena = inquiry->arena;
        object_table_put(&inquiry->indexes, scope, index);
        Objects objects = sorted_list(inquiry, scope);
        for (size_t item = 0; item < objects.count; item++) {
            Values keys = value_select(scratch, objects.items[item]->value, pattern);
            for (size_t key = 0; key < keys.count; key++) {
                add_to_index(index, value_text(keys.items[key]), objects.items[item]);
            }
        }
    }
    const Objects *found = table_get(index, wanted);
    return found ? *found : (Objects){0};
}

Objects inquiry_find(Inquiry *inquiry, ObjectId scope, const char *pattern, Text wanted) {
    inquiry_knows_all(inquiry, scope);
    return look_up(inquiry, scope, pattern, wanted);
}

static bool is_owned_by(const Object *object, const Object *owner) {
    const Value *owners = value_at(object->value, "metadata.ownerReferences");
    Text uid = value_text_at(owner->value, "metadata.uid");
    for (size_t index = 0; index < value_length(owners); index++) {
        const Value *entry = owners->items[index];
        if (text_equal(value_text_at(entry, "kind"), owner->id.kind) &&
            text_equal(value_text_at(entry, "name"), owner->id.name) &&
            (!uid.length || text_equal(text_or(value_text_at(entry, "uid"), uid), uid))) {
            return true;
        }
    }
    return false;
}

Objects inquiry_owned(Inquiry *inquiry, const Object *owner, ObjectId scope) {
    Objects named = inquiry_find(inquiry, scope, "metadata.ownerReferences[*].name", owner->id.name);
    Objects owned = {0};
    for (size_t index = 0; index < named.count; index++) {
        if (is_owned_by(named.items[index], owner)) {
            VECTOR_PUSH(inquiry->arena, &owned, named.items[index]);
        }
    }
    return owned;
}

bool inquiry_node_pods(Inquiry *inquiry, Text node, Objects *pods) {
    Objects all = look_up(inquiry, SCOPE("", "Pod", TEXT("")), "spec.nodeName", node);
    for (size_t index = 0; index < all.count; index++) {
        if (pod_is_active(all.items[index])) {
            VECTOR_PUSH(inquiry->arena, pods, all.items[index]);
        }
    }
    return ask(inquiry, node_pods_scope(node)) == PRESENCE_ABSENT;
}

Text inquiry_log(Inquiry *inquiry, LogId id) {
    const Text *log = snapshot_log(inquiry->snapshot, id);
    inquiry_want(inquiry, (Want){WANT_LOG, .log = id, .met = log != NULL});
    return log ? *log : TEXT("");
}

Milliseconds inquiry_age(const Inquiry *inquiry, const Value *value, const char *path) {
    Milliseconds time = time_parse(value_text_at(value, path));
    return time && time < inquiry->now ? inquiry->now - time : 0;
}
