#include "store/summary.h"

#include "store/lock.h"

#include <inttypes.h>

Text summary_source(ReleaseFormat format) {
    return format == RELEASE_CHART ? TEXT("chart") : TEXT("manifests");
}

static Value *hook_runs(Arena *arena, const Record *record) {
    const Value *hooks = value_at(record->payload, "hooks");
    Value *runs = value_new_list(arena);
    for (size_t index = 0; index < value_length(hooks); index++) {
        const Value *hook = hooks->items[index];
        if (time_parse(value_text_at(hook, "last_run.started_at")) > 0) {
            Value *run = value_copy_shallow(arena, value_at(hook, "last_run"));
            value_set_text(arena, run, "kind", value_text_at(hook, "kind"));
            value_set_text(arena, run, "name", value_text_at(hook, "name"));
            value_push(arena, runs, run);
        }
    }
    return runs;
}

static void add_run(const History *history, const Record *record, Value *entry) {
    Arena *arena = history->arena;
    value_set_text(arena, entry, "recorded", value_text_at(record->secret, "metadata.creationTimestamp"));
    // Superseding a revision modifies it again, so the time of its end is lost then.
    int64_t modified = 0;
    if (text_among(record->status, "deployed failed") &&
        text_to_integer(object_label(record->secret, "modifiedAt"), &modified) && modified > 0 &&
        modified <= UINT32_MAX) {
        value_set_text(arena, entry, "ended", time_format(arena, SECONDS(modified)));
    }
    if (record_is_pending(record) && lock_heartbeat(record)) {
        value_set(arena, entry, "alive",
                  value_new_boolean(arena, !lock_holder_is_dead(record, api_time(history->api))));
    }
    value_set(arena, entry, "hooks", hook_runs(arena, record));
}

static Value *revision_summary(const History *history, const Record *record) {
    Arena *arena = history->arena;
    Value *entry = value_new_map(arena);
    value_set_text(arena, entry, "revision", text_format(arena, "%" PRId64, record->revision));
    value_set_text(arena, entry, "date", time_format(arena, record_time(record)));
    value_set_text(arena, entry, "status", record->status);
    value_set_text(arena, entry, "description", record_description(record));
    value_set_text(arena, entry, "chart", record_chart(arena, record));
    // What other sources keep there holds keys and generated passwords under names that tell nothing.
    if (record->format == RELEASE_CHART && value_at(record->payload, "config")) {
        value_set(arena, entry, "values", value_at(record->payload, "config"));
    }
    Findings findings = {.arena = arena};
    record_findings(record, &findings);
    value_set(arena, entry, "findings", findings_to_value(arena, &findings));
    add_run(history, record, entry);
    return entry;
}

// `objects` may be NULL, for a revision of which only the secrets matter.
static bool read_objects(const History *history, const Record *record, Value *objects, Redactor *redactor,
                         Error *error) {
    SCRATCH(scratch);
    Arena *arena = history->arena;
    const Release *release = record_release(scratch, record, history->discovery, error);
    if (!release) {
        return false;
    }
    redactor_add_release(redactor, release);
    redactor_add_settings(redactor, value_at(record->payload, "config"));
    for (size_t index = 0; objects && index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        Value *entry = object_id_to_value(arena, object_id_copy(arena, object->id),
                                          text_copy(arena, object->api_version));
        if (object->role == ROLE_HOOK) {
            value_set(arena, entry, "hook", value_new_boolean(arena, true));
        }
        const Object *before = release_find(history->previous, object->id);
        if (record != history->current && before && !value_equal(before->value, object->value)) {
            value_set(arena, entry, "changed", value_new_boolean(arena, true));
        }
        // A hook of an earlier revision, or a test, says nothing of this one.
        if (object->role != ROLE_HOOK || !text_is(record->status, "deployed")) {
            value_push(arena, objects, entry);
        }
    }
    return true;
}

static bool read_members(Histories *histories, const Record *head, Value *objects, Redactor *redactor,
                         Error *error) {
    SCRATCH(scratch);
    RecordMembers members = record_members(scratch, head);
    for (size_t index = 0; index < members.count; index++) {
        histories_prefetch(histories, members.items[index].name, members.items[index].namespace);
    }
    for (size_t index = 0; index < members.count; index++) {
        RecordMember member = members.items[index];
        const History *history =
            histories_get(histories, member.name, member.namespace, member.format, error);
        const Records *standing = history ? &history->standing : NULL;
        if (!standing || (standing->count && !read_objects(history, standing->items[standing->count - 1],
                                                           objects, redactor, error))) {
            return false;
        }
    }
    return true;
}

static Value *members_summary(Arena *arena, const Record *head) {
    RecordMembers members = record_members(arena, head);
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < members.count; index++) {
        const RecordMember *member = &members.items[index];
        Value *entry = value_new_map(arena);
        value_set_text(arena, entry, "releaseName", member->name);
        value_set_text(arena, entry, "namespace", member->namespace);
        value_set_text(arena, entry, "source", summary_source(member->format));
        value_set(arena, entry, "revision", value_new_integer(arena, member->revision));
        value_set(arena, entry, "needs", value_new_texts(arena, &member->needs));
        value_push(arena, list, entry);
    }
    return list;
}

Value *history_own_summary(History *history, size_t most, Redactor *redactor, Error *error) {
    Arena *arena = history->arena;
    size_t skipped = history->records.count > most ? history->records.count - most : 0;
    Records records = {history->records.items + skipped, history->records.count - skipped};
    if (!history_load(history, &records, error)) {
        return NULL;
    }
    const Record *last = history_last(history);
    Value *revisions = value_new_list(arena);
    Value *objects = value_new_list(arena);
    for (size_t index = 0; index < records.count; index++) {
        const Record *record = records.items[index];
        value_push(arena, revisions, revision_summary(history, record));
        if (!read_objects(history, record, record == last ? objects : NULL, redactor, error)) {
            return NULL;
        }
    }
    Value *summary = value_new_map(arena);
    value_set_text(arena, summary, "releaseName", history->name);
    value_set_text(arena, summary, "namespace", history->namespace);
    value_set_text(arena, summary, "chart", value_text_at(last->payload, "chart.metadata.name"));
    value_set_text(arena, summary, "chartVersion", value_text_at(last->payload, "chart.metadata.version"));
    value_set(arena, summary, "releaseHistory", revisions);
    value_set(arena, summary, "objects", objects);
    value_set_text(arena, summary, "source", summary_source(history->format));
    value_set(arena, summary, "members", members_summary(arena, last));
    return summary;
}

Value *history_summary(Histories *histories, History *history, size_t most, Redactor *redactor,
                       Error *error) {
    Value *summary = history_own_summary(history, most, redactor, error);
    return summary && read_members(histories, history_last(history), value_at(summary, "objects"), redactor,
                                   error)
               ? summary
               : NULL;
}
