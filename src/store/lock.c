#include "store/lock.h"

#include "base/codec.h"
#include "store/record_secrets.h"
#include "store/record_writes.h"
#include "value/json_patch.h"

#include <unistd.h>

#define HOLDER "refit.dev/holder"
#define HEARTBEAT "refit.dev/heartbeat"
#define HOLDER_POINTER "/metadata/annotations/refit.dev~1holder"
#define HEARTBEAT_POINTER "/metadata/annotations/refit.dev~1heartbeat"

#define BEAT_EVERY SECONDS(3)
#define PAUSE_AFTER SECONDS(7)
#define GIVE_UP_AFTER SECONDS(45)

struct Lock {
    Arena *arena;
    History *history;
    Record *record;
    Text holder;
    Milliseconds renewed; // when the last heartbeat that got through was sent
    Milliseconds sent;
    bool beating;
    bool lost;
    bool released;
};

Text lock_holder(const Record *record) {
    return object_annotation(record->secret, HOLDER);
}

Milliseconds lock_heartbeat(const Record *record) {
    return time_parse(object_annotation(record->secret, HEARTBEAT));
}

bool lock_holder_is_dead(const Record *record, Milliseconds now) {
    return record_is_pending(record) && lock_heartbeat(record) &&
           now - lock_heartbeat(record) > LOCK_DEAD_AFTER;
}

bool lock_is_lost(const Lock *lock) {
    return !lock->released && (lock->lost || clock_steady() - lock->renewed > GIVE_UP_AFTER);
}

bool lock_may_write(const Lock *lock) {
    return lock->released || (!lock->lost && clock_steady() - lock->renewed < PAUSE_AFTER);
}

// Whoever takes the record over removes the holder, after which this patch fails.
static Value *holder_patch(Arena *arena, const Lock *lock) {
    Value *patch = value_new_list(arena);
    json_patch_add(arena, patch, "test", HOLDER_POINTER, value_new_string(arena, lock->holder));
    return patch;
}

static ApiRequest patch_request(Arena *arena, const Lock *lock, const Value *patch) {
    return (ApiRequest){.method = "PATCH",
                        .path = record_path(arena, lock->record),
                        .content_type = API_JSON_PATCH,
                        .body = json_text(arena, patch),
                        .metadata_only = true};
}

static bool is_disowned(const ApiResponse *response) {
    return response->status == 404 || response->status == 422;
}

static void on_beat(const ApiResponse *response, void *context) {
    Lock *lock = context;
    lock->beating = false;
    lock->lost = lock->lost || is_disowned(response);
    lock->renewed = api_succeeded(response) ? lock->sent : lock->renewed;
}

static void beat(void *context) {
    Lock *lock = context;
    if (lock->released || lock->lost || lock->beating || clock_steady() - lock->renewed < BEAT_EVERY) {
        return;
    }
    SCRATCH(scratch);
    Api *api = lock->history->api;
    Value *patch = holder_patch(scratch, lock);
    json_patch_add(scratch, patch, "add", HEARTBEAT_POINTER,
                   value_new_string(scratch, time_format(scratch, api_time(api))));
    ApiRequest request = patch_request(scratch, lock, patch);
    request.urgent = true;
    request.done = on_beat;
    request.context = lock;
    lock->beating = true;
    lock->sent = clock_steady();
    api_send(api, &request);
}

static void stop_beating(void *context) {
    Lock *lock = context;
    lock->released = true;
    while (lock->beating) {
        api_poll(lock->history->api, SECONDS(1));
    }
}

static Text name_holder(Arena *arena) {
    char host[64] = "";
    (void)gethostname(host, sizeof(host) - 1);
    return text_format(arena, "refit on %s, process %d (%s)", host, (int)getpid(),
                       hex_encode(arena, random_bytes(arena, 4)).data);
}

static LockResult refuse(const ApiResponse *response, Error *error) {
    error_set(error, "cannot write the release record: %.*s", TEXT_ARG(response->message));
    return LOCK_FAILED;
}

// The write fails if the record has changed since it was judged, as it does with each heartbeat.
static LockResult take_over(const Lock *lock, Error *error) {
    Record *last = history_last(lock->history);
    if (!record_is_pending(last)) {
        return LOCK_TAKEN;
    }
    Text description = text_format(lock->arena, "Interrupted while %.*s", TEXT_ARG(last->status));
    record_set_status(lock->arena, last, "failed", description);
    ApiResponse response = record_replace(lock->arena, lock->history->api, last);
    if (response.status == 409 || response.status == 404) {
        return LOCK_RACED;
    }
    return api_succeeded(&response) ? LOCK_TAKEN : refuse(&response, error);
}

static LockResult create(Lock *lock, Error *error) {
    SCRATCH(scratch);
    Api *api = lock->history->api;
    ApiResponse response = {0};
    Value *secret = record_prepare(scratch, api, lock->record, &response);
    if (!secret) {
        return refuse(&response, error);
    }
    Value *annotations = value_at(secret, "metadata.annotations");
    lock->renewed = clock_steady();
    value_set_text(scratch, annotations, HOLDER, lock->holder);
    value_set_text(scratch, annotations, HEARTBEAT, time_format(scratch, api_time(api)));
    response = api_call(api, lock->arena, secret_create_request(scratch, secret));
    if (response.status == 409) {
        // It may be our own, from a try whose answer was lost.
        response = api_call(api, lock->arena,
                            (ApiRequest){.path = record_path(scratch, lock->record), .metadata_only = true});
        if (response.status == 404 ||
            (api_succeeded(&response) &&
             !text_equal(object_annotation(response.value, HOLDER), lock->holder))) {
            return LOCK_RACED;
        }
    }
    if (!api_succeeded(&response)) {
        return refuse(&response, error);
    }
    lock->record->secret = response.value;
    return LOCK_TAKEN;
}

