#include "store/bundle.h"

#include "base/archive.h"
#include "kube/credential.h"
#include "kube/vendor_redaction.h"
#include "store/bundle_layout.h"

typedef struct Writer {
    Arena *arena;
    const Bundle *bundle;
    const Redactor *redactor;
    Text folder;
    Table names; // of all captured objects
    ArchiveEntries entries;
} Writer;

static void add_file(Writer *writer, Text path, Text content) {
    VECTOR_PUSH(
        writer->arena, &writer->entries,
        (ArchiveEntry){text_format(writer->arena, "%s/%.*s", writer->folder.data, TEXT_ARG(path)), content});
}

static void add_json(Writer *writer, Text path, const Value *value) {
    Buffer content = {.arena = writer->arena};
    json_write(&content, value, (JsonStyle){.indent = 2});
    buffer_add_byte(&content, '\n');
    add_file(writer, path, buffer_text(&content));
}

static void add_redacted(Writer *writer, Text path, const Value *value) {
    SCRATCH(scratch);
    add_json(writer, path, redact_thoroughly(scratch, writer->redactor, value));
}

// Objects are tied together by these fields, so a Secret that holds a mere name must not cut the ties.
static bool is_identity(const Writer *writer, Member member) {
    if (text_among(member.key, "apiVersion kind uid")) {
        return value_is(member.value, VALUE_STRING);
    }
    bool names = text_among(member.key, "name namespace") || text_ends_with(member.key, TEXT("Name"));
    return names && table_get(&writer->names, value_text(member.value));
}

// `hidden` is a redacted copy of `original`, with the same shape.
static void restore_identities(const Writer *writer, Value *hidden, const Value *original) {
    for (size_t index = 0; index < value_length(hidden); index++) {
        restore_identities(writer, hidden->items[index], original->items[index]);
    }
    for (size_t index = 0; index < value_member_count(hidden); index++) {
        Member member = original->members[index];
        if (is_identity(writer, member)) {
            hidden->members[index].value = member.value;
        } else if (!text_among(member.key, "data annotations values")) {
            restore_identities(writer, hidden->members[index].value, member.value);
        }
    }
}

static void hide_entries(Arena *arena, Value *entries) {
    for (size_t index = 0; index < value_member_count(entries); index++) {
        entries->members[index].value = value_new_string(arena, TEXT(REDACTED));
    }
}

static Value *redacted(const Writer *writer, Arena *arena, const Value *value) {
    Value *hidden = redact_thoroughly(arena, writer->redactor, value);
    restore_identities(writer, hidden, value);
    return hidden;
}

// The keys of a Secret stay, since a pod may lack one. Nothing can be told of what binary data holds.
static Value *redacted_object(const Writer *writer, Arena *arena, const Object *object) {
    // A definition is a schema: a property called `password` holds none.
    Value *hidden =
        object_is(object, KIND_DEFINITION) ? object->value : redacted(writer, arena, object->value);
    if (object_is(object, "Secret")) {
        hide_entries(arena, value_at(hidden, "data"));
        hide_entries(arena, value_at(hidden, "stringData"));
        hide_entries(arena, value_at(hidden, "metadata.annotations"));
    } else if (object_is(object, "ConfigMap")) {
        hide_entries(arena, value_at(hidden, "binaryData"));
    }
    return hidden;
}

static void add_list(Writer *writer, Text path, const Objects *objects) {
    SCRATCH(scratch);
    const Object *first = objects->items[0];
    Value *items = value_new_list(scratch);
    for (size_t index = 0; index < objects->count; index++) {
        value_push(scratch, items, redacted_object(writer, scratch, objects->items[index]));
    }
    Value *list = value_new_map(scratch);
    value_set_text(scratch, list, "kind", text_format(scratch, "%.*sList", TEXT_ARG(first->id.kind)));
    value_set_text(scratch, list, "apiVersion", first->api_version);
    value_set(scratch, list, "items", items);
    // troubleshoot.sh keeps custom resources as a bare array.
    add_json(writer, path, text_starts_with(path, TEXT(BUNDLE_CUSTOM)) ? items : list);
}

static void add_objects(Writer *writer) {
    const Snapshot *snapshot = writer->bundle->snapshot;
    Objects all = snapshot_all(writer->arena, snapshot);
    Table files = {.arena = writer->arena};
    for (size_t index = 0; index < all.count; index++) {
        ObjectId id = all.items[index]->id;
        const ApiKind *kind = discovery_find(snapshot->discovery, id.group, TEXT(""), id.kind);
        if (!kind) {
            continue;
        }
        table_add(&writer->names, id.name);
        table_add(&writer->names, id.namespace);
        Text path = bundle_list_path(writer->arena, kind, id.namespace);
        Objects *objects = table_get(&files, path);
        if (!objects) {
            objects = ARENA_NEW(writer->arena, Objects);
            table_put(&files, path, objects);
        }
        VECTOR_PUSH(writer->arena, objects, all.items[index]);
    }
    for (size_t index = 0; index < files.count; index++) {
        add_list(writer, files.entries[index].key, files.entries[index].value);
    }
}

static void add_logs(Writer *writer) {
    const Table *logs = &writer->bundle->snapshot->logs;
    for (size_t index = 0; index < logs->count; index++) {
        const KeptLog *log = logs->entries[index].value;
        add_file(writer, bundle_log_path(writer->arena, log->id),
                 credentials_hide(writer->arena, redact_text(writer->arena, writer->redactor, log->text)));
    }
}

