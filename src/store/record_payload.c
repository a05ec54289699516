// From a release to a record's payload, and back.
#include "store/record.h"

#include "kube/hook.h"
#include "value/yaml.h"

// One JSON object a line: quick to write and to read, and it keeps every type as it was.
static Text write_manifest(Arena *arena, const Release *release) {
    Buffer manifest = {.arena = arena};
    for (size_t index = 0; index < release->objects.count; index++) {
        if (release->objects.items[index]->role == ROLE_MAIN) {
            json_write(&manifest, release->objects.items[index]->value, (JsonStyle){.yaml_safe = true});
            buffer_add_byte(&manifest, '\n');
        }
    }
    return buffer_text(&manifest);
}

static void set_words(Arena *arena, Value *map, const char *key, const Texts *words) {
    if (words->count) {
        value_set(arena, map, key, value_new_texts(arena, words));
    }
}

static Value *write_hook(Arena *arena, const Object *object) {
    const Hook *hook = object->hook;
    Value *entry = value_new_map(arena);
    value_set_text(arena, entry, "name", value_text_at(object->value, "metadata.name"));
    value_set_text(arena, entry, "kind", object->id.kind);
    value_set_text(arena, entry, "path", hook->path);
    value_set_text(arena, entry, "manifest",
                   hook->manifest.length ? hook->manifest : json_text(arena, object->value));
    set_words(arena, entry, "events", &hook->events);
    value_set_text(arena, value_ensure_map(arena, entry, "last_run"), "phase", TEXT(""));
    if (hook->weight) {
        value_set(arena, entry, "weight", value_new_integer(arena, hook->weight));
    }
    set_words(arena, entry, "delete_policies", &hook->delete_policies);
    set_words(arena, entry, "output_log_policies", &hook->output_log_policies);
    return entry;
}

static Value *write_hooks(Arena *arena, const Release *release) {
    Value *hooks = value_new_list(arena);
    const Hook *last = NULL;
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        // The items of a List are one hook.
        if (object->role == ROLE_HOOK && (!last || object->hook != last || !last->manifest.length)) {
            value_push(arena, hooks, write_hook(arena, object));
            last = object->hook;
        }
    }
    return hooks;
}

static void set_unless_empty(Arena *arena, Value *map, const char *key, Value *value) {
    if (!value_is_empty(value)) {
        value_set(arena, map, key, value);
    }
}

Record *record_new(Arena *arena, const Release *release, int64_t revision, Milliseconds now) {
    Value *payload = value_new_map(arena);
    value_set_text(arena, payload, "name", release->name);
    Value *info = value_ensure_map(arena, payload, "info");
    value_set_text(arena, info, "first_deployed", time_format(arena, now));
    value_set_text(arena, info, "last_deployed", time_format(arena, now));
    set_unless_empty(arena, info, "notes", value_new_string(arena, release->notes));
    set_unless_empty(arena, payload, "chart", release->chart);
    set_unless_empty(arena, payload, "config", release->config);
    value_set_text(arena, payload, "manifest",
                   release->format == RELEASE_CHART ? release->manifest : write_manifest(arena, release));
    set_unless_empty(arena, payload, "hooks", write_hooks(arena, release));
    value_set(arena, payload, "version", value_new_integer(arena, revision));
    value_set_text(arena, payload, "namespace", release->namespace);
    value_set_text(arena, payload, "apply_method", TEXT("ssa"));
    Record *record = ARENA_NEW(arena, Record);
    *record = (Record){.name = release->name,
                       .namespace = release->namespace,
                       .format = release->format,
                       .revision = revision,
                       .payload = payload,
                       .notes = value_new_map(arena)};
    set_unless_empty(arena, record->notes, "remembered", release->remembered);
    return record;
}

static void forget_places(Value *value) {
    value->file = NULL;
    for (size_t index = 0; index < value_length(value); index++) {
        forget_places(value->items[index]);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        forget_places(value->members[index].value);
    }
}

// Documents that are no objects are passed over: they were never installed.
static bool read_manifest(Release *release, Text manifest, Error *error) {
    SCRATCH(scratch);
    Findings ignored = {.arena = scratch};
    Values documents = {0};
    const SourceFile *file = source_file_new(release->arena, TEXT("manifest"), manifest);
    if (!yaml_parse_file(release->arena, file, &documents, NULL, error)) {
        error->location = (Location){0};
        return error_wrap(error, "the recorded manifest of %.*s cannot be read", TEXT_ARG(release->name));
    }
    for (size_t index = 0; index < documents.count; index++) {
        forget_places(documents.items[index]);
        release_add_document(release, documents.items[index], &ignored);
    }
    release->incomplete = false;
    return true;
}

static bool read_hook(Release *release, const Value *entry, Error *error) {
    Arena *arena = release->arena;
    Hook *hook = ARENA_NEW(arena, Hook);
    *hook = (Hook){.events = value_texts(arena, value_at(entry, "events")),
                   .weight = value_integer_at(entry, "weight", 0),
                   .delete_policies = value_texts(arena, value_at(entry, "delete_policies")),
                   .output_log_policies = value_texts(arena, value_at(entry, "output_log_policies")),
                   .path = value_text_at(entry, "path"),
                   .manifest = value_text_at(entry, "manifest")};
    size_t first = release->objects.count;
    if (!read_manifest(release, hook->manifest, error)) {
        return false;
    }
    for (size_t index = first; index < release->objects.count; index++) {
        release->objects.items[index]->role = ROLE_HOOK;
        release->objects.items[index]->hook = hook;
    }
    return true;
}

Release *record_release(Arena *arena, const Record *record, const Discovery *discovery, Error *error) {
    Release *release = release_new(arena, record->name, record->namespace, record->format);
    release->chart = value_at(record->payload, "chart");
    release->config = value_at(record->payload, "config");
    release->manifest = value_text_at(record->payload, "manifest");
    release->notes = value_text_at(record->payload, "info.notes");
    release->remembered = value_at(record->notes, "remembered");
    if (!read_manifest(release, release->manifest, error)) {
        return NULL;
    }
    const Value *hooks = value_at(record->payload, "hooks");
    for (size_t index = 0; index < value_length(hooks); index++) {
        if (!read_hook(release, hooks->items[index], error)) {
            return NULL;
        }
    }
    release_resolve(release, discovery);
    return release;
}

static bool same_at(const Value *left, const Value *right, const char *path) {
    left = value_at(left, path);
    right = value_at(right, path);
    return (value_is_empty(left) && value_is_empty(right)) || value_equal(left, right);
}

bool record_same_content(const Record *left, const Record *right) {
    static const char *const paths[] = {"manifest",
                                        "config",
                                        "members",
                                        "chart.metadata.name",
                                        "chart.values",
                                        "chart.metadata.version",
                                        "chart.metadata.appVersion"};
    const Value *left_hooks = value_at(left->payload, "hooks");
    const Value *right_hooks = value_at(right->payload, "hooks");
    bool same = same_at(left->notes, right->notes, "remembered") &&
                value_length(left_hooks) == value_length(right_hooks);
    for (size_t index = 0; same && index < COUNT_OF(paths); index++) {
        same = same_at(left->payload, right->payload, paths[index]);
    }
    for (size_t index = 0; same && index < value_length(left_hooks); index++) {
        same = same_at(left_hooks->items[index], right_hooks->items[index], "manifest");
    }
    return same;
}
