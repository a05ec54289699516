#include "rollout/reader.h"

#include "net/api_list.h"

enum {
    // Up to this many objects are read one by one, which costs the server nothing for their neighbours.
    FEW = 6,
    // A list reads at most this many strangers, so that the cost follows the release and not the cluster.
    MOST_STRANGERS = 500
};

// The objects that are wanted of one kind, namespace and selector.
typedef struct Batch {
    Reader *reader;
    const ApiKind *kind;
    ObjectId scope;
    Text labels;
    Table names; // to the Batch while the object is unread; to the Reader once a list has named it
    bool whole;  // every object is wanted, and those that are not seen are absent
} Batch;

typedef struct Read {
    Reader *reader;
    ObjectId id;
} Read;

struct Reader {
    Arena *arena;
    Api *api;
    Snapshot *snapshot;
    bool metadata_only;
    Table batches;
    Table lists;
    Table refusals;
    size_t awaited;
    Text outage;
    ReaderSieve *sieve;
    void *sieve_context;
};

Reader *reader_new(Arena *arena, Api *api, Snapshot *snapshot) {
    Reader *reader = ARENA_NEW(arena, Reader);
    Table empty = {.arena = arena};
    *reader = (Reader){arena, api, snapshot, .batches = empty, .lists = empty, .refusals = empty};
    return reader;
}

Snapshot *reader_snapshot(const Reader *reader) {
    return reader->snapshot;
}

void reader_want_metadata(Reader *reader) {
    reader->metadata_only = true;
}

void reader_sift(Reader *reader, ReaderSieve *sieve, void *context) {
    reader->sieve = sieve;
    reader->sieve_context = context;
}

Refusal refusal_from_response(Arena *arena, const ApiResponse *response) {
    const Value *causes = value_at(response->value, "details.causes");
    return (Refusal){.status = response->status,
                     .message = text_copy(arena, response->message),
                     .causes = causes ? value_detach(arena, causes) : NULL};
}

Refusal reader_refusal(const Reader *reader, ObjectId id) {
    const Refusal *refusal = object_table_get(&reader->refusals, id);
    return refusal ? *refusal : (Refusal){0};
}

static void note_failure(Reader *reader, ObjectId id, const ApiResponse *response) {
    if (response->status == 404) {
        snapshot_mark(reader->snapshot, id, PRESENCE_ABSENT);
        return;
    }
    if (!response->status || response->status == 401) {
        reader->outage = text_copy(reader->arena, text_or(response->message, TEXT("no answer")));
    } else if (response->status == 403) {
        snapshot_mark(reader->snapshot, id, PRESENCE_FORBIDDEN);
    }
    Refusal *refusal = ARENA_NEW(reader->arena, Refusal);
    *refusal = refusal_from_response(reader->arena, response);
    object_table_put(&reader->refusals, id, refusal);
}

static void keep(Reader *reader, ObjectId id, const Value *value) {
    if (snapshot_get(reader->snapshot, id)) {
        return;
    }
    SCRATCH(scratch);
    value = reader->sieve ? reader->sieve(scratch, value, reader->sieve_context) : value;
    if (!value) {
        return;
    }
    Arena *arena = reader->snapshot->arena;
    if (!reader->metadata_only) {
        snapshot_put(reader->snapshot, value_detach(arena, value));
        return;
    }
    Value *slim = value_new_map(arena);
    id = object_id_copy(arena, id);
    value_set_text(arena, slim, "apiVersion",
                   discovery_find(reader->snapshot->discovery, id.group, TEXT(""), id.kind)->api_version);
    value_set_text(arena, slim, "kind", id.kind);
    Value *metadata = value_copy_shallow(arena, value_at(value, "metadata"));
    value_remove(metadata, TEXT("managedFields"));
    value_set(arena, slim, "metadata", value_detach(arena, metadata));
    snapshot_put(reader->snapshot, slim);
}