static void add_releases(Writer *writer) {
    const Value *releases = writer->bundle->releases;
    Table files = {.arena = writer->arena};
    for (size_t index = 0; index < value_length(releases); index++) {
        const Value *summary = releases->items[index];
        Text namespace = value_text_at(summary, "namespace");
        table_add(&writer->names, value_text_at(summary, "releaseName"));
        if (!table_get(&files, namespace)) {
            table_put(&files, namespace, value_new_list(writer->arena));
        }
        value_push(writer->arena, table_get(&files, namespace), redacted(writer, writer->arena, summary));
    }
    for (size_t index = 0; index < files.count; index++) {
        add_json(writer,
                 text_format(writer->arena, BUNDLE_RELEASES "%.*s.json", TEXT_ARG(files.entries[index].key)),
                 files.entries[index].value);
    }
}

// What troubleshoot.sh has no place for: the time, and which absences are known.
static void add_capture(Writer *writer) {
    Arena *arena = writer->arena;
    const Bundle *bundle = writer->bundle;
    Value *complete = value_new_list(arena);
    Value *forbidden = value_new_list(arena);
    ScopeMarks marks = snapshot_marks(arena, bundle->snapshot);
    for (size_t index = 0; index < marks.count; index++) {
        value_push(arena, marks.items[index].missing == PRESENCE_ABSENT ? complete : forbidden,
                   object_id_to_value(arena, marks.items[index].scope, TEXT("")));
    }
    Value *capture = value_new_map(arena);
    value_set(arena, capture, "format", value_new_integer(arena, BUNDLE_FORMAT));
    value_set_text(arena, capture, "refit", TEXT(REFIT_VERSION));
    value_set_text(arena, capture, "time", time_format(arena, bundle->snapshot->time));
    value_set_text(arena, capture, "namespace", bundle->namespace);
    value_set(arena, capture, "complete", complete);
    value_set(arena, capture, "forbidden", forbidden);
    add_json(writer, TEXT(BUNDLE_CAPTURE), capture);
    if (value_length(bundle->failures)) {
        add_redacted(writer, TEXT(BUNDLE_FAILURES), bundle->failures);
    }
}

static void add_versions(Writer *writer) {
    Arena *arena = writer->arena;
    const Discovery *discovery = writer->bundle->snapshot->discovery;
    add_file(
        writer, TEXT("version.yaml"),
        TEXT(
            "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec:\n  versionNumber: refit-" REFIT_VERSION
            "\n"));
    Value *version = value_new_map(arena);
    Value *info = value_ensure_map(arena, version, "info");
    value_set_text(arena, info, "major", TEXT("1"));
    value_set_text(arena, info, "minor", text_format(arena, "%d", discovery->minor));
    value_set_text(arena, info, "gitVersion", discovery->git_version);
    value_set_text(arena, version, "string", discovery->git_version);
    add_json(writer, TEXT("cluster-info/cluster_version.json"), version);
    add_json(writer, TEXT(BUNDLE_DISCOVERY), discovery_to_value(arena, discovery));
}

static void add_diagnosis(Writer *writer, const Findings *findings) {
    static const char *const severities[] = {"info", "warn", "error"};
    Arena *arena = writer->arena;
    Value *results = value_new_list(arena);
    for (size_t index = 0; index < findings->count; index++) {
        const Finding *finding = findings->items[index];
        Value *result = value_new_map(arena);
        value_set_text(arena, result, "name", text_of(finding->rule));
        value_set_text(arena, result, "severity", text_of(severities[finding->severity]));
        Value *insight = value_ensure_map(arena, result, "insight");
        value_set_text(arena, insight, "primary", finding->message);
        value_set_text(arena, insight, "detail", finding->fix);
        value_set_text(arena, insight, "severity", text_of(severities[finding->severity]));
        value_push(arena, results, result);
    }
    add_redacted(writer, TEXT("analysis.json"), results);
    Value *diagnosis = value_new_map(arena);
    value_set(arena, diagnosis, "findings", findings_to_value(arena, findings));
    add_json(writer, TEXT("refit/diagnosis.json"), redacted(writer, arena, diagnosis));
}

bool bundle_write(Arena *arena, const Bundle *bundle, const Findings *findings, const Redactor *redactor,
                  Text *bytes, Error *error) {
    SCRATCH(scratch);
    Text time = text_without_suffix(time_format(scratch, bundle->snapshot->time), TEXT("Z"));
    Text folder =
        text_format(scratch, BUNDLE_PREFIX "%s", text_replace(scratch, time, TEXT(":"), TEXT("_")).data);
    Writer writer = {scratch, bundle, redactor, folder, .names = {.arena = scratch}};
    add_versions(&writer);
    add_capture(&writer);
    add_objects(&writer);
    add_logs(&writer);
    add_releases(&writer);
    add_diagnosis(&writer, findings);
    const VendorRedaction *redaction = vendor_redaction_new(scratch, &bundle->vendor_documents, error);
    for (size_t index = 0; redaction && index < writer.entries.count; index++) {
        ArchiveEntry *entry = &writer.entries.items[index];
        entry->content =
            vendor_redact(scratch, redaction, text_from(entry->path, folder.length + 1), entry->content);
    }
    return redaction && archive_write(arena, &writer.entries, bytes, error);
}
