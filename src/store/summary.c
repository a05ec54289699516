#include "store/summary.h"

#include <inttypes.h>

static Value *revision_summary(Arena *arena, const Record *record) {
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

Value *history_summary(Histories *histories, History *history, size_t most, Redactor *redactor,
                       Error *error) {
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
        value_push(arena, revisions, revision_summary(arena, record));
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
    return read_members(histories, last, objects, redactor, error) ? summary : NULL;
}
