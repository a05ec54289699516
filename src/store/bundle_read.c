#include "store/bundle.h"

#include "base/archive.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/limits.h"
#include "kube/api_versions.h"
#include "store/bundle_layout.h"
#include "value/yaml.h"

#include <unistd.h>

// Fields that say when something happened. A pod's deletionTimestamp lies ahead, by its grace period.
#define PAST_TIMES                                                                                            \
    "creationTimestamp time lastTransitionTime lastUpdateTime lastHeartbeatTime lastProbeTime lastTimestamp " \
    "eventTime lastObservedTime startTime startedAt finishedAt completionTime renewTime"

static Milliseconds latest_time(const Value *value) {
    Milliseconds latest = 0;
    for (size_t index = 0; index < value_length(value); index++) {
        Milliseconds time = latest_time(value->items[index]);
        latest = time > latest ? time : latest;
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        Member member = value->members[index];
        bool is_time =
            text_ends_with(value_text(member.value), TEXT("Z")) && text_among(member.key, PAST_TIMES);
        Milliseconds time = is_time ? time_parse(member.value->text) : latest_time(member.value);
        latest = time > latest ? time : latest;
    }
    return latest;
}

// A capture that does not say when it was made is at least as late as all that it shows.
static void infer_time(Snapshot *snapshot) {
    SCRATCH(scratch);
    Objects all = snapshot_all(scratch, snapshot);
    for (size_t index = 0; index < all.count; index++) {
        const Value *object = all.items[index]->value;
        Milliseconds deleted =
            time_parse(value_text_at(object, "metadata.deletionTimestamp")) -
            SECONDS((int32_t)value_integer_at(object, "metadata.deletionGracePeriodSeconds", 0));
        Milliseconds time = latest_time(object);
        time = deleted > time ? deleted : time;
        snapshot->time = time > snapshot->time ? time : snapshot->time;
    }
}

// Takes an object, a List or a bare array. `api_version` and `kind` stand in where an item has none.
static void add_objects(Snapshot *snapshot, Value *value, Text api_version, Text kind) {
    const Value *items = value_is(value, VALUE_LIST) ? value : value_at(value, "items");
    Text own_kind = value_text_at(value, "kind");
    if (items && (!own_kind.length || text_ends_with(own_kind, TEXT("List")))) {
        Text item_kind = text_without_suffix(own_kind, TEXT("List"));
        api_version =
            item_kind.length ? text_or(value_text_at(value, "apiVersion"), api_version) : api_version;
        for (size_t index = 0; index < value_length(items); index++) {
            add_objects(snapshot, items->items[index], api_version, text_or(item_kind, kind));
        }
        return;
    }
    api_version = text_or(value_text_at(value, "apiVersion"), api_version);
    kind = text_or(own_kind, kind);
    if (api_version.length && kind.length && value_text_at(value, "metadata.name").length) {
        value_set_text(snapshot->arena, value, "apiVersion", api_version);
        value_set_text(snapshot->arena, value, "kind", kind);
        snapshot_put(snapshot, value);
    }
}

// A dump may have been made with a selector, so nothing is marked as absent.
static bool read_dump(Arena *arena, const SourceFile *file, Bundle *bundle, Error *error) {
    Values documents = {0};
    if (!yaml_parse_file(arena, file, &documents, NULL, error)) {
        return false;
    }
    for (size_t index = 0; index < documents.count; index++) {
        add_objects(bundle->snapshot, documents.items[index], TEXT(""), TEXT(""));
    }
    infer_time(bundle->snapshot);
    return bundle->snapshot->objects.count ||
           error_set_at(error, (Location){file},
                        "it holds no Kubernetes objects; expected a support bundle, or "
                        "the output of kubectl get -o json or -o yaml");
}

typedef struct Opener {
    Arena *arena;
    Bundle *bundle;
    Text folder; // the top one, such as "support-bundle-2025-03-01T10_00_00/"
    Table files; // by their paths below it, to a Text
} Opener;

// NULL where the file is missing or damaged.
static Value *json_of(const Opener *opener, Text path, Error *error) {
    const Text *content = table_get(&opener->files, path);
    Value *value = content ? json_parse(opener->arena, *content, error) : NULL;
    if (content && !value) {
        error_wrap(error, "%.*s", TEXT_ARG(path));
    }
    return value;
}

static void note_damage(Opener *opener, Text path, const Error *error) {
    Value *failure = value_new_map(opener->arena);
    value_set_text(opener->arena, failure, "kind", path);
    value_set_text(opener->arena, failure, "message", text_copy(opener->arena, text_of(error->message)));
    value_push(opener->arena, opener->bundle->failures, failure);
}

