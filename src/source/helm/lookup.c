#include "source/helm/lookup.h"

#include "base/codec.h"
#include "source/helm/coalesce.h"

#include <pthread.h>

enum {
    HTTP_NOT_FOUND = 404
};

// As the API server would hold it.
static Value *as_stored(Arena *arena, const Release *release, const Object *object) {
    Value *value = value_copy(arena, object->value);
    if (object->id.namespace.length) {
        value_set_text(arena, value_ensure_map(arena, value, "metadata"), "namespace", object->id.namespace);
    }
    Value *annotations = value_ensure_map(arena, value, "metadata.annotations");
    value_set_text(arena, annotations, "meta.helm.sh/release-name", release->name);
    value_set_text(arena, annotations, "meta.helm.sh/release-namespace", release->namespace);
    const Value *plain = object_is(object, "Secret") ? value_at(value, "stringData") : NULL;
    for (size_t index = 0; index < value_member_count(plain); index++) {
        value_put(arena, value_ensure_map(arena, value, "data"), plain->members[index].key,
                  value_new_string(arena, base64_encode(arena, value_text(plain->members[index].value))));
    }
    value_remove(value, TEXT("stringData"));
    return value;
}

static Value *find_in_release(Arena *arena, const Release *release, ObjectId wanted) {
    Value *items = value_new_list(arena);
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        ObjectId id = object->id;
        id.name = wanted.name.length ? id.name : wanted.name;
        id.namespace = wanted.namespace.length && id.namespace.length ? id.namespace : wanted.namespace;
        if (object_id_equal(id, wanted)) {
            value_push(arena, items, as_stored(arena, release, object));
        }
    }
    if (items->count && wanted.name.length) {
        return items->items[0];
    }
    Value *answer = value_new_map(arena);
    if (items->count) {
        value_set(arena, answer, "items", items);
    }
    return answer;
}

static Value *ask_cluster(Lookups *lookups, Text version, ObjectId id, Error *error) {
    Arena *arena = lookups->answers.arena;
    const Discovery *discovery = lookups->request->discovery;
    const ApiKind *kind = discovery_find(discovery, id.group, version, id.kind);
    if (!kind && discovery && discovery_group_failed(discovery, id.group)) {
        error_set(error, "the server of %.*s does not answer", TEXT_ARG(id.group));
        return NULL;
    }
    if (!kind || (kind->namespaced && id.name.length && !id.namespace.length)) {
        return value_new_map(arena);
    }
    Text path = api_path(arena, kind, kind->namespaced ? id.namespace : (Text){0}, id.name);
    ApiResponse response = api_call(lookups->request->api, arena, (ApiRequest){.path = path});
    if (response.status == HTTP_NOT_FOUND) {
        return value_new_map(arena);
    }
    if (!api_succeeded(&response) || !value_is(response.value, VALUE_MAP)) {
        error_set(error, "%.*s", TEXT_ARG(text_or(response.message, TEXT("the answer is not an object"))));
        return NULL;
    }
    const Value *items = id.name.length ? NULL : value_at(response.value, "items");
    for (size_t index = 0; index < value_length(items); index++) {
        if (value_is(items->items[index], VALUE_MAP)) {
            value_set_text(arena, items->items[index], "apiVersion", kind->api_version);
            value_set_text(arena, items->items[index], "kind", kind->kind);
        }
    }
    return response.value;
}

// The charts of a platform are rendered side by side, and an Api belongs to one thread at a time.
static Value *ask_in_turn(Lookups *lookups, Text version, ObjectId id, Error *error) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    Value *answer = ask_cluster(lookups, version, id, error);
    pthread_mutex_unlock(&turn);
    return answer;
}

const Value *lookup_find(Lookups *lookups, Text api_version, Text kind, Text namespace, Text name,
                         Error *error) {
    Arena *arena = lookups->answers.arena;
    const SourceRequest *request = lookups->request;
    SCRATCH(scratch);
    ObjectId id = {api_version_group(api_version), kind, namespace, name};
    Text key = text_format(scratch, "%.*s %.*s", TEXT_ARG(api_version), TEXT_ARG(object_id_key(scratch, id)));
    Value *answer = table_get(&lookups->answers, key);
    if (answer) {
        return answer;
    }
    if (request->api) {
        answer = ask_in_turn(lookups, api_version_version(api_version), id, error);
    } else {
        answer = request->previous ? find_in_release(arena, request->previous, id) : value_new_map(arena);
    }
    for (size_t index = 0; answer && name.length && request->needed && index < request->needed->count;
         index++) {
        answer = coalesce_overlay(arena, answer, find_in_release(arena, request->needed->items[index], id));
    }
    lookups->failed = lookups->failed || !answer;
    table_put(&lookups->answers, text_copy(arena, key), answer);
    return answer;
}
