#include "store/history.h"

#include "net/api_list.h"
#include "store/record_secrets.h"

#include <ctype.h>

enum {
    LONGEST_NAME = 53
};

const ApiKind secret_kind = {.version = {"v1", 2},
                             .api_version = {"v1", 2},
                             .kind = {"Secret", 6},
                             .resource = {"secrets", 7},
                             .namespaced = true,
                             .listable = true};

// The metadata of every Secret that a selector finds.
typedef struct Listing {
    Arena *arena;
    Text namespace;
    Values secrets;
    bool ended;
    Text failure;
    History *histories[2]; // by format, once they are asked for
} Listing;

struct Histories {
    Arena *arena;
    Api *api;
    const Discovery *discovery;
    Table listings;
};

bool release_name_check(Text name, Error *error) {
    bool valid = name.length && name.length <= LONGEST_NAME;
    for (size_t index = 0; valid && index < name.length; index++) {
        unsigned char byte = (unsigned char)name.data[index];
        bool inside =
            index && index + 1 < name.length && name.data[index - 1] != '.' && name.data[index + 1] != '.';
        valid = islower(byte) || isdigit(byte) || (inside && (byte == '-' || byte == '.'));
    }
    return valid || error_set(error,
                              "\"%.*s\" cannot name a release: use at most %d lower-case letters, digits, "
                              "dashes and dots, with a letter or digit at each end",
                              TEXT_ARG(name), LONGEST_NAME);
}

static void on_secret(Value *secret, void *context) {
    Listing *listing = context;
    value_remove(value_at(secret, "metadata"), TEXT("managedFields"));
    VECTOR_PUSH(listing->arena, &listing->secrets, value_detach(listing->arena, secret));
}

static void on_restart(void *context) {
    Listing *listing = context;
    listing->secrets.count = 0;
}

static void on_listed(const ApiResponse *last, bool complete, void *context) {
    Listing *listing = context;
    listing->ended = true;
    listing->failure =
        complete ? TEXT("") : text_copy(listing->arena, text_or(last->message, TEXT("failed")));
}

static Listing *start_listing(Arena *arena, Api *api, Text namespace, Text labels) {
    Listing *listing = ARENA_NEW(arena, Listing);
    *listing = (Listing){.arena = arena, .namespace = namespace};
    api_list(api, &(ApiList){.query = {&secret_kind, namespace, labels, .metadata_only = true},
                             .item = on_secret,
                             .restarted = on_restart,
                             .done = on_listed,
                             .context = listing});
    return listing;
}

static bool await_listing(Api *api, const Listing *listing, Error *error) {
    while (!listing->ended) {
        api_poll(api, SECONDS(1));
    }
    return !listing->failure.length ||
           error_set(error, "cannot read the release records, which are Secrets: %s", listing->failure.data);
}

static int compare_records(const void *left_record, const void *right_record) {
    const Record *left = *(Record *const *)left_record;
    const Record *right = *(Record *const *)right_record;
    int order = text_compare(left->namespace, right->namespace);
    order = order ? order : text_compare(left->name, right->name);
    order = order ? order : (int)left->format - (int)right->format;
    return order ? order : (left->revision > right->revision) - (left->revision < right->revision);
}

static Records sorted_records(Arena *arena, const Listing *listing) {
    Records records = {0};
    for (size_t index = 0; index < listing->secrets.count; index++) {
        Record *record = record_from_secret(arena, listing->secrets.items[index]);
        if (record) {
            VECTOR_PUSH(arena, &records, record);
        }
    }
    VECTOR_SORT(&records, compare_records);
    return records;
}

bool history_list(Arena *arena, Api *api, Text namespace, Records *records, Error *error) {
    Listing *listing = start_listing(arena, api, namespace, TEXT("owner in (helm,refit)"));
    if (!await_listing(api, listing, error)) {
        return false;
    }
    Records all = sorted_records(arena, listing);
    for (size_t index = 0; index < all.count; index++) {
        Record *record = all.items[index];
        const Record *next = all.items[(index + 1) % all.count];
        if (index + 1 == all.count || next->format != record->format ||
            !text_equal(next->name, record->name) || !text_equal(next->namespace, record->namespace)) {
            VECTOR_PUSH(arena, records, record);
        }
    }
    return true;
}

