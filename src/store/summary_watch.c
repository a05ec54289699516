#include "store/summary_watch.h"

#include "kube/snapshot.h"
#include "net/api_list.h"
#include "store/lock.h"

#define RETRY_AFTER SECONDS(5)

enum {
    // The newest, and the failure that it may have rolled back.
    FEW_REVISIONS = 2,
    MANY_REVISIONS = 25,
    LISTED_AHEAD = 16
};

// The records of one namespace, or of all.
typedef struct Feed {
    SummaryWatch *watch;
    bool is_answered;
    bool is_forbidden;
} Feed;

typedef struct Entry {
    Text name;
    Text namespace;
    ReleaseFormat format;
    bool is_member;
    bool is_open;
    uint64_t seen; // a digest of its records as they are; 0 where it has none
    uint64_t read; // as they were when it was read
    Milliseconds retry_at;
    Arena *own;
    Value *summary;
} Entry;

typedef VECTOR(Entry *) Entries;

struct SummaryWatch {
    Arena *arena;
    Api *api;
    const Discovery *discovery;
    Redactor *redactor;
    Text namespace;
    Snapshot *records;
    Table feeds;
    Table entries;
    bool has_changed;
    Text failure;
};

static void on_changed(const Value *secret, void *context) {
    SummaryWatch *watch = ((Feed *)context)->watch;
    snapshot_update(watch->records, secret);
    watch->has_changed = true;
}

static void on_deleted(const Value *secret, void *context) {
    SCRATCH(scratch);
    SummaryWatch *watch = ((Feed *)context)->watch;
    snapshot_remove(watch->records, object_new(scratch, (Value *)secret)->id);
    watch->has_changed = true;
}

static void on_synced(const ApiResponse *refusal, void *context) {
    Feed *feed = context;
    feed->is_answered = true;
    feed->is_forbidden = refusal && refusal->status == 403;
    if (refusal && !feed->is_forbidden) {
        feed->watch->failure =
            text_format(feed->watch->arena, "release records: %.*s", TEXT_ARG(refusal->message));
    }
    feed->watch->has_changed = true;
}

static Feed *feed_of(SummaryWatch *watch, Text namespace) {
    namespace = watch->namespace.length ? namespace : TEXT("");
    Feed *feed = table_get(&watch->feeds, namespace);
    if (!feed) {
        feed = ARENA_NEW(watch->arena, Feed);
        feed->watch = watch;
        table_put(&watch->feeds, text_copy(watch->arena, namespace), feed);
        ApiQuery query = {.kind = &secret_kind,
                          .namespace = namespace,
                          .labels = TEXT("owner in (helm,refit)"),
                          .metadata_only = true};
        api_watch(watch->api, watch->arena, &(ApiWatch){query, on_changed, on_deleted, on_synced, feed});
    }
    return feed;
}

static void free_summaries(void *resource) {
    const SummaryWatch *watch = resource;
    for (size_t index = 0; index < watch->entries.count; index++) {
        arena_free(((Entry *)watch->entries.entries[index].value)->own);
    }
}

SummaryWatch *summary_watch_new(Arena *arena, Api *api, const Discovery *discovery, Redactor *redactor,
                                Text namespace) {
    SummaryWatch *watch = ARENA_NEW(arena, SummaryWatch);
    Table empty = {.arena = arena};
    *watch = (SummaryWatch){.arena = arena,
                            .api = api,
                            .discovery = discovery,
                            .redactor = redactor,
                            .namespace = namespace,
                            .records = snapshot_new(arena),
                            .feeds = empty,
                            .entries = empty};
    arena_defer(arena, free_summaries, watch);
    feed_of(watch, namespace);
    return watch;
}

bool summary_watch_take_change(SummaryWatch *watch) {
    bool has_changed = watch->has_changed;
    watch->has_changed = false;
    return has_changed;
}

static ObjectId key_of(Text name, Text namespace, ReleaseFormat format) {
    return (ObjectId){.kind = summary_source(format), .namespace = namespace, .name = name};
}

static Entry *entry_of(SummaryWatch *watch, Text name, Text namespace, ReleaseFormat format) {
    Entry *entry = object_table_get(&watch->entries, key_of(name, namespace, format));
    if (!entry) {
        entry = ARENA_NEW(watch->arena, Entry);
        *entry = (Entry){.name = text_copy(watch->arena, name),
                         .namespace = text_copy(watch->arena, namespace),
                         .format = format};
        object_table_put(&watch->entries, key_of(name, namespace, format), entry);
    }
    return entry;
}

void summary_watch_open(SummaryWatch *watch, Text name, Text namespace, ReleaseFormat format) {
    Entry *entry = object_table_get(&watch->entries, key_of(name, namespace, format));
    if (entry && !entry->is_open) {
        entry->is_open = true;
        entry->read = 0;
        watch->has_changed = true;
    }
}

// A heartbeat changes a record every few seconds, and is news only when it stops.
static uint64_t digest_of(Arena *arena, const Record *record, Milliseconds now) {
    bool beats = record_is_pending(record) && lock_heartbeat(record);
    Text version = value_text_at(record->secret, beats ? "metadata.uid" : "metadata.resourceVersion");
    return table_hash(text_format(arena, "%.*s %d", TEXT_ARG(version), lock_holder_is_dead(record, now)));
}