static void read_list(Opener *opener, const Discovery *discovery, Text path) {
    Text namespace = {0};
    const ApiKind *kind = bundle_list_kind(discovery, path, &namespace);
    Error error;
    Value *list = json_of(opener, path, &error);
    if (!list) {
        note_damage(opener, path, &error);
        return;
    }
    Snapshot *snapshot = opener->bundle->snapshot;
    add_objects(snapshot, list, kind ? kind->api_version : TEXT(""), kind ? kind->kind : TEXT(""));
    // troubleshoot.sh writes a list only where it has read all of it, and collects Secrets one by one.
    bool is_list = value_is(list, VALUE_LIST) || value_at(list, "items");
    if (opener->bundle->is_foreign && kind && is_list && !text_is(kind->kind, "Secret")) {
        snapshot_mark(snapshot, (ObjectId){kind->group, kind->kind, namespace}, PRESENCE_ABSENT);
    }
}

static void read_releases(Opener *opener, Text path) {
    Error ignored;
    Value *value = json_of(opener, path, &ignored);
    for (size_t index = 0; index < value_length(value); index++) {
        value_push(opener->arena, opener->bundle->releases, value->items[index]);
    }
    if (value_at(value, "releaseName")) {
        value_push(opener->arena, opener->bundle->releases, value);
    }
}

static bool holds_objects(Text path) {
    Text name = text_without_prefix(path, TEXT(BUNDLE_RESOURCES));
    Text first = text_slice(name, 0, text_find(name, TEXT("/")));
    return name.length < path.length && text_ends_with(name, TEXT(".json")) &&
           !text_ends_with(name, TEXT("-errors.json")) &&
           !text_among(first, "resources.json groups.json auth-cani-list image-pull-secrets");
}

static void mark_all(Snapshot *snapshot, const Value *scopes, Presence missing) {
    for (size_t index = 0; index < value_length(scopes); index++) {
        snapshot_mark(snapshot, object_id_from_value(scopes->items[index]), missing);
    }
}

static bool read_capture(Opener *opener, Error *error) {
    Bundle *bundle = opener->bundle;
    const Value *capture = json_of(opener, TEXT(BUNDLE_CAPTURE), error);
    if (!capture) {
        return false;
    }
    if (value_integer_at(capture, "format", 0) > BUNDLE_FORMAT) {
        return error_set(error, "it was made by refit %.*s, in a format that this one does not know",
                         TEXT_ARG(value_text_at(capture, "refit")));
    }
    bundle->namespace = value_text_at(capture, "namespace");
    bundle->snapshot->time = time_parse(value_text_at(capture, "time"));
    mark_all(bundle->snapshot, value_at(capture, "forbidden"), PRESENCE_FORBIDDEN);
    mark_all(bundle->snapshot, value_at(capture, "complete"), PRESENCE_ABSENT);
    const Value *failures = json_of(opener, TEXT(BUNDLE_FAILURES), error);
    for (size_t index = 0; index < value_length(failures); index++) {
        value_push(opener->arena, bundle->failures, failures->items[index]);
    }
    return true;
}

// The folder is named in the collector's local time, so the nodes' heartbeats are the better clock.
static void infer_bundle_time(Opener *opener) {
    Snapshot *snapshot = opener->bundle->snapshot;
    infer_time(snapshot);
    Text name = text_without_suffix(opener->folder, TEXT("/"));
    Text stamp = text_from(name, name.length - (sizeof("2025-03-01T10_00_00") - 1));
    stamp = text_replace(opener->arena, stamp, TEXT("_"), TEXT(":"));
    Milliseconds named = time_parse(text_format(opener->arena, "%.*sZ", TEXT_ARG(stamp)));
    bool has_nodes =
        snapshot_list(opener->arena, snapshot, OBJECT_ID("", "Node", TEXT(""), TEXT(""))).count > 0;
    if (named > snapshot->time && (!has_nodes || named - snapshot->time < SECONDS(600))) {
        snapshot->time = named;
    }
}

static bool index_files(Opener *opener, ArchiveEntries *entries) {
    size_t shortest = TEXT_NOT_FOUND;
    for (size_t index = 0; index < entries->count; index++) {
        size_t start = text_find(entries->items[index].path, TEXT(BUNDLE_RESOURCES));
        if (start < shortest) {
            shortest = start;
            opener->folder = text_slice(entries->items[index].path, 0, start);
        }
    }
    for (size_t index = 0; index < entries->count; index++) {
        ArchiveEntry *entry = &entries->items[index];
        table_put(&opener->files, text_without_prefix(entry->path, opener->folder), &entry->content);
    }
    return shortest != TEXT_NOT_FOUND;
}