// `blank` says which release it is, and where it lives.
static History *from_listing(Arena *arena, const History *blank, const Listing *listing) {
    History *history = ARENA_NEW(arena, History);
    *history = (History){arena, blank->api, blank->discovery, blank->name, blank->namespace, blank->format};
    Records records = sorted_records(arena, listing);
    for (size_t index = 0; index < records.count; index++) {
        if (records.items[index]->format == history->format) {
            VECTOR_PUSH(arena, &history->records, records.items[index]);
        }
    }
    Text mark = history->format == RELEASE_CHART ? TEXT(".sh.helm.release.") : TEXT(".refit.release.");
    for (size_t index = 0; index < listing->secrets.count; index++) {
        Value *secret = listing->secrets.items[index];
        if (text_starts_with(object_label(secret, "owner"), TEXT("refit-")) &&
            text_contains(value_text_at(secret, "metadata.name"), mark)) {
            VECTOR_PUSH(arena, &history->companions, secret);
        }
    }
    return history;
}

static Listing *start_release_listing(Arena *arena, Api *api, Text name, Text namespace) {
    return start_listing(arena, api, namespace,
                         text_format(arena, RECORD_SELECTOR ",name=%.*s", TEXT_ARG(name)));
}

History *history_relist(Arena *arena, const History *history, Error *error) {
    Listing *listing = start_release_listing(arena, history->api, history->name, history->namespace);
    return await_listing(history->api, listing, error) ? from_listing(arena, history, listing) : NULL;
}

Record *history_last(const History *history) {
    return history->records.count ? history->records.items[history->records.count - 1] : NULL;
}

Record *history_revision(const History *history, int64_t revision) {
    for (size_t index = 0; index < history->records.count; index++) {
        if (history->records.items[index]->revision == revision) {
            return history->records.items[index];
        }
    }
    return NULL;
}

static bool was_deployed(const Record *record) {
    return text_among(record->status, "deployed superseded");
}

Record *history_last_good(const History *history) {
    for (size_t count = history->records.count; count > 1; count--) {
        if (was_deployed(history->records.items[count - 2])) {
            return history->records.items[count - 2];
        }
    }
    return NULL;
}

typedef struct Fetch {
    History *history;
    Record *record; // NULL for a companion
    size_t *awaited;
    Text *failure;
} Fetch;

static void on_fetched(const ApiResponse *response, void *context) {
    const Fetch *fetch = context;
    History *history = fetch->history;
    --*fetch->awaited;
    if (!api_succeeded(response)) {
        *fetch->failure = text_or(response->message, TEXT("failed"));
    } else if (fetch->record) {
        fetch->record->secret = response->value;
        fetch->record->status = object_label(response->value, "status");
    } else {
        VECTOR_PUSH(history->arena, &history->fetched, response->value);
    }
}

static void start_fetch(Arena *scratch, Fetch fetch, const Value *metadata) {
    Fetch *kept = ARENA_NEW(scratch, Fetch);
    *kept = fetch;
    ++*fetch.awaited;
    Text name = value_text_at(metadata, "metadata.name");
    api_send(fetch.history->api,
             &(ApiRequest){.path = api_path(scratch, &secret_kind, fetch.history->namespace, name),
                           .arena = fetch.history->arena,
                           .done = on_fetched,
                           .context = kept});
}