// The releases that are of interest and have a record.
static Entries take_stock(Arena *arena, SummaryWatch *watch) {
    for (size_t index = 0; index < watch->entries.count; index++) {
        ((Entry *)watch->entries.entries[index].value)->seen = 0;
    }
    Objects secrets = snapshot_all(arena, watch->records);
    Entries entries = {0};
    for (size_t index = 0; index < secrets.count; index++) {
        const Record *record = record_from_secret(arena, secrets.items[index]->value);
        Entry *entry = record ? entry_of(watch, record->name, record->namespace, record->format) : NULL;
        if (!entry || !(entry->is_member ||
                        text_equal(text_or(watch->namespace, entry->namespace), entry->namespace))) {
            continue;
        }
        if (!entry->seen) {
            VECTOR_PUSH(arena, &entries, entry);
        }
        entry->seen += digest_of(arena, record, api_time(watch->api));
    }
    return entries;
}

static Value *bare_summary(Arena *arena, const Entry *entry) {
    Value *summary = value_new_map(arena);
    value_set_text(arena, summary, "releaseName", entry->name);
    value_set_text(arena, summary, "namespace", entry->namespace);
    value_set_text(arena, summary, "source", summary_source(entry->format));
    return summary;
}

static void follow_members(SummaryWatch *watch, const Value *members) {
    for (size_t index = 0; index < value_length(members); index++) {
        const Value *member = members->items[index];
        bool is_chart = text_equal(value_text_at(member, "source"), summary_source(RELEASE_CHART));
        Entry *entry =
            entry_of(watch, value_text_at(member, "releaseName"), value_text_at(member, "namespace"),
                     is_chart ? RELEASE_CHART : RELEASE_MANIFESTS);
        watch->has_changed |= !entry->is_member;
        entry->is_member = true;
        feed_of(watch, entry->namespace);
    }
}

static void read_entry(SummaryWatch *watch, Histories *histories, Entry *entry) {
    SCRATCH(scratch);
    Error error;
    History *history = histories_get(histories, entry->name, entry->namespace, entry->format, &error);
    if (history && !history->records.count) {
        // It has just been uninstalled, which the watch is about to say.
        return;
    }
    size_t most = entry->is_open ? MANY_REVISIONS : FEW_REVISIONS;
    Value *summary = history ? history_own_summary(history, most, watch->redactor, &error) : NULL;
    // A record may be trimmed away while it is read, so a first failure leaves the summary as it was.
    bool is_first_failure = !summary && !entry->retry_at;
    entry->retry_at = summary ? 0 : clock_steady() + (is_first_failure ? 0 : RETRY_AFTER);
    if (is_first_failure) {
        return;
    }
    if (summary) {
        entry->read = entry->seen;
    } else {
        summary = bare_summary(scratch, entry);
        value_set_text(scratch, summary, "failure", text_of(error.message));
    }
    arena_free(entry->own);
    entry->own = arena_new();
    entry->summary = value_detach(entry->own, summary);
    follow_members(watch, value_at(entry->summary, "members"));
}

static Entries stale_among(Arena *arena, const Entries *entries) {
    Entries stale = {0};
    for (size_t index = 0; index < entries->count; index++) {
        Entry *entry = entries->items[index];
        if (entry->read != entry->seen && entry->retry_at <= clock_steady()) {
            VECTOR_PUSH(arena, &stale, entry);
        }
    }
    return stale;
}

static void read_stale(SummaryWatch *watch, const Entries *stale, Milliseconds deadline) {
    for (size_t first = 0; first < stale->count && clock_steady() < deadline; first += LISTED_AHEAD) {
        SCRATCH(scratch);
        Histories *histories = histories_new(scratch, watch->api, watch->discovery);
        size_t end = first + LISTED_AHEAD < stale->count ? first + LISTED_AHEAD : stale->count;
        for (size_t index = first; index < end; index++) {
            histories_prefetch(histories, stale->items[index]->name, stale->items[index]->namespace);
        }
        for (size_t index = first; index < end && clock_steady() < deadline; index++) {
            read_entry(watch, histories, stale->items[index]);
        }
    }
}

Summaries summary_watch_read(Arena *arena, SummaryWatch *watch, Milliseconds deadline) {
    Entries entries = take_stock(arena, watch);
    Entries stale = stale_among(arena, &entries);
    if (!api_outage(watch->api)) {
        read_stale(watch, &stale, deadline);
    }
    Summaries summaries = {.releases = value_new_list(arena),
                           .is_whole = !stale_among(arena, &entries).count && !watch->has_changed,
                           .is_forbidden = feed_of(watch, watch->namespace)->is_forbidden,
                           .failure = watch->failure};
    for (size_t index = 0; index < watch->feeds.count; index++) {
        summaries.is_whole &= ((Feed *)watch->feeds.entries[index].value)->is_answered;
    }
    for (size_t index = 0; index < entries.count; index++) {
        const Entry *entry = entries.items[index];
        value_push(arena, summaries.releases, entry->summary ? entry->summary : bare_summary(arena, entry));
    }
    return summaries;
}
