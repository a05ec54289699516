#include "net/api_answer.h"
#include "net/api_pages.h"
#include "value/json.h"

// The server is asked to end each watch after this long. One that outlives that is on a dead connection.
#define WATCH_SECONDS 25
#define WATCH_TIMEOUT SECONDS(WATCH_SECONDS + 5)
#define RELIST_PAUSE SECONDS(1)

// What the owner has been told of, so that a new list can say what went missing.
typedef struct Known {
    Text namespace;
    Text name;
    unsigned listing; // the last that saw it; 0 once it is deleted
} Known;

typedef struct Watch {
    Arena *arena;
    Api *api;
    ApiWatch watch;
    ApiPages *pages;
    ApiJob *job;
    Table known;
    unsigned listing;
    Buffer version; // where to resume
    Buffer partial;
    Milliseconds started;
    unsigned failures;
    bool synced;
    bool expired; // the version is of no more use
    bool faulted;
    bool may_only_list;
} Watch;

static void start_list(Watch *watch, Milliseconds delay);
static void start_watch(Watch *watch, Milliseconds delay);

static void remember(Watch *watch, const Value *object, unsigned listing) {
    SCRATCH(scratch);
    Text namespace = value_text_at(object, "metadata.namespace");
    Text name = value_text_at(object, "metadata.name");
    Text key = text_format(scratch, "%.*s/%.*s", TEXT_ARG(namespace), TEXT_ARG(name));
    Known *known = table_get(&watch->known, key);
    if (!known) {
        key = text_copy(watch->arena, key);
        known = ARENA_NEW(watch->arena, Known);
        known->namespace = text_slice(key, 0, namespace.length);
        known->name = text_from(key, namespace.length + 1);
        table_put(&watch->known, key, known);
    }
    known->listing = listing;
}

static void keep_version(Watch *watch, const Value *object) {
    watch->version.length = 0;
    buffer_add(&watch->version, value_text_at(object, "metadata.resourceVersion"));
}

static void on_changed(Value *object, void *context) {
    Watch *watch = context;
    remember(watch, object, watch->listing);
    if (watch->watch.changed) {
        watch->watch.changed(object, watch->watch.context);
    }
}

static void on_deleted(Watch *watch, const Value *object) {
    remember(watch, object, 0);
    if (watch->watch.deleted) {
        watch->watch.deleted(object, watch->watch.context);
    }
}

static void report_missing(Watch *watch) {
    for (size_t index = 0; index < watch->known.count; index++) {
        const Known *known = watch->known.entries[index].value;
        if (known->listing && known->listing != watch->listing) {
            SCRATCH(scratch);
            Value *object = value_new_map(scratch);
            api_query_label(scratch, &watch->watch.query, object);
            Value *metadata = value_ensure_map(scratch, object, "metadata");
            value_set_text(scratch, metadata, "name", known->name);
            if (known->namespace.length) {
                value_set_text(scratch, metadata, "namespace", known->namespace);
            }
            on_deleted(watch, object);
        }
    }
}

static void on_restart(void *context) {
    Watch *watch = context;
    watch->listing++;
}

static void on_listed(const ApiResponse *last, bool complete, void *context) {
    Watch *watch = context;
    watch->pages = NULL;
    if (!complete && watch->synced && (api_answer_prospect(last) != PROSPECT_FINAL || last->status == 410)) {
        start_list(watch, api_backoff(++watch->failures));
        return;
    }
    if (complete) {
        watch->synced = true;
        report_missing(watch);
        keep_version(watch, last->value);
        if (watch->may_only_list || !watch->version.length) {
            start_list(watch, RELIST_PAUSE);
        } else {
            start_watch(watch, 0);
        }
    }
    if (watch->watch.synced) {
        watch->watch.synced(complete ? NULL : last, watch->watch.context);
    }
}