bool history_load(History *history, const Records *records, Error *error) {
    SCRATCH(scratch);
    size_t awaited = 0;
    Text failure = {0};
    for (size_t index = 0; index < records->count; index++) {
        Record *record = records->items[index];
        if (record->payload) {
            continue;
        }
        start_fetch(scratch, (Fetch){history, record, &awaited, &failure}, record->secret);
        for (size_t other = 0; other < history->companions.count; other++) {
            if (record_owns(record, history->companions.items[other])) {
                start_fetch(scratch, (Fetch){history, NULL, &awaited, &failure},
                            history->companions.items[other]);
            }
        }
    }
    while (awaited) {
        api_poll(history->api, SECONDS(1));
    }
    if (failure.length) {
        return error_set(error, "cannot read a release record: %.*s", TEXT_ARG(failure));
    }
    for (size_t index = 0; index < records->count; index++) {
        Record *record = records->items[index];
        if (!record->payload && !record_decode(history->arena, record, &history->fetched, error)) {
            return false;
        }
    }
    return true;
}

static Records standing_records(const History *history) {
    size_t first = history->records.count;
    while (first && !text_is(history->records.items[first - 1]->status, "uninstalled")) {
        if (was_deployed(history->records.items[--first])) {
            break;
        }
    }
    Records standing = {0};
    for (size_t index = first; index < history->records.count; index++) {
        VECTOR_PUSH(history->arena, &standing, history->records.items[index]);
    }
    return standing;
}

static bool load_standing(History *history, Error *error) {
    history->standing = standing_records(history);
    if (!history->standing.count) {
        return true;
    }
    if (!history_load(history, &history->standing, error)) {
        return false;
    }
    bool deployed = was_deployed(history->standing.items[0]);
    history->current = deployed ? history->standing.items[0] : history_last(history);
    history->previous = record_release(history->arena, history->current, history->discovery, error);
    if (!history->previous) {
        return false;
    }
    history->previous->never_deployed = !deployed;
    // A choice counts from when it was made, even if that run then failed.
    for (size_t index = 0; index < history->standing.count; index++) {
        if (history->standing.items[index]->notes) {
            history->previous->remembered = value_at(history->standing.items[index]->notes, "remembered");
        }
    }
    return true;
}

// No list may be left to answer into freed memory.
static void await_listings(void *context) {
    const Histories *histories = context;
    Error ignored;
    for (size_t index = 0; index < histories->listings.count; index++) {
        await_listing(histories->api, histories->listings.entries[index].value, &ignored);
    }
}

Histories *histories_new(Arena *arena, Api *api, const Discovery *discovery) {
    Histories *histories = ARENA_NEW(arena, Histories);
    *histories = (Histories){arena, api, discovery, {.arena = arena}};
    arena_defer(arena, await_listings, histories);
    return histories;
}

static Listing *listing_of(Histories *histories, Text name, Text namespace) {
    ObjectId key = {.namespace = namespace, .name = name};
    Listing *listing = object_table_get(&histories->listings, key);
    if (!listing) {
        listing = start_release_listing(histories->arena, histories->api, name, namespace);
        object_table_put(&histories->listings, key, listing);
    }
    return listing;
}

void histories_prefetch(Histories *histories, Text name, Text namespace) {
    Error ignored;
    if (release_name_check(name, &ignored)) {
        listing_of(histories, name, namespace);
    }
}

History *histories_get(Histories *histories, Text name, Text namespace, ReleaseFormat format, Error *error) {
    if (!release_name_check(name, error)) {
        return NULL;
    }
    Listing *listing = listing_of(histories, name, namespace);
    if (!listing->histories[format] && await_listing(histories->api, listing, error)) {
        History blank = {NULL, histories->api, histories->discovery, name, namespace, format};
        History *history = from_listing(histories->arena, &blank, listing);
        listing->histories[format] = load_standing(history, error) ? history : NULL;
    }
    return listing->histories[format];
}

History *histories_find(Histories *histories, Text name, Text namespace, Error *error) {
    History *own = histories_get(histories, name, namespace, RELEASE_MANIFESTS, error);
    if (!own || own->standing.count) {
        return own;
    }
    History *chart = histories_get(histories, name, namespace, RELEASE_CHART, error);
    return !chart || chart->standing.count || !own->records.count ? chart : own;
}