static Text identity_of(const Record *record) {
    return record ? value_text_at(record->secret, "metadata.uid") : TEXT("");
}

// A free number proves nothing after an uninstall or a trimmed history, so this looks at what came before.
static LockResult confirm(Lock *lock, Error *error) {
    History *now = history_relist(lock->arena, lock->history, error);
    if (!now) {
        return LOCK_FAILED;
    }
    size_t count = now->records.count;
    const Record *before = count > 1 ? now->records.items[count - 2] : NULL;
    if (text_equal(identity_of(history_last(now)), identity_of(lock->record)) && !record_is_pending(before) &&
        text_equal(identity_of(before), identity_of(history_last(lock->history)))) {
        return LOCK_TAKEN;
    }
    Values own = {0};
    VECTOR_PUSH(lock->arena, &own, (Value *)lock->record->secret);
    lock->released = true;
    return secrets_delete(lock->history->api, &own, error) ? LOCK_RACED : LOCK_FAILED;
}

LockResult lock_take(Arena *arena, History *history, Record *record, Lock **lock, Error *error) {
    Lock *taken = ARENA_NEW(arena, Lock);
    *taken = (Lock){.arena = arena, .history = history, .record = record, .holder = name_holder(arena)};
    LockResult result = take_over(taken, error);
    result = result == LOCK_TAKEN ? create(taken, error) : result;
    if (result != LOCK_TAKEN) {
        return result;
    }
    api_every(history->api, arena, SECONDS(1) / 2, beat, taken);
    arena_defer(arena, stop_beating, taken);
    result = confirm(taken, error);
    if (result == LOCK_TAKEN && !record_save_notes(history->api, record, error)) {
        result = LOCK_FAILED;
    }
    *lock = result == LOCK_TAKEN ? taken : NULL;
    return result;
}

bool lock_release(Lock *lock, Error *error) {
    SCRATCH(scratch);
    Api *api = lock->history->api;
    if (lock->lost) {
        return error_set(error, "another run has taken the release over");
    }
    Error notes_error;
    bool noted = record_save_notes(api, lock->record, &notes_error);
    ApiResponse response = {0};
    Value *secret = record_prepare(scratch, api, lock->record, &response);
    if (secret) {
        // The holder stays, so that the patch can be repeated where its answer is lost.
        value_set_text(scratch, value_at(secret, "metadata.annotations"), HOLDER, lock->holder);
        Value *patch = holder_patch(scratch, lock);
        json_patch_add(scratch, patch, "add", "/data", value_at(secret, "data"));
        json_patch_add(scratch, patch, "add", "/metadata/labels", value_at(secret, "metadata.labels"));
        json_patch_add(scratch, patch, "add", "/metadata/annotations",
                       value_at(secret, "metadata.annotations"));
        stop_beating(lock);
        response = api_call(api, lock->arena, patch_request(scratch, lock, patch));
    }
    lock->released = true;
    if (is_disowned(&response)) {
        return error_set(error, "another run has taken the release over");
    }
    if (!api_succeeded(&response)) {
        return refuse(&response, error) != LOCK_FAILED;
    }
    lock->record->secret = response.value;
    return noted || error_set(error, "%s", notes_error.message);
}

static bool supersede(Lock *lock, size_t first, Error *error) {
    History *history = lock->history;
    Records outdated = {0};
    for (size_t index = first; index < history->records.count; index++) {
        if (text_is(history->records.items[index]->status, "deployed")) {
            VECTOR_PUSH(lock->arena, &outdated, history->records.items[index]);
        }
    }
    if (!history_load(history, &outdated, error)) {
        return false;
    }
    for (size_t index = 0; index < outdated.count; index++) {
        record_set_status(lock->arena, outdated.items[index], "superseded", TEXT(""));
        ApiResponse response = record_replace(lock->arena, history->api, outdated.items[index]);
        // The next run may have done it already.
        if (!api_succeeded(&response) && response.status != 409 && response.status != 404) {
            return refuse(&response, error) != LOCK_FAILED;
        }
    }
    return true;
}

// Deletes the first `count` revisions, and then every part and note that belongs to none of the rest.
static bool trim(Lock *lock, size_t count, Error *error) {
    const History *history = lock->history;
    Values records = {0};
    Values companions = {0};
    for (size_t index = 0; index < count; index++) {
        VECTOR_PUSH(lock->arena, &records, (Value *)history->records.items[index]->secret);
    }
    for (size_t index = 0; index < history->companions.count; index++) {
        Value *companion = history->companions.items[index];
        bool owned = record_owns(lock->record, companion);
        for (size_t kept = count; !owned && kept < history->records.count; kept++) {
            owned = record_owns(history->records.items[kept], companion);
        }
        if (!owned) {
            VECTOR_PUSH(lock->arena, &companions, companion);
        }
    }
    return secrets_delete(history->api, &records, error) && secrets_delete(history->api, &companions, error);
}

bool lock_tidy(Lock *lock, int64_t most, Error *error) {
    size_t count = lock->history->records.count + 1;
    size_t surplus = most > 0 && count > (size_t)most ? count - (size_t)most : 0;
    return supersede(lock, surplus, error) && trim(lock, surplus, error);
}

bool lock_erase(Lock *lock, Error *error) {
    const History *now = history_relist(lock->arena, lock->history, error);
    if (!now || !trim(lock, lock->history->records.count, error)) {
        return false;
    }
    Values own = {0};
    VECTOR_PUSH(lock->arena, &own, (Value *)lock->record->secret);
    Values companions = now->companions;
    stop_beating(lock);
    return secrets_delete(now->api, &own, error) && secrets_delete(now->api, &companions, error);
}