static bool read_entries(Arena *arena, ArchiveEntries *entries, Bundle *bundle, Error *error) {
    Opener opener = {arena, bundle, .files = {.arena = arena}};
    if (!index_files(&opener, entries)) {
        return error_set(error, "it is not a support bundle: it has no folder " BUNDLE_RESOURCES);
    }
    bundle->is_foreign = !table_get(&opener.files, TEXT(BUNDLE_CAPTURE));
    if (!bundle->is_foreign && !read_capture(&opener, error)) {
        return false;
    }
    const Value *served = json_of(&opener, TEXT(BUNDLE_DISCOVERY), error);
    Discovery *discovery =
        value_length(served) ? discovery_from_value(arena, served) : api_built_in_discovery(arena, 0);
    bundle->snapshot->discovery = bundle->is_foreign ? NULL : discovery;
    for (size_t index = 0; index < opener.files.count; index++) {
        Text path = opener.files.entries[index].key;
        LogId log;
        if (bundle_log_id(path, &log)) {
            snapshot_put_log(bundle->snapshot, log, *(Text *)opener.files.entries[index].value);
        } else if (holds_objects(path)) {
            read_list(&opener, discovery, path);
        } else if (text_starts_with(path, TEXT(BUNDLE_RELEASES)) && text_ends_with(path, TEXT(".json"))) {
            read_releases(&opener, path);
        }
    }
    if (bundle->is_foreign) {
        infer_bundle_time(&opener);
    }
    return true;
}

static Bundle empty_bundle(Arena *arena) {
    return (Bundle){snapshot_new(arena), .releases = value_new_list(arena), .failures = value_new_list(arena),
                    .is_foreign = true};
}

static bool is_tar(Text bytes) {
    enum {
        MAGIC_OFFSET = 257
    };
    return text_starts_with(text_from(bytes, MAGIC_OFFSET), TEXT("ustar"));
}

bool bundle_parse(Arena *arena, const SourceFile *file, Bundle *bundle, Error *error) {
    *bundle = empty_bundle(arena);
    if (!gzip_detect(file->content) && !is_tar(file->content)) {
        return read_dump(arena, file, bundle, error);
    }
    ArchiveEntries entries = {0};
    size_t budget = LIMIT_BUNDLE_BYTES;
    return (archive_read(arena, file->content, &budget, &entries, error) &&
            read_entries(arena, &entries, bundle, error)) ||
           error_wrap(error, "%.*s", TEXT_ARG(file->path));
}

static bool is_worth_reading(Text relative, FileKind kind, void *context) {
    (void)context;
    return kind == FILE_FOLDER || text_ends_with(relative, TEXT(".json")) ||
           (text_contains(relative, TEXT(BUNDLE_LOGS)) && text_ends_with(relative, TEXT(".log")));
}

static bool read_folder(Arena *arena, Text folder, Bundle *bundle, Error *error) {
    Texts paths = {0};
    ArchiveEntries entries = {0};
    size_t total = 0;
    if (!file_walk(arena, folder, is_worth_reading, NULL, &paths, error)) {
        return false;
    }
    Text top = path_name(text_without_suffix(folder, TEXT("/")));
    for (size_t index = 0; index < paths.count; index++) {
        ArchiveEntry entry = {text_format(arena, "%.*s/%.*s", TEXT_ARG(top), TEXT_ARG(paths.items[index]))};
        if (!file_read(arena, path_join(arena, folder, paths.items[index]), &entry.content, error)) {
            return false;
        }
        total += entry.content.length;
        if (total > LIMIT_BUNDLE_BYTES) {
            return error_set(error, "%.*s holds more than %zu MiB", TEXT_ARG(folder),
                             LIMIT_BUNDLE_BYTES / MEBIBYTE);
        }
        VECTOR_PUSH(arena, &entries, entry);
    }
    *bundle = empty_bundle(arena);
    return read_entries(arena, &entries, bundle, error) || error_wrap(error, "%.*s", TEXT_ARG(folder));
}

bool bundle_read(Arena *arena, Text path, Bundle *bundle, Error *error) {
    if (file_kind(path) == FILE_FOLDER) {
        return read_folder(arena, path, bundle, error);
    }
    Text content;
    if (text_is(path, "-") ? !file_read_descriptor(arena, STDIN_FILENO, &content, error)
                           : !file_read(arena, path, &content, error)) {
        return false;
    }
    SourceFile *file = source_file_new(arena, path, content);
    file->sensitive = true;
    return bundle_parse(arena, file, bundle, error);
}