static void on_read(const ApiResponse *response, void *context) {
    const Read *read = context;
    read->reader->awaited--;
    if (api_succeeded(response) && value_is(value_at(response->value, "metadata"), VALUE_MAP)) {
        keep(read->reader, read->id, response->value);
    } else {
        note_failure(read->reader, read->id, response);
    }
}

static ObjectId member_id(const Batch *batch, Text name) {
    return (ObjectId){batch->scope.group, batch->scope.kind, batch->scope.namespace, name};
}

static void get_each(Batch *batch) {
    SCRATCH(scratch);
    Reader *reader = batch->reader;
    for (size_t index = 0; index < batch->names.count; index++) {
        if (!batch->names.entries[index].value) {
            continue;
        }
        Read *read = ARENA_NEW(reader->arena, Read);
        *read = (Read){reader, member_id(batch, batch->names.entries[index].key)};
        reader->awaited++;
        api_send(reader->api,
                 &(ApiRequest){.path = api_path(scratch, batch->kind, read->id.namespace, read->id.name),
                               .metadata_only = reader->metadata_only,
                               .done = on_read,
                               .context = read});
    }
}

static size_t count_unread(const Batch *batch) {
    size_t count = 0;
    for (size_t index = 0; index < batch->names.count; index++) {
        count += batch->names.entries[index].value != NULL;
    }
    return count;
}

static void on_name(Value *object, void *context) {
    Batch *batch = context;
    Text name = value_text_at(object, "metadata.name");
    if (table_get(&batch->names, name)) {
        table_put(&batch->names, name, batch->reader);
    }
}

static void on_names_listed(const ApiResponse *last, bool complete, void *context) {
    (void)last;
    Batch *batch = context;
    batch->reader->awaited--;
    for (size_t index = 0; complete && index < batch->names.count; index++) {
        TableEntry *entry = &batch->names.entries[index];
        if (entry->value == batch) {
            snapshot_remove(batch->reader->snapshot, member_id(batch, entry->key));
            entry->value = NULL;
        }
    }
    get_each(batch);
}

static void on_item(Value *object, void *context) {
    Batch *batch = context;
    ObjectId id = member_id(batch, value_text_at(object, "metadata.name"));
    id.namespace = value_text_at(object, "metadata.namespace");
    if (!batch->names.count) {
        keep(batch->reader, id, object);
    } else if (table_get(&batch->names, id.name)) {
        keep(batch->reader, id, object);
        table_put(&batch->names, id.name, NULL);
    }
}

// What the selector did not find may be absent, as on an install, or may only lack the labels.
static void on_batch_listed(const ApiResponse *last, bool complete, void *context) {
    (void)complete;
    Batch *batch = context;
    Reader *reader = batch->reader;
    if (!api_succeeded(last) || count_unread(batch) <= FEW) {
        reader->awaited--;
        get_each(batch);
        return;
    }
    api_list(reader->api, &(ApiList){.query = {batch->kind, batch->scope.namespace, .metadata_only = true},
                                     .most = batch->names.count + MOST_STRANGERS,
                                     .item = on_name,
                                     .done = on_names_listed,
                                     .context = batch});
}

static void start_batch(Batch *batch) {
    Reader *reader = batch->reader;
    // One definition can be a megabyte, so none is read that is not wanted.
    if (batch->names.count <= FEW || !batch->labels.length || !batch->kind->listable ||
        object_id_is(batch->scope, KIND_DEFINITION)) {
        get_each(batch);
        return;
    }
    // A selector that only this release matches finds no strangers, and is read in pages.
    bool exact = text_starts_with(batch->labels, TEXT("refit.dev/"));
    reader->awaited++;
    api_list(reader->api, &(ApiList){.query = {batch->kind, batch->scope.namespace, batch->labels,
                                               .metadata_only = reader->metadata_only},
                                     .most = exact ? 0 : batch->names.count + MOST_STRANGERS,
                                     .item = on_item,
                                     .done = on_batch_listed,
                                     .context = batch});
}

