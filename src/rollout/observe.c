#include "rollout/observe.h"

#include "rollout/observe_query.h"
#include "rollout/reader.h"

// Each round follows chains one link further.
#define MOST_ROUNDS 24

// So many objects of one kind and namespace are cheaper to list.
#define MANY 8

struct Observer {
    Arena *arena;
    Api *api;
    Snapshot *snapshot;
    Redactor *redactor;
    bool whole;
    Reader *reader;
    Snapshot *leaving; // the metadata of what is being deleted
    Reader *sweeper;
    Table asked;
    Table counts; // for each scope, how many of its objects were asked for by name
    Value *failures;
    size_t logs_awaited;
};

typedef struct LogRead {
    Observer *observer;
    LogId id;
} LogRead;

static const Value *sift(Arena *scratch, const Value *object, void *context) {
    const Observer *observer = context;
    redactor_learn(observer->redactor, object_new(scratch, (Value *)object));
    return observed_part(scratch, object, !observer->whole);
}

static const Value *sift_leaving(Arena *scratch, const Value *object, void *context) {
    (void)scratch;
    (void)context;
    return value_at(object, "metadata.deletionTimestamp") ? object : NULL;
}

Observer *observer_new(Arena *arena, Api *api, Snapshot *snapshot, Redactor *redactor, bool whole) {
    Observer *observer = ARENA_NEW(arena, Observer);
    *observer = (Observer){arena,
                           api,
                           snapshot,
                           redactor,
                           whole,
                           .reader = reader_new(arena, api, snapshot),
                           .leaving = snapshot_new(arena),
                           .asked = {.arena = arena},
                           .counts = {.arena = arena},
                           .failures = value_new_list(arena)};
    observer->leaving->discovery = snapshot->discovery;
    observer->sweeper = reader_new(arena, api, observer->leaving);
    reader_want_metadata(observer->sweeper);
    reader_sift(observer->sweeper, sift_leaving, NULL);
    reader_sift(observer->reader, sift, observer);
    return observer;
}

static void note_failure(Observer *observer, ObjectId id, int status, Text message) {
    Arena *arena = observer->arena;
    Value *failure = object_id_to_value(arena, object_id_copy(arena, id), TEXT(""));
    value_set(arena, failure, "status", value_new_integer(arena, status));
    value_set_text(arena, failure, "message", text_copy(arena, message));
    value_push(arena, observer->failures, failure);
}

static void on_log(const ApiResponse *response, void *context) {
    const LogRead *read = context;
    read->observer->logs_awaited--;
    // The server answers 400 for a container that has not run, and 404 for a pod that has gone.
    if (!log_keep(read->observer->snapshot, read->id, response) && !api_succeeded(response) &&
        response->status != 400 && response->status != 404) {
        note_failure(read->observer, OBJECT_ID("", "log", read->id.namespace, read->id.pod), response->status,
                     response->message);
    }
}

static void read_log(Observer *observer, LogId id) {
    SCRATCH(scratch);
    LogRead *read = ARENA_NEW(observer->arena, LogRead);
    *read = (LogRead){observer, id};
    ApiRequest request = log_request(scratch, id);
    request.done = on_log;
    request.context = read;
    observer->logs_awaited++;
    api_send(observer->api, &request);
}

// Turns the want for one more of many objects into that for their scope, where that may be listed.
static Want widened(Observer *observer, Want want) {
    ObjectId scope = {want.scope.group, want.scope.kind, want.scope.namespace};
    if (want.kind != WANT_OBJECTS || !want.scope.name.length || scope_is_of_node(want.scope) ||
        object_id_is(scope, KIND_DEFINITION) || reader_refusal(observer->reader, scope).status) {
        return want;
    }
    size_t *count = object_table_get(&observer->counts, scope);
    if (!count) {
        count = ARENA_NEW(observer->arena, size_t);
        object_table_put(&observer->counts, scope, count);
    }
    return ++*count > MANY ? (Want){WANT_OBJECTS, scope} : want;
}

static bool is_list(ObjectId scope) {
    return !scope.name.length || scope_is_of_node(scope);
}

static void start(Observer *observer, const Want *want) {
    SCRATCH(scratch);
    Text fields = scope_fields(scratch, want->scope);
    if (want->kind == WANT_LOG) {
        read_log(observer, want->log);
    } else if (want->kind == WANT_DELETING) {
        reader_list(observer->sweeper, want->scope, TEXT(""), TEXT(""));
    } else if (is_list(want->scope)) {
        bool wants_all = observer->whole && object_id_is(want->scope, "Event");
        reader_list(observer->reader, want->scope, TEXT(""), wants_all ? TEXT("") : fields);
    } else {
        reader_get(observer->reader, want->scope);
    }
}

static void conclude(Observer *observer, const Want *want) {
    ObjectId asked = want->scope;
    asked.name = is_list(asked) ? TEXT("") : asked.name;
    Refusal refusal =
        reader_refusal(want->kind == WANT_DELETING ? observer->sweeper : observer->reader, asked);
    if (refusal.status) {
        note_failure(observer, asked, refusal.status, refusal.message);
    } else if (want->kind == WANT_OBJECTS && is_list(want->scope) &&
               discovery_find(observer->snapshot->discovery, asked.group, TEXT(""), asked.kind)) {
        // What scope_fields left out is of no account.
        snapshot_mark(observer->snapshot, want->scope, PRESENCE_ABSENT);
    }
}

static bool finish(Observer *observer, Error *error) {
    if (!reader_finish(observer->reader, error) || !reader_finish(observer->sweeper, error)) {
        return false;
    }
    SCRATCH(scratch);
    Objects leaving = snapshot_all(scratch, observer->leaving);
    for (size_t index = 0; index < leaving.count; index++) {
        reader_get(observer->reader, leaving.items[index]->id);
    }
    while (observer->logs_awaited) {
        api_poll(observer->api, SECONDS(1));
    }
    return reader_finish(observer->reader, error);
}

bool observer_read(Observer *observer, const Wants *wants, Error *error) {
    SCRATCH(scratch);
    Wants started = {0};
    for (size_t index = 0; index < wants->count; index++) {
        if (wants->items[index].met || table_get(&observer->asked, want_key(scratch, &wants->items[index]))) {
            continue;
        }
        Want want = widened(observer, wants->items[index]);
        if (table_add(&observer->asked, want_key(observer->arena, &want))) {
            start(observer, &want);
            VECTOR_PUSH(scratch, &started, want);
        }
    }
    if (!finish(observer, error)) {
        return false;
    }
    for (size_t index = 0; index < started.count; index++) {
        if (started.items[index].kind != WANT_LOG) {
            conclude(observer, &started.items[index]);
        }
    }
    return true;
}

bool observer_explain(Observer *observer, const Question *question, Explanation *explanation, Error *error) {
    for (int round = 1;; round++) {
        // In whole seconds, like every time in a cluster and that of a bundle.
        Milliseconds now = api_time(observer->api) / SECONDS(1) * SECONDS(1);
        observer->snapshot->time = now;
        Arena *arena = arena_new();
        *explanation = explain(arena, observer->snapshot, observer->redactor, question);
        size_t asked = observer->asked.count;
        bool has_read = round == MOST_ROUNDS || observer_read(observer, &explanation->wants, error);
        if (!has_read || observer->asked.count == asked) {
            observer->snapshot->time = now;
            arena_adopt(observer->arena, arena);
            return has_read;
        }
        arena_free(arena);
    }
}

Value *observer_failures(const Observer *observer) {
    return observer->failures;
}