static void start_list(Watch *watch, Milliseconds delay) {
    watch->listing++;
    ApiList list = {
        .query = watch->watch.query,
        .item = on_changed,
        .done = on_listed,
        .restarted = on_restart,
        .context = watch,
    };
    watch->pages = api_pages_start(watch->api, &list, (ApiManner){.background = true, .delay = delay});
}

// A 410 says that the version is too old, and a 504 that it is too new, as after a restore of etcd.
static bool spoils_version(int64_t status) {
    return status == 410 || status == 504;
}

static void on_event(Text line, void *context) {
    SCRATCH(scratch);
    Watch *watch = context;
    if (watch->faulted || !text_trim(line).length) {
        return;
    }
    Error ignored;
    const Value *event = json_parse(scratch, line, &ignored);
    Text type = value_text_at(event, "type");
    Value *object = value_at(event, "object");
    if (!text_among(type, "ADDED MODIFIED DELETED BOOKMARK") || !value_is(object, VALUE_MAP)) {
        // Resuming before an event that cannot be read would only bring it again.
        watch->faulted = true;
        watch->expired = !text_is(type, "ERROR") || spoils_version(value_integer_at(object, "code", 0));
        return;
    }
    watch->failures = 0;
    keep_version(watch, object);
    api_query_label(scratch, &watch->watch.query, object);
    if (text_is(type, "DELETED")) {
        on_deleted(watch, object);
    } else if (!text_is(type, "BOOKMARK")) {
        on_changed(object, watch);
    }
}

static void resume(Watch *watch) {
    bool lasted = clock_steady() - watch->started > SECONDS(5);
    watch->failures = lasted ? 0 : watch->failures + 1;
    Milliseconds delay = watch->failures ? api_backoff(watch->failures) : 0;
    if (watch->expired || !watch->version.length) {
        start_list(watch, delay);
    } else {
        start_watch(watch, delay);
    }
}

static void on_chunk(Text chunk, void *context) {
    Watch *watch = context;
    api_split_lines(&watch->partial, chunk, on_event, watch);
    if (watch->faulted) {
        api_queue_cancel(watch->job);
        watch->job = NULL;
        resume(watch);
    }
}

static void on_watch_end(const ApiResponse *response, void *context) {
    Watch *watch = context;
    watch->job = NULL;
    // After any other refusal, a list finds out whether the collection can still be read.
    watch->may_only_list = response->status == 403 || response->status == 405;
    watch->expired = spoils_version(response->status) ||
                     (!api_succeeded(response) && api_answer_prospect(response) == PROSPECT_FINAL);
    resume(watch);
}

static void start_watch(Watch *watch, Milliseconds delay) {
    SCRATCH(scratch);
    watch->partial.length = 0;
    watch->expired = false;
    watch->faulted = false;
    watch->started = clock_steady() + delay;
    Buffer path = api_query_path(scratch, &watch->watch.query);
    Text version = http_escape(scratch, buffer_text(&watch->version));
    buffer_format(&path, "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=%.*s",
                  WATCH_SECONDS, TEXT_ARG(version));
    ApiRequest request = {
        .path = buffer_text(&path),
        .metadata_only = watch->watch.query.metadata_only,
        .timeout = WATCH_TIMEOUT,
        .patience = SECONDS(1),
        .done = on_watch_end,
        .context = watch,
    };
    watch->job = api_queue_add(watch->api, &request, (ApiManner){.receive = on_chunk, .delay = delay});
}

static void stop(void *resource) {
    Watch *watch = resource;
    if (watch->pages) {
        api_pages_cancel(watch->pages);
    }
    if (watch->job) {
        api_queue_cancel(watch->job);
    }
}

void api_watch(Api *api, Arena *owner, const ApiWatch *watch) {
    Watch *own = ARENA_NEW(owner, Watch);
    *own = (Watch){
        .arena = owner,
        .api = api,
        .watch = *watch,
        .known.arena = owner,
        .version.arena = owner,
        .partial.arena = owner,
    };
    own->watch.query = api_query_copy(owner, &watch->query);
    arena_defer(owner, stop, own);
    start_list(own, 0);
}