// Gives NULL, and tells the snapshot, where the kind is not served.
static const ApiKind *served_kind(Reader *reader, ObjectId id) {
    const Discovery *discovery = reader->snapshot->discovery;
    const ApiKind *kind = discovery_find(discovery, object_id_lasting_group(id), TEXT(""), id.kind);
    if (!kind && !discovery_group_failed(discovery, id.group)) {
        snapshot_mark(reader->snapshot, (ObjectId){.group = id.group, .kind = id.kind}, PRESENCE_ABSENT);
    }
    return kind;
}

static Batch *new_batch(Reader *reader, const ApiKind *kind, ObjectId scope, Text labels) {
    Batch *batch = ARENA_NEW(reader->arena, Batch);
    scope.name = TEXT("");
    *batch = (Batch){reader, kind, object_id_copy(reader->arena, scope), text_copy(reader->arena, labels),
                     .names = {.arena = reader->arena}};
    return batch;
}

void reader_get_as(Reader *reader, ObjectId id, const ApiKind *kind, Text labels) {
    kind = kind ? kind : served_kind(reader, id);
    Presence presence = snapshot_presence(reader->snapshot, id);
    if (!kind || !id.name.length || presence == PRESENCE_PRESENT || presence == PRESENCE_ABSENT ||
        kind->namespaced != (id.namespace.length != 0) || reader_refusal(reader, id).status) {
        return;
    }
    ObjectId key = {kind->api_version, kind->kind, id.namespace, labels};
    Batch *batch = object_table_get(&reader->batches, key);
    if (!batch) {
        batch = new_batch(reader, kind, id, labels);
        object_table_put(&reader->batches, key, batch);
    }
    table_put(&batch->names, text_copy(reader->arena, id.name), batch);
}

void reader_get(Reader *reader, ObjectId id) {
    reader_get_as(reader, id, NULL, TEXT(""));
}

static void on_listed(const ApiResponse *last, bool complete, void *context) {
    const Batch *batch = context;
    batch->reader->awaited--;
    if (!complete && !api_succeeded(last)) {
        note_failure(batch->reader, batch->scope, last);
    } else if (complete && batch->whole) {
        snapshot_mark(batch->reader->snapshot, batch->scope, PRESENCE_ABSENT);
    }
}

void reader_list_some(Reader *reader, ObjectId scope, Text labels, Text fields, size_t most) {
    scope.name = TEXT("");
    const ApiKind *kind = served_kind(reader, scope);
    ObjectId key = scope;
    key.name = text_format(reader->arena, "%.*s&%.*s", TEXT_ARG(labels), TEXT_ARG(fields));
    if (!kind || snapshot_presence(reader->snapshot, scope) == PRESENCE_ABSENT ||
        !table_add(&reader->lists, object_id_key(reader->arena, key))) {
        return;
    }
    Batch *batch = new_batch(reader, kind, scope, labels);
    batch->whole = !labels.length && !fields.length;
    reader->awaited++;
    api_list(reader->api, &(ApiList){.query = {kind, scope.namespace, labels, fields, reader->metadata_only},
                                     .most = most,
                                     .item = on_item,
                                     .done = on_listed,
                                     .context = batch});
}

void reader_list(Reader *reader, ObjectId scope, Text labels, Text fields) {
    reader_list_some(reader, scope, labels, fields, 0);
}

bool reader_finish(Reader *reader, Error *error) {
    for (size_t index = 0; index < reader->batches.count; index++) {
        start_batch(reader->batches.entries[index].value);
    }
    reader->batches = (Table){.arena = reader->arena};
    while (reader->awaited) {
        api_poll(reader->api, SECONDS(1));
    }
    reader->snapshot->time = api_time(reader->api);
    return !reader->outage.length || error_set(error, "cannot read the cluster: %s", reader->outage.data);
}
